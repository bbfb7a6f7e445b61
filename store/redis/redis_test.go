package redis_test

import (
	"bytes"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge/internal/testenv"
	"github.com/kedge-mcp/kedge/store"
	"github.com/kedge-mcp/kedge/store/redis"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func open(t *testing.T, url string) store.Store {
	t.Helper()
	s, err := redis.Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func subscribe(t *testing.T, s store.Store) <-chan []byte {
	t.Helper()
	messages, err := s.Subscribe(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return messages
}

// expect takes "" for the channel's closing.
func expect(t *testing.T, messages <-chan []byte, want string) {
	t.Helper()
	select {
	case got := <-messages:
		if string(got) != want {
			t.Errorf("got the message %q; want %q", got, want)
		}
	case <-time.After(30 * time.Second):
		t.Errorf("the channel is open and silent; want %q", want)
	}
}

func publish(t *testing.T, s store.Store, message string) {
	t.Helper()
	if err := s.Publish(t.Context(), []byte(message)); err != nil {
		t.Fatal(err)
	}
}

func TestOpenNamesTheCauseAndNoPassword(t *testing.T) {
	t.Parallel()
	guarded, secure, stopped := testenv.Redis(t), testenv.RedisTLS(t), testenv.Redis(t)
	guarded.Do("acl", "setuser", "keyless", "on", ">hunter2", "+@all")
	guarded.Do("acl", "setuser", "default", "resetpass", ">right")
	stopped.Stop()
	notPEM := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(notPEM, []byte("text"), 0o600); err != nil {
		t.Fatal(err)
	}
	for url, want := range map[string]string{
		"redis://:hunter2@" + guarded.Addr:                       "check the user and password",
		"redis://" + guarded.Addr:                                "check the user and password",
		"redis://keyless:hunter2@" + guarded.Addr:                "the user needs ~{kedge}:*",
		"redis://hunter2@" + guarded.Addr:                        "a user and no password",
		"redis://:right@" + guarded.Addr + "/99":                 "out of range",
		"redis://:hunter2@" + stopped.Addr:                       "refused",
		"redis://:hunter2@" + secure.Addr:                        "rediss://",
		"rediss://:hunter2@" + secure.Addr:                       "?ca=FILE",
		"rediss://:hunter2@" + guarded.Addr:                      "does not use TLS",
		"rediss://" + secure.Addr + "?ca=" + notPEM:              "holds no certificate",
		"rediss://" + secure.Addr + "?ca=" + notPEM + "x":        "ca.pemx",
		"redis://" + guarded.Addr + "?ca=" + notPEM:              "does not use TLS",
		"redis://" + guarded.Addr + "?password=hunter2":          "only the parameters",
		"redis://" + guarded.Addr + "?prefix={hunter2}":          "prefix",
		"redis://" + guarded.Addr + "/hunter2":                   "database number",
		"redis://:hunter2%@" + guarded.Addr:                      "%25",
		"redis://:hunter2/x@" + guarded.Addr:                     "%2F",
		"redis://" + stopped.Addr + "#hunter2@" + guarded.Addr:   "%23",
		"redis://" + stopped.Addr + "?hunter2=x@" + guarded.Addr: "%3F",
		"redis://": "must have the form",
	} {
		if _, err := redis.Open(t.Context(), url); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Open(%q): %v; want %q and no password", url, err, want)
		}
	}
}

func TestDeploymentsAreApart(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	var stores []store.Store
	var channels []<-chan []byte
	suffixes := []string{"/0", "/1", "/0?prefix=shop", "/1?prefix=shop"}
	for i, suffix := range suffixes {
		stores = append(stores, open(t, server.URL+suffix))
		channels = append(channels, subscribe(t, stores[i]))
	}
	for i, s := range stores {
		if swapped, err := s.Swap(t.Context(), "key", nil, []byte("1"), 0); !swapped {
			t.Errorf("%s shares its keys (error: %v)", suffixes[i], err)
		}
		publish(t, s, suffixes[i])
	}
	for i, s := range stores {
		publish(t, s, "last")
		expect(t, channels[i], suffixes[i])
		expect(t, channels[i], "last")
	}
}

func TestCutSubscriptionCloses(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	s := open(t, server.URL)
	messages := subscribe(t, s)
	server.Do("client", "kill", "type", "pubsub")
	publish(t, s, "lost")
	expect(t, messages, "")

	messages = subscribe(t, s)
	_ = s.Close()
	expect(t, messages, "")
}

func TestOnlySilentServerEndsQuietSubscription(t *testing.T) {
	t.Parallel()
	frozen := testenv.Redis(t)
	s, healthy := open(t, frozen.URL), open(t, testenv.Redis(t).URL)
	quiet, halfOpen := subscribe(t, healthy), subscribe(t, s)
	frozen.Freeze()
	var failing sync.WaitGroup
	for name, operation := range map[string]func() error{
		"Get":       func() error { _, err := s.Get(t.Context(), "key"); return err },
		"Swap":      func() error { _, err := s.Swap(t.Context(), "key", nil, nil, 0); return err },
		"Publish":   func() error { return s.Publish(t.Context(), []byte("x")) },
		"Subscribe": func() error { _, err := s.Subscribe(t.Context()); return err },
	} {
		failing.Go(func() {
			if operation() == nil {
				t.Errorf("%s succeeded on a frozen server", name)
			}
		})
	}
	failing.Wait()
	expect(t, halfOpen, "")
	publish(t, healthy, "still there")
	expect(t, quiet, "still there")

	frozen.Thaw()
	messages := subscribe(t, s)
	publish(t, s, "back")
	expect(t, messages, "back")
}

func TestRestartLeavesNoDeadConnections(t *testing.T) {
	t.Parallel()
	for _, server := range []*testenv.RedisServer{testenv.Redis(t), testenv.RedisTLS(t)} {
		s := open(t, server.URL)
		var filling sync.WaitGroup
		for range 20 {
			filling.Go(func() { _, _ = s.Get(t.Context(), "key") })
		}
		filling.Wait()
		server.Stop()
		server.Start()
		if _, err := s.Swap(t.Context(), "key", nil, []byte("1"), 0); err != nil {
			t.Errorf("%s: %v", server.URL, err)
		}
	}
}

// loseOneReply relays to addr, but hangs up in place of the first reply to a
// command that has the given word.
func loseOneReply(t *testing.T, addr, word string) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	var lost atomic.Bool
	relay := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", addr)
		if err != nil {
			return
		}
		defer server.Close()
		go func() { _, _ = io.Copy(client, server) }()
		buffer := make([]byte, 1<<16)
		for n, err := client.Read(buffer); err == nil; n, err = client.Read(buffer) {
			if bytes.Contains(buffer[:n], []byte(word)) && !lost.Swap(true) {
				_ = client.Close()
			}
			_, _ = server.Write(buffer[:n])
		}
	}
	go func() {
		for client, err := l.Accept(); err == nil; client, err = l.Accept() {
			go relay(client)
		}
	}()
	return l.Addr().String()
}

