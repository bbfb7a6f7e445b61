package graceful

import (
	"context"
	"io"
	"math"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/internal/expect"
)

func TestAtTheLimitAnUnusedConnectionGivesWay(t *testing.T) {
	ln := newDoor(expect.Must(Listen(t.Context(), &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})), 2)
	finish, done := context.WithCancel(t.Context())
	server := serve(ln, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if open := ln.count.Load(); open > 2 {
			t.Errorf("%d connections are open", open)
		}
		w.(http.Flusher).Flush()
		<-finish.Done()
		_, _ = io.WriteString(w, "whole")
	}), nil)
	defer server.Close()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

	busy, err := client.Get("http://" + ln.Addr().String())
	expect.Equal(t, err, nil)
	defer busy.Body.Close()
	unused := expect.Must(net.Dial("tcp", ln.Addr().String()))
	defer unused.Close()
	newcomer, err := client.Get("http://" + ln.Addr().String())
	expect.Equal(t, err, nil)
	defer newcomer.Body.Close()

	_, err = unused.Read(make([]byte, 1))
	expect.Equal(t, err, io.EOF)
	done()
	expect.Equal(t, string(expect.Must(io.ReadAll(busy.Body))), "whole")
	expect.Equal(t, string(expect.Must(io.ReadAll(newcomer.Body))), "whole")
}

func TestTheLimitFollowsTheDescriptorsUpToACap(t *testing.T) {
	for descriptors, want := range map[uint64]int{1024: 768, 1 << 20: 250_000, math.MaxUint64: 250_000} {
		expect.Equal(t, maxConns(descriptors), want)
	}
}

// A lone listener accepts one connection, and then fails.
type lone struct {
	net.Listener
	conn net.Conn
}

func (l *lone) Accept() (conn net.Conn, err error) {
	if conn, l.conn = l.conn, nil; conn == nil {
		err = net.ErrClosed
	}
	return conn, err
}

func TestAnIdleConnectionIsClosed(t *testing.T) {
	ln := expect.Must(Listen(t.Context(), &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	expect.Must(0, ln.Close()) // time stands still in a bubble that waits on a socket
	synctest.Test(t, func(t *testing.T) {
		server := Serve(ln, http.NotFoundHandler())
		defer server.Close()
		expect.Error(t, <-server.Failed(), "closed")
		near, far := net.Pipe()
		defer near.Close()
		expect.Equal(t, server.http.Serve(&lone{ln, far}), net.ErrClosed)

		began := time.Now()
		expect.Must(io.WriteString(near, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"))
		expect.Contains(t, string(expect.Must(io.ReadAll(near))), "404")
		expect.Equal(t, time.Since(began), 11*time.Minute)
	})
}
