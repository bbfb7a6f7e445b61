package testenv

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// A RedisServer is a redis-server on loopback, which ends with its test.
type RedisServer struct {
	// Addr is its host and port, and URL opens it as a store. A restart keeps both.
	Addr, URL string

	t         testing.TB
	dir, port string
	args, cli []string
	daemon    *daemon
}

// Redis starts a server. Args are further options, such as "--maxmemory", "1mb".
func Redis(t testing.TB, args ...string) *RedisServer {
	t.Helper()
	r := newRedis(t, "redis")
	r.args = append([]string{"--port", r.port}, args...)
	r.Start()
	return r
}

// RedisTLS starts a server that speaks only TLS. Its URL names the certificate to trust.
func RedisTLS(t testing.TB, args ...string) *RedisServer {
	t.Helper()
	r := newRedis(t, "rediss")
	cert := filepath.Join(r.dir, "cert.pem")
	writeLoopbackCertificate(t, cert)
	r.URL += "?ca=" + url.QueryEscape(cert)
	r.cli = []string{"--tls", "--cacert", cert}
	r.args = append([]string{"--port", "0", "--tls-port", r.port, "--tls-cert-file", cert, "--tls-key-file", cert, "--tls-auth-clients", "no"}, args...)
	r.Start()
	return r
}

// RedisCluster starts a cluster of three shards, and returns its nodes.
func RedisCluster(t testing.TB) []*RedisServer {
	t.Helper()
	var nodes []*RedisServer
	for _, slots := range [][2]string{{"0", "5460"}, {"5461", "10922"}, {"10923", "16383"}} {
		_, bus, _ := net.SplitHostPort(FixedAddr(t))
		node := Redis(t, "--cluster-enabled", "yes", "--cluster-port", bus)
		node.Do("cluster", "addslotsrange", slots[0], slots[1])
		node.Do("cluster", "set-config-epoch", fmt.Sprint(len(nodes)+1))
		for _, earlier := range nodes {
			earlier.Do("cluster", "meet", "127.0.0.1", node.port, bus)
		}
		nodes = append(nodes, node)
	}
	Eventually(t, "the Redis cluster forms", func() bool {
		return !slices.ContainsFunc(nodes, func(n *RedisServer) bool { return !strings.Contains(n.Do("cluster", "info"), "cluster_state:ok") })
	})
	return nodes
}

func newRedis(t testing.TB, scheme string) *RedisServer {
	r := &RedisServer{t: t, dir: t.TempDir(), Addr: FixedAddr(t)}
	_, r.port, _ = net.SplitHostPort(r.Addr)
	r.URL = scheme + "://" + r.Addr
	return r
}

// Start runs a stopped server again, with the data that it had.
func (r *RedisServer) Start() {
	r.t.Helper()
	args := []string{"--bind", "127.0.0.1", "--dir", r.dir, "--save", "", "--appendonly", "yes", "--appendfsync", "no"}
	r.daemon = startDaemon(r.t, r.dir, "Ready to accept connections", Program(r.t, "redis-server"), append(args, r.args...)...)
}

// StartEmpty runs a stopped server again, without its data.
func (r *RedisServer) StartEmpty() {
	r.t.Helper()
	files, _ := filepath.Glob(filepath.Join(r.dir, "appendonly*"))
	for _, name := range files {
		if err := os.RemoveAll(name); err != nil {
			r.t.Fatal(err)
		}
	}
	r.Start()
}

// Stop kills the server. What it had acknowledged is on disk.
func (r *RedisServer) Stop() { r.daemon.kill() }

// Freeze makes the server answer nothing, though its connections stay open.
func (r *RedisServer) Freeze() { r.signal("STOP") }

// Thaw undoes [RedisServer.Freeze].
func (r *RedisServer) Thaw() { r.signal("CONT") }

// signal goes through the shell, since package syscall lacks these on Windows.
func (r *RedisServer) signal(name string) {
	r.t.Helper()
	if err := exec.Command(Program(r.t, "sh"), "-c", fmt.Sprintf("kill -%s %d", name, r.daemon.cmd.Process.Pid)).Run(); err != nil {
		r.t.Fatal(err)
	}
}

// Do runs a command as the default user, and returns its reply.
func (r *RedisServer) Do(command ...string) string {
	r.t.Helper()
	args := slices.Concat([]string{"-e", "-h", "127.0.0.1", "-p", r.port}, r.cli, command)
	reply, err := exec.Command(Program(r.t, "redis-cli"), args...).CombinedOutput()
	if err != nil {
		r.t.Fatalf("redis-cli %s: %v\n%s", command, err, reply)
	}
	return strings.TrimSpace(string(reply))
}

// writeLoopbackCertificate writes a self-signed certificate, followed by its key.
func writeLoopbackCertificate(t testing.TB, path string) {
	public, private, _ := ed25519.GenerateKey(nil) // the system's source does not fail
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "Kedge test"
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	key, _ := x509.MarshalPKCS8PrivateKey(private) // fails only on an unknown type
	data := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}
