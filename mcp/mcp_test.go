package mcp_test

import (
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"fmt"
	"testing"

	"github.com/kedge-mcp/kedge/mcp"
)

func ExampleObject() {
	params, _ := mcp.ParseObject([]byte(`{"name":"old", "arguments":{"id":9007199254740995}, "extra":null}`))
	renamed := params.With("name", []byte(`"new"`)).Without("extra")
	fmt.Println(params.Text("name"), string(renamed.JSON()))
	// Output: old {"name":"new","arguments":{"id":9007199254740995}}
}

func TestRequiredFieldsAreWrittenWhenEmpty(t *testing.T) {
	for want, value := range map[string]any{
		`{"type":"text","text":""}`:                            mcp.Text(""),
		`{"type":"image","mimeType":"image/png","data":""}`:    mcp.Image(nil, "image/png"),
		`{"type":"resource_link","uri":"a:b","name":""}`:       mcp.Link(mcp.Resource{URI: "a:b"}),
		`{"type":"tool_use","name":"t","id":"1","input":{}}`:   mcp.Content{Type: mcp.ContentToolUse, ID: "1", Name: "t"},
		`{"uri":"a:b","text":""}`:                              mcp.ResourceContents{URI: "a:b"},
		`{"uri":"a:b","blob":""}`:                              mcp.ResourceContents{URI: "a:b", Text: "both", Blob: []byte{}},
		`{"role":"user","content":{"type":"text","text":"a"}}`: mcp.SampleMessage{Role: mcp.RoleUser, Content: mcp.Blocks{mcp.Text("a")}},
	} {
		if got, err := json.Marshal(value); err != nil || string(got) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
		if got, err := jsonv2.Marshal(value); err != nil || string(got) != want {
			t.Errorf("version 2 got %s, %v; want %s", got, err, want)
		}
	}
}

func TestParseObjectRefusesWhatIsNotOneObject(t *testing.T) {
	for _, data := range []string{`[]`, `1`, `{"a":1,"a":2}`, `{"a":1}{}`, `{"a":`, `{`, ` `} {
		if o, err := mcp.ParseObject([]byte(data)); err == nil {
			t.Errorf("%q parsed as %v", data, o)
		}
	}
}
