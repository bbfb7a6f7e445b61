package jsonrpc_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/jsonrpc"
)

// Whatever parses is written on one line, and then parses to the same message.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":"7","method":"tools/call","params":{"name":"a","_meta":{"progressToken":0},"arguments":{"n":9007199254740995}}}`,
		"\uFEFF{\n\"jsonrpc\": \"2.0\",\r\n\"id\": 0, \"result\": {\"a\": [\n1]}}",
		`{"jsonrpc":"2.0","error":{"code":-32700,"message":"m","data":null},"id":null}`,
		`{"jsonrpc":"2.0","method":"notifications/x","params":{"_meta":{"a":"\\"}}}`,
		`{"jsonrpc":"2.0","id":1,"method":"m","params":{"a":["` + strings.Repeat(`{\"`, 300) + `"]}}`,
		`[{"jsonrpc":"2.0"},1]`, `{"a":`, ``,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		original := bytes.Clone(data)
		if jsonrpc.IsBatch(data) {
			_, _ = jsonrpc.SplitBatch(data)
		}
		msg, problem := jsonrpc.Parse(data)
		if !bytes.Equal(data, original) {
			t.Fatal("parsing changed its input")
		}
		if problem != nil {
			msg = jsonrpc.Response(msg.ID, nil, problem)
		}
		line := msg.Append(nil)
		if bytes.ContainsAny(line, "\r\n") {
			t.Fatalf("more than one line: %q", line)
		}
		again, problem := jsonrpc.Parse(line)
		if problem != nil {
			t.Fatalf("%s: %v", line, problem)
		}
		if twice := again.Append(nil); !bytes.Equal(twice, line) {
			t.Fatalf("%s became %s", line, twice)
		}
	})
}

func TestDepthLimitIsExact(t *testing.T) {
	for depth, ok := range map[int]bool{jsonrpc.MaxDepth: true, jsonrpc.MaxDepth + 1: false} {
		arrays := depth - 2 // below the message and its params
		data := `{"jsonrpc":"2.0","method":"m","params":{"b":{},"a":` + strings.Repeat("[", arrays) + strings.Repeat("]", arrays) + `}}`
		if _, problem := jsonrpc.Parse([]byte(data)); (problem == nil) != ok {
			t.Errorf("depth %d: %v", depth, problem)
		}
	}
}
