package httpserver

import (
	"net/http"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/header"
)

const exposedHeaders = header.Session + ", " + header.Version + ", WWW-Authenticate, Retry-After"

// cors lets a page at a named origin read the response. It answers a preflight,
// which never has credentials, and reports whether the request was one.
func (x *exchange) cors() (preflight bool, err error) {
	origins := x.r.Header["Origin"]
	if len(origins) == 0 {
		return false, nil
	}
	preflight = x.r.Method == http.MethodOptions && x.r.Header.Get("Access-Control-Request-Method") != ""
	h := x.w.Header()
	h.Add("Vary", "Origin")
	if origin, _, _ := parseOrigin(origins[0]); !slices.Contains(x.Guard.origins, origin) {
		if preflight {
			err = originNotAllowed(origins[0])
		}
		return preflight, err
	}
	h.Set("Access-Control-Allow-Origin", origins[0])
	if !preflight {
		h.Set("Access-Control-Expose-Headers", exposedHeaders)
		return false, nil
	}
	h.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	// Tools name headers of their own, so there is no fixed list.
	h.Set("Access-Control-Allow-Headers", strings.Join(x.r.Header["Access-Control-Request-Headers"], ", "))
	h.Set("Access-Control-Max-Age", "7200")
	x.w.WriteHeader(http.StatusNoContent)
	return true, nil
}
