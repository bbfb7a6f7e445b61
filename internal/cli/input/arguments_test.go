package input_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kedge-mcp/kedge/internal/cli/input"
)

const schema = `{
	"$defs": {"n": {"type": "integer"}, "loop": {"anyOf": [{"$ref": "#/$defs/loop"}, {"$ref": "#/$defs/loop"}]}},
	"properties": {
		"text": {"type": "string"},
		"either": {"type": ["integer", "string"]},
		"maybe": {"anyOf": [{"$ref": "#/$defs/n"}, {"type": "null"}]},
		"level": {"enum": [1, 2]},
		"ids": {"type": "array", "items": {"$ref": "#/$defs/n"}},
		"tags": {"type": "array", "items": {"type": "string"}},
		"filter": {"type": "object"},
		"anything": true,
		"loop": {"$ref": "#/$defs/loop"}
	},
	"additionalProperties": {"type": "boolean"}
}`

func typed(stdin string, words ...string) string {
	args, err := input.ParseArguments(words, strings.NewReader(stdin))
	if err != nil {
		return err.Error()
	}
	object, err := args.Typed([]byte(schema))
	if err != nil {
		return err.Error()
	}
	return string(object.JSON())
}

func TestPairsAreTypedByTheSchema(t *testing.T) {
	for words, want := range map[string]string{
		`text=70174`:                `{"text":"70174"}`,
		`text=a=b`:                  `{"text":"a=b"}`,
		`text=@file`:                `{"text":"@file"}`,
		`text=`:                     `{"text":""}`,
		`either=007`:                `{"either":"007"}`,
		`maybe=5`:                   `{"maybe":5}`,
		`maybe=null`:                `{"maybe":null}`,
		`level=2`:                   `{"level":2}`,
		`ids=1`:                     `{"ids":[1]}`,
		`ids=1 ids=2`:               `{"ids":[1,2]}`,
		`ids=[1,2]`:                 `{"ids":[1,2]}`,
		`tags=1,2`:                  `{"tags":["1,2"]}`,
		`tags=[draft]`:              `{"tags":["[draft]"]}`,
		`filter={"a":1}`:            `{"filter":{"a":1}}`,
		`anything=5 loop=5`:         `{"anything":"5","loop":"5"}`,
		`anything:=5`:               `{"anything":5}`,
		`other=true`:                `{"other":true}`,
		`{"a":1,"b":2} {"a":3}`:     `{"b":2,"a":3}`,
		`maybe=007`:                 `maybe takes a whole number or null, not "007"`,
		`ids=x`:                     `ids takes a whole number, not "x"`,
		`text=a text=b`:             `text is given 2 times, but is not a list`,
		`text:=a`:                   `text:= takes JSON, not "a"; for text, leave out the colon`,
		`text=b {"text":"a","x":1}`: `{"text":"b","x":1}`,
	} {
		if got := typed("", strings.Fields(words)...); got != want {
			t.Errorf("%s: got %s, want %s", words, got, want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean, want = "{\n  \"text\": \"Lübeck\"\n}\n", `{"text":"Lübeck"}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ file, want string }{
		"BOM":            {"\ufeff" + clean, want},
		"CRLF":           {strings.ReplaceAll(clean, "\n", "\r\n"), want},
		"UTF-16":         {utf16, want},
		"Latin-1":        {strings.ReplaceAll(clean, "ü", "\xfc"), "is not UTF-8 text"},
		"empty":          {"", "must hold one JSON object"},
		"a list":         {"[1]", "must hold one JSON object"},
		"trailing comma": {"{\n\"a\": 1,\n\"b\": 2,}", "line 3: not valid JSON"},
		"repeated name":  {"{\"a\": 1,\n\"a\": 2}", "line 2: not valid JSON: duplicate"},
		"cut short":      {`{"a": "b`, "not valid JSON: unexpected EOF"},
		"too large":      {strings.Repeat(" ", 17<<20), "over the limit of 16 MiB"},
	} {
		if got := typed(c.file, "-"); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
