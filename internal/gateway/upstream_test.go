package gateway_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/gateway"
	"github.com/kedge-mcp/kedge/internal/upstream"
	"github.com/kedge-mcp/kedge/kedgetest"
)

// cold returns source as an upstream whose children take a moment to start.
func cold(t *testing.T, source *plain) *upstream.Upstream {
	h := kedge.NewHTTPHandler(source, nil)
	t.Cleanup(func() { _ = h.Shutdown(context.Background()) })
	u, err := upstream.New(upstream.Spec{
		URL: kedgetest.URL, Revision: "2025-11-25",
		HTTPClient: kedgetest.HTTPClient(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Mcp-Session-Id") == "" {
				time.Sleep(2 * time.Second)
			}
			h.ServeHTTP(w, r)
		})),
	}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = u.Close() })
	return u
}

func TestACallIsNotHeldToWhatAnIdleUpstreamOnceSaid(t *testing.T) {
	for _, listFirst := range []bool{false, true} {
		t.Run(fmt.Sprint("listFirst=", listFirst), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				source := &plain{tools: search(`"limit":{}`)}
				c := kedgetest.Connect(t, serve(t, gateway.Source{Handler: cold(t, source)}), nil)
				is(t, keys(t, c, catalog.Tools), "search")
				time.Sleep(time.Hour)
				source.offer(search(`"max":{}`))
				if began := time.Now(); listFirst {
					is(t, fmt.Sprint(keys(t, c, catalog.Tools), time.Since(began) < time.Second), "searchtrue")
				}
				has(t, call(t, c, "search", `{"limit":5}`), "no longer has the parameter limit")
			})
		})
	}
}
