package authmeta

import (
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzChallenge(f *testing.F) {
	f.Add(`Basic realm="a, Bearer", DPoP algs=ES256, Bearer scope="a b", resource_metadata=https://a/b?c=d`, `it said "no", \ Basic`)
	f.Fuzz(func(t *testing.T, field, description string) {
		if c := ParseChallenge(http.Header{"Www-Authenticate": {field}}); !c.Bearer && !c.DPoP && (c.Error+c.ResourceMetadata != "" || c.Scopes != nil) {
			t.Errorf("%q gave parameters of another scheme: %+v", field, c)
		}
		if description == "" || len(description) > maxChallenge/4 || !utf8.ValidString(description) {
			return
		}
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(description)
		c := ParseChallenge(http.Header{"Www-Authenticate": {`Bearer error_description="` + quoted + `", error=first`, field}})
		if !c.Bearer || c.Description != description || c.Error != "first" {
			t.Errorf("the description %q, before %q, gave %+v", description, field, c)
		}
	})
}
