package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/bench/internal/proc"
)

const (
	// The kernel denies a replica more memory, CPU time or open files than this,
	// and a workload has replyCap for a reply and timeCap in all.
	memoryCap, cpuCap, filesCap = 1 << 30, 60, 4096
	replyCap, timeCap           = 10 * time.Second, 2 * time.Minute

	goodCaller, badCaller = "good", "bad"

	targetConfig = `version: 1
serve: {store: memory, portable: true}
sources:
  db: {demo: true, prefix: db_}
  worker: {command: %q, prefix: ""}
  apart: {command: %[1]q, prefix: apart_, isolation: session, max-children: 8}
  web: {url: %[2]q, prefix: web_}
  docs: {files: %[3]q, prefix: docs_}
`
)

// A target is the kedge binary under caps, serving the sample database, cmd/worker,
// an HTTP server that misbehaves and a folder.
type target struct {
	*proc.Replica
	ctx context.Context
}

// withTarget starts a target for try, and fails unless it serves afterwards.
func (b *bench) withTarget(try func(*target) error) error {
	binary, err1 := b.lab.BuildKedge()
	worker, err2 := b.lab.Build("worker")
	folder, err3 := b.documents()
	web := httptest.NewServer(endlessUpstream())
	defer web.Close()
	config := filepath.Join(b.lab.Dir, "limits.yaml")
	if err := errors.Join(err1, err2, err3, os.WriteFile(config, fmt.Appendf(nil, targetConfig, worker, web.URL, folder), 0o600)); err != nil {
		return err
	}
	command := []string{"prlimit", fmt.Sprint("--data=", memoryCap), fmt.Sprint("--cpu=", cpuCap), fmt.Sprint("--nofile=", filesCap), binary, "serve", "--config", config}
	replica, err := b.lab.StartReplica([]string{goodCaller, badCaller}, command...)
	if err != nil {
		return err
	}
	defer replica.Stop(os.Kill)
	ctx, cancel := context.WithTimeout(context.Background(), timeCap)
	defer cancel()
	t := &target{replica, ctx}
	if err = errors.Join(t.serves(goodCaller), t.serves(badCaller)); err == nil { // which starts their children
		err = errors.Join(try(t), t.serves(goodCaller))
	}
	if err != nil {
		return fmt.Errorf("%w\nThe replica's log ends:\n%s", err, t.LogTail())
	}
	return nil
}

func (t *target) serves(caller string) error {
	return t.want(t.call(caller, "echo", `{"text":"hello"}`), http.StatusOK, "hello")
}

// post returns the bytes of a request. Each header ends with CRLF.
func (t *target) post(caller, headers, body string) string {
	return fmt.Sprintf("POST /mcp HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n%s\r\n%s",
		t.Address, proc.Key(caller), len(body), headers, body)
}

// request returns a stateless-era request whose params have these members.
func (t *target) request(caller, method, name, members string) string {
	const meta = `"_meta":{"progressToken":1,"io.modelcontextprotocol/protocolVersion":"` + load.StatelessRevision + `","io.modelcontextprotocol/clientCapabilities":{}}`
	headers := "Mcp-Protocol-Version: " + load.StatelessRevision + "\r\nMcp-Method: " + method + "\r\n"
	if name != "" {
		headers += "Mcp-Name: " + name + "\r\n"
	}
	return t.post(caller, headers, message(method, strings.TrimPrefix(members+","+meta, ",")))
}

func (t *target) call(caller, tool, arguments string) string {
	return t.request(caller, "tools/call", tool, toolParams(tool, arguments))
}

func (t *target) initialize(caller, revision string) string {
	return t.post(caller, "", message("initialize", `"protocolVersion":"`+revision+`","capabilities":{},"clientInfo":{"name":"bench","version":"1"}`))
}

// session starts one, and returns the header that names it.
func (t *target) session(caller, revision string) (string, error) {
	r, err := t.exchange(t.initialize(caller, revision))
	return "Mcp-Session-Id: " + r.header.Get("Mcp-Session-Id") + "\r\n", err
}

func message(method, members string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":{` + members + `}}`
}

func toolParams(tool, arguments string) string {
	return `"name":"` + tool + `","arguments":` + arguments
}

func textOf(size int) string { return `{"text":"` + strings.Repeat("a", size) + `"}` }

// list joins n items, each made by format from its number.
func list(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

// send writes text on a connection of its own, which ends with ctx. The server
// may answer before it has read everything.
func (t *target) send(ctx context.Context, text string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", t.Address)
	if err != nil {
		return nil, err
	}
	_ = conn.(*net.TCPConn).SetLinger(0) // a flood would otherwise use up the ports
	context.AfterFunc(ctx, func() { conn.Close() })
	go func() { _, _ = io.WriteString(conn, text) }() // the reply shows how it went
	return conn, nil
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (t *target) exchange(request string) (reply, error) {
	ctx, cancel := context.WithTimeout(t.ctx, replyCap)
	defer cancel()
	conn, err := t.send(ctx, request)
	if err != nil {
		return reply{}, err
	}
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return reply{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return reply{resp.StatusCode, resp.Header, string(body)}, err
}

// want fails unless the reply to request has this status, and these words.
func (t *target) want(request string, status int, words string) error {
	r, err := t.exchange(request)
	if err == nil && (r.status != status || !strings.Contains(r.body, words)) {
		err = fmt.Errorf("got %d %.400q, want %d and %q", r.status, r.body, status, words)
	}
	return err
}

// hold sends text on n connections, and neither reads nor closes them until ctx ends.
func (t *target) hold(ctx context.Context, n int, text string) error {
	for range n {
		if _, err := t.send(ctx, text); err != nil {
			return err
		}
	}
	return nil
}
