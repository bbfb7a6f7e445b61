package cli

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/internal/expect"
)

func TestCorrelationIDsAreLoggedAtABoundedRate(t *testing.T) {
	var lines strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&lines)
	synctest.Test(t, func(t *testing.T) {
		served := 0
		h := logCorrelated(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { served++ }))
		logged := func(host, requests int) int {
			lines.Reset()
			r := httptest.NewRequest(http.MethodPost, endpointPath, nil)
			r.Header.Set("X-Ms-Correlation-Id", "7")
			r.RemoteAddr = fmt.Sprintf("127.0.0.%d:1", host)
			for range requests {
				h.ServeHTTP(httptest.NewRecorder(), r)
			}
			return strings.Count(lines.String(), "correlation_id=7")
		}
		for host := range 5 {
			expect.Equal(t, logged(host, 1001), 1000)
		}
		expect.Equal(t, logged(5, 1), 0)
		synctest.Sleep(time.Second)
		expect.Equal(t, logged(0, 1), 1)
		expect.Contains(t, lines.String(), "status=200 duration_ms=0 others_not_logged=2")
		expect.Equal(t, served, 5007)
	})
}
