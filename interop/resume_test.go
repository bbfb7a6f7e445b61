package interop

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/testenv"
	"github.com/kedge-mcp/kedge/mcp"
	"github.com/kedge-mcp/kedge/store"
)

func TestTypeScriptClientResumesOnAnotherReplica(t *testing.T) {
	testenv.NodeDir(t)
	resumed, resume := context.WithCancel(t.Context())
	defer resume()
	s := kedge.NewServer("worker", "1.0.0", nil)
	kedge.AddTool(s, mcp.Tool{Name: "work"}, func(ctx context.Context, _ struct{}) (string, error) {
		kedge.Progress(ctx, 1, 2, "before")
		<-resumed.Done()
		kedge.Progress(ctx, 2, 2, "after")
		return "done", nil
	})
	shared := store.NewMemory()
	replica := func() string {
		h := kedge.NewHTTPHandler(s, &kedge.HTTPOptions{Store: shared})
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Last-Event-Id") != "" {
				resume()
			}
			h.ServeHTTP(w, r)
		}))
		t.Cleanup(func() {
			_ = h.Shutdown(context.Background())
			server.Close()
		})
		return server.URL
	}
	out, err := testenv.Node(t, "resume.js", replica(), replica()).CombinedOutput()
	if want := "before\nafter\ndone\n"; err != nil || string(out) != want {
		t.Errorf("resume.js printed %q (error: %v); want %q", out, err, want)
	}
}
