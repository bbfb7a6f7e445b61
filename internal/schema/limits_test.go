package schema_test

import (
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/schema"
)

// numbered joins n copies of format, with THIS for the index of each and NEXT for the one after.
func numbered(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.NewReplacer("THIS", strconv.Itoa(i), "NEXT", strconv.Itoa(i+1)).Replace(format)
	}
	return strings.Join(items, ",")
}

func TestAtAndPastALimit(t *testing.T) {
	compiles := func(text string) error {
		_, err := schema.Compile([]byte(text))
		return err
	}
	for want, c := range map[string]struct {
		limit int
		try   func(n int) error
	}{
		"types nest more than 100 deep": {100, func(n int) error {
			typ := reflect.TypeFor[int]()
			for range n - 1 { // the struct is a level too
				typ = reflect.SliceOf(typ)
			}
			_, err := schema.ForInput(reflect.StructOf([]reflect.StructField{{Name: "F", Type: typ}}))
			return err
		}},
		"more than 100 headers": {100, func(n int) error {
			_, err := schema.HeaderParams([]byte(`{"properties":{` + numbered(n, `"pTHIS":{"type":"string","x-mcp-header":"HTHIS"}`) + `}}`))
			return err
		}},
		"32 dynamic anchors": {32, func(n int) error {
			return compiles(`{"$defs":{` + numbered(n, `"dTHIS":{"$dynamicAnchor":"aTHIS"}`) + `}}`)
		}},
		"more than 100 references and combinators are in a row": {100, func(n int) error {
			return compiles(`{"$ref":"#/$defs/d0","$defs":{` + numbered(n-1, `"dTHIS":{"$ref":"#/$defs/dNEXT"}`) + `,"d` + strconv.Itoa(n-1) + `":{}}}`)
		}},
	} {
		t.Run(want, func(t *testing.T) {
			expect.Equal(t, c.try(c.limit), nil)
			expect.Error(t, c.try(c.limit+1), want)
		})
	}
}
