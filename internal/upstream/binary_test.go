package upstream_test

import (
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/testenv"
	"github.com/kedge-mcp/kedge/kedgetest"
)

// A deployment is two kedge processes that share Redis and take requests in turn.
type deployment struct {
	replicas []*testenv.Service
	journal  journal
}

func key(who string) string { return who + "-0123456789abcdef0123456789abcdef" }

func deploy(t *testing.T, flags ...string) *deployment {
	redis, d := testenv.Redis(t), new(deployment)
	spec, j := command(t, "both")
	d.journal = j
	keys := filepath.Join(t.TempDir(), "keys")
	expect.Must(0, os.WriteFile(keys, []byte("ada "+key("ada")+"\nbob "+key("bob")), 0o600))
	args := slices.Concat([]string{"serve", "--listen", "127.0.0.1:0", "--store", redis.URL, "--api-keys", keys}, flags, []string{"--"}, spec.Command)
	for range 2 {
		d.replicas = append(d.replicas, testenv.Serve(t, exec.Command(testenv.Binary(t, "cmd/kedge"), args...)))
	}
	return d
}

// through returns a gateway that sends requests to the given replicas in turn.
func through(t *testing.T, replicas ...*testenv.Service) *gateway {
	transport := new(http.Transport)
	t.Cleanup(transport.CloseIdleConnections)
	var proxies []http.Handler
	for _, replica := range replicas {
		proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: replica.Addr})
		proxy.Transport, proxy.ErrorHandler = transport, func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
		proxies = append(proxies, proxy)
	}
	return &gateway{t: t, http: kedgetest.HTTPClient(t, inTurn(proxies...)), log: new(record)}
}

func TestCountingThroughTwoReplicasAndRedis(t *testing.T) {
	t.Parallel()
	d := deploy(t)
	g := through(t, d.replicas...)
	for _, era := range eras {
		ada, bob := g.connect(key("ada"), era), g.connect(key("bob"), era)
		ada.expect("count", "1", "2", "3")
		bob.expect("count", "1", "2")
		g.connect(key("ada"), era).expect("count", "4", "5")
		ada.expect("greet", "Hi "+key("ada"), "Hi "+key("ada"))
	}
	for _, replica := range d.replicas {
		expect.Equal(t, replica.Stop(), nil)
	}
	awaitExit(t, d.journal.pids("start")...)
}

func TestKillingLeavesNoProcess(t *testing.T) {
	t.Parallel()
	d := deploy(t, "--isolation", "session")
	owner := through(t, d.replicas[0]).connect(key("ada"), handshake)
	child, grandchild := owner.number("pid"), owner.number("fork")
	expect.Must(0, expect.Must(os.FindProcess(child)).Kill())
	awaitExit(t, child, grandchild)

	child, grandchild = owner.number("pid"), owner.number("fork")
	d.replicas[0].Kill()
	awaitExit(t, child, grandchild)
	d.replicas[1].Kill()
	awaitExit(t, d.journal.pids("start")...)
}
