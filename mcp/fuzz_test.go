package mcp_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// NewObject only skims what it has encoded, and must find what the parser does.
func FuzzNewObject(f *testing.F) {
	for _, seed := range []string{
		`{}`, `null`, `[{}]`, `"{"`, ` { "a" : 1 , "b" : [ 2 , { } ] } `, `{"":{},"\"":"}","\\":"\\\",","é\n":[[],{"a":{"b":null}}]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		encoded, err := jsonx.Marshal(json.RawMessage(data))
		if err != nil {
			return
		}
		want, wantErr := mcp.ParseObject(encoded)
		got, err := mcp.NewObject(json.RawMessage(data))
		if !reflect.DeepEqual(got, want) || (err == nil) != (wantErr == nil) {
			t.Errorf("%s became %q, %v; want %q, %v", encoded, got, err, want, wantErr)
		}
	})
}
