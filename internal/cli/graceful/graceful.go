// Package graceful runs an HTTP server that can stop without losing a request.
//
// [http.Server.Shutdown] alone loses three kinds: one whose connection still
// waits to be accepted, one on its way down an idle connection, and one that is
// read just as the shutdown begins. A proxy cannot tell whether such a POST ran,
// so it answers 502. A refused connection is different: the proxy tries the next
// replica. So a Server first sheds its connections, and only then shuts down.
package graceful

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	// idleTimeout outlasts those of common load balancers, so that they are the
	// ones to close a connection, and never send into one that is closing.
	idleTimeout = 11 * time.Minute
	// handshakeTime is how long connections that are being made get to arrive.
	handshakeTime = 50 * time.Millisecond
	// quietTime without a request means that the idle connections are out of use.
	quietTime = 500 * time.Millisecond
	// lastWords is how long handlers have to write their replies in Close.
	lastWords = time.Second
)

// Listen returns a listener for [Serve].
func Listen(ctx context.Context, addr *net.TCPAddr) (*net.TCPListener, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false) // such a socket takes no filter, which holdNewConnections needs
	ln, err := config.Listen(ctx, "tcp", addr.String())
	if err != nil {
		return nil, err
	}
	return ln.(*net.TCPListener), nil
}

// A Server is stopped by [Server.Drain], [Server.Settle] and [Server.Close], in
// that order.
type Server struct {
	http     http.Server
	listener *door
	failed   chan error

	draining     atomic.Bool
	begun, ended atomic.Int64
}

// Serve serves h on ln in the background. Reading a request is bounded in time.
// Writing is left for h to bound, since a stream may last for days.
func Serve(ln *net.TCPListener, h http.Handler) *Server { return ServeTLS(ln, h, nil) }

// ServeTLS is [Serve] over TLS, unless config is nil.
func ServeTLS(ln *net.TCPListener, h http.Handler, config *tls.Config) *Server {
	return serve(newDoor(ln, maxConns(descriptors())), h, config)
}

func serve(ln *door, h http.Handler, config *tls.Config) *Server {
	s := &Server{listener: ln, failed: make(chan error, 1)}
	s.http = http.Server{
		Handler:           s.counted(h),
		ConnState:         ln.track,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute, // net/http lifts it at the body's end
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	conns := net.Listener(ln)
	if config != nil {
		conns = tls.NewListener(ln, config)
	}
	go func() { s.failed <- s.http.Serve(conns) }()
	return s
}

// Failed delivers the reason if the server stops accepting connections by itself.
func (s *Server) Failed() <-chan error { return s.failed }

// Drain has every later reply end its connection, which the client is told in
// that reply. New connections are still served.
func (s *Server) Drain() { s.draining.Store(true) }

// Settle refuses new connections, and serves the others until they are gone or
// out of use, or until ctx ends.
func (s *Server) Settle(ctx context.Context) {
	holdNewConnections(s.listener.TCPListener)
	time.Sleep(handshakeTime)
	_ = s.listener.Close() // Serve has closed it if it failed

	tick := time.NewTicker(10 * time.Millisecond)
	defer tick.Stop()
	seen, busy := s.ended.Load(), time.Now()
	for ; ctx.Err() == nil; <-tick.C {
		if ended := s.ended.Load(); s.begun.Load() != seen {
			seen, busy = ended, time.Now()
		}
		if s.listener.count.Load() == 0 || time.Since(busy) > quietTime {
			return
		}
	}
}

// Close ends the connections that remain, once their handlers have had a moment
// to reply.
func (s *Server) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), lastWords)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close() // it reports only on the listener, which is closed
	}
}

func (s *Server) counted(h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.begun.Add(1)
		defer s.ended.Add(1)
		if s.draining.Load() {
			w.Header().Set("Connection", "close")
		}
		h.ServeHTTP(w, r)
	})
}
