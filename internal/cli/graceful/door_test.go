package graceful

import (
	"context"
	"io"
	"net"
	"net/http"
	"testing"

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
