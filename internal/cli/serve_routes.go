package cli

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/auth"
	"github.com/kedge-mcp/kedge/internal/quota"
)

const (
	endpointPath = "/mcp"
	// These bound the requests logged in a minute for their correlation id.
	correlatedPerAddress, correlatedInAll = 1000, 5000
)

// routes serves the endpoint, its OAuth metadata and the probes. It never
// redirects, since not every host follows a redirect with its POST.
func routes(handler *kedge.HTTPHandler, counted http.Handler) http.Handler {
	endpoint := logCorrelated(counted)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case endpointPath, endpointPath + "/":
			endpoint.ServeHTTP(w, r)
		case "/healthz":
			healthRoute(w, nil)
		case "/readyz":
			healthRoute(w, handler.Ready())
		default:
			if strings.HasPrefix(r.URL.Path+"/", auth.MetadataPath+"/") {
				endpoint.ServeHTTP(w, r)
				return
			}
			http.Error(w, "not found; the MCP endpoint is "+endpointPath, http.StatusNotFound)
		}
	})
}

func healthRoute(w http.ResponseWriter, problem error) {
	w.Header().Set("Cache-Control", "no-store")
	if problem != nil {
		http.Error(w, problem.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = w.Write([]byte("ok\n")) // a prober that has left needs no answer
}

// logCorrelated logs the requests that carry Power Platform's correlation id,
// so that a maker's report can be found in the log. Anyone can send that
// header, so it decides nothing else.
func logCorrelated(next http.Handler) http.Handler {
	each, all := quota.NewRate(correlatedPerAddress), quota.NewRate(correlatedInAll)
	var unlogged atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ids := r.Header["X-Ms-Correlation-Id"]
		if len(ids) == 0 {
			next.ServeHTTP(w, r)
			return
		}
		if each.Take(quota.Network(r.RemoteAddr), 1) > 0 || all.Take("", 1) > 0 {
			unlogged.Add(1)
			next.ServeHTTP(w, r)
			return
		}
		recorder, start := &statusRecorder{w, http.StatusOK}, time.Now()
		next.ServeHTTP(recorder, r)
		attrs := []any{"correlation_id", fmt.Sprintf("%.128s", ids[0]), "status", recorder.status, "duration_ms", float64(time.Since(start).Microseconds()) / 1000}
		if count := unlogged.Swap(0); count > 0 {
			attrs = append(attrs, "others_not_logged", count)
		}
		slog.Info("request", attrs...)
	})
}

type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (r *statusRecorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

// Unwrap lets [http.ResponseController] flush and set deadlines.
func (r *statusRecorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
