package kedgetest

import (
	"context"
	"net"
	"net/http"
	"sync"
	"testing"
)

// URL is an address to dial with an [HTTPClient].
const URL = "http://localhost/mcp"

// HTTPClient serves h until the test ends, and returns a client whose every
// connection leads to it, in memory. Give it to [client.Dial] to test a server
// with options or middleware of its own.
func HTTPClient(t testing.TB, h http.Handler) *http.Client {
	t.Helper()
	l := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
	server := &http.Server{Handler: h} // only the test can connect
	transport := &http.Transport{DialContext: l.dial, MaxIdleConnsPerHost: 64}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(l) }) // it ends when it is closed
	t.Cleanup(func() {
		_ = server.Close() // a pipeListener cannot fail to
		transport.CloseIdleConnections()
		serving.Wait()
	})
	return &http.Client{Transport: transport}
}

// A pipeListener accepts the far ends of the pipes that it dials.
type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *pipeListener) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.conns <- far:
		return near, nil
	case <-l.closed:
		return nil, &net.OpError{Op: "dial", Net: "pipe", Err: net.ErrClosed}
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (*pipeListener) Addr() net.Addr { return &net.UnixAddr{Net: "pipe", Name: "kedgetest"} }
