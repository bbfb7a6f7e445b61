package load

import (
	"strings"
	"testing"
)

func TestCheckerRefusesWrongReplies(t *testing.T) {
	const first, second = "1000000001", "1000000002"
	reply := func(id, name string) string {
		return `{"jsonrpc":"2.0","id":` + id + `,"result":{"content":["Hi ` + name + `"],"extra":1}}`
	}
	progress := `data: {"method":"notifications/progress","params":{"progressToken":` + second + `,"progress":1,"total":1}}` + "\n\n"
	good := reply(second, second)
	tests := []struct {
		name, reply string
		progress    int
		ok          bool
	}{
		{"the same form", good, 0, true},
		{"another form", "event: message\ndata: " + good + "\n\n", 0, true},
		{"a repeat", reply(first, first), 0, false},
		{"another call's id", reply(first, second), 0, false},
		{"another call's content", reply(second, first), 0, false},
		{"an id of another type", reply(`"`+second+`"`, second), 0, false},
		{"a failed tool", strings.Replace(good, `"extra":1`, `"isError":true`, 1), 0, false},
		{"an error", `{"jsonrpc":"2.0","id":` + second + `,"error":{"code":-32603}}`, 0, false},
		{"cut short", good[:len(good)-1], 0, false},
		{"nothing", "", 0, false},
		{"progress first", progress + "data: " + good + "\n\n", 1, true},
		{"progress last", "data: " + good + "\n\n" + progress, 1, false},
		{"progress lost", good, 1, false},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			c := newChecker(Object{"content": []string{"Hi " + Serial}}, test.progress)
			if err := c.check([]byte(reply(first, first)), []byte(first)); (err == nil) != (test.progress == 0) {
				t.Fatalf("the first reply: %v", err)
			}
			if err := c.check([]byte(test.reply), []byte(second)); (err == nil) != test.ok {
				t.Errorf("got %v, want ok = %v", err, test.ok)
			}
		})
	}
}
