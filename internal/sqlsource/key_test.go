package sqlsource_test

import (
	"fmt"
	"testing"

	"github.com/kedge-mcp/kedge/internal/expect"
)

func TestALinkLeadsToItsOwnRow(t *testing.T) {
	for _, definition := range []string{
		"(code PRIMARY KEY, name)", "(code BLOB PRIMARY KEY, name)", "(code ANY PRIMARY KEY, name TEXT) STRICT", "(code, name, PRIMARY KEY (code, name))",
	} {
		u := serve(t, "CREATE TABLE parts "+definition+`; INSERT INTO parts VALUES
			(7, 'anchor'), ('007', 'boom'), ('7', 'cleat'), (quote('7'), 'davit'), (x'07', 'ensign'), ('\x07', 'fender'), ('a,b', 'gaff')`, nil)
		for _, name := range []string{"anchor", "boom", "cleat", "davit", "ensign", "fender", "gaff"} {
			row, err := u.read(u.search(name).Content[1].URI)
			expect.Contains(t, fmt.Sprint(definition, row, err), `"name":"`+name+`"`)
		}
	}
}