func TestSwapWithLostReplyIsAnError(t *testing.T) {
	t.Parallel()
	for _, inCluster := range []bool{false, true} {
		var server *testenv.RedisServer
		if inCluster {
			_, bus, _ := net.SplitHostPort(testenv.FixedAddr(t))
			server = testenv.Redis(t, "--cluster-enabled", "yes", "--cluster-port", bus)
		} else {
			server = testenv.Redis(t)
		}
		proxy := loseOneReply(t, server.Addr, "unlucky")
		if host, port, _ := net.SplitHostPort(proxy); inCluster {
			server.Do("config", "set", "cluster-announce-ip", host, "cluster-announce-port", port)
			server.Do("cluster", "addslotsrange", "0", "16383")
			testenv.Eventually(t, "the cluster is up", func() bool { return strings.Contains(server.Do("cluster", "info"), "cluster_state:ok") })
		}
		if swapped, err := open(t, "redis://"+proxy).Swap(t.Context(), "key", nil, []byte("unlucky"), 0); err == nil {
			t.Errorf("in a cluster: %v; Swap = %v and no error, though its reply was lost", inCluster, swapped)
		}
		testenv.Eventually(t, "the write has arrived", func() bool { return server.Do("get", "{kedge}:key") == "unlucky" })
	}
}

func TestClusterMovesDeployment(t *testing.T) {
	t.Parallel()
	nodes := testenv.RedisCluster(t)
	for _, node := range nodes { // two of the three do not hold the keys
		publish(t, open(t, node.URL), "from any node")
	}
	s := open(t, nodes[0].URL)
	messages := subscribe(t, s)
	from := 0
	for nodes[from].Do("pubsub", "shardchannels") == "" {
		from++
	}
	to := nodes[(from+1)%3]
	slot, id := to.Do("cluster", "keyslot", "{kedge}"), to.Do("cluster", "myid")
	to.Do("cluster", "setslot", slot, "importing", nodes[from].Do("cluster", "myid"))
	to.Do("cluster", "setslot", slot, "node", id)
	nodes[from].Do("cluster", "setslot", slot, "node", id)
	expect(t, messages, "")

	testenv.Eventually(t, "subscribing works again", func() bool {
		var err error
		messages, err = s.Subscribe(t.Context())
		return err == nil
	})
	publish(t, s, "moved")
	expect(t, messages, "moved")
}
