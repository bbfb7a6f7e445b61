package graceful_test

import (
	"errors"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge/internal/cli/graceful"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A refused connection is the one failure after which a proxy may try elsewhere.
func TestEveryRequestIsAnsweredOrRefused(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can empty the queue of a listener before it closes")
	}
	const clients = 32
	ln, err := graceful.Listen(t.Context(), &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	var ran, answered atomic.Int64
	busy := make(chan struct{})
	server := graceful.Serve(ln, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if _, _ = io.Copy(io.Discard, r.Body); ran.Add(1) == 10*clients {
			close(busy)
		}
	}))
	var load sync.WaitGroup
	for i := range clients {
		load.Go(func() {
			client := http.Client{Transport: &http.Transport{DisableKeepAlives: i%2 == 0}}
			for {
				response, err := client.Post("http://"+ln.Addr().String(), "text/plain", strings.NewReader("call"))
				if err != nil {
					if !errors.Is(err, syscall.ECONNREFUSED) {
						t.Errorf("a request was lost: %v", err)
					}
					return
				}
				answered.Add(1)
				response.Body.Close()
			}
		})
	}
	<-busy
	server.Drain()
	server.Settle(t.Context())
	server.Close()
	if load.Wait(); ran.Load() != answered.Load() {
		t.Errorf("%d requests ran, and %d were answered", ran.Load(), answered.Load())
	}
}
