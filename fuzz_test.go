package kedge_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/internal/sse"
)

// These run on the fake clock, where a hang shows as a deadlock or as a missing reply.

var fuzzFrames = []string{
	request(1, "tools/call", callEcho),
	request(1, "tools/call", withMeta(callRefund, canPoll)),
	request(1, "tools/call", withMeta(`{"name":"refund","arguments":{"id":"7"},"requestState":"x","inputResponses":{"why":`+damaged+`}}`, canAnswer)),
	request(1, "tools/call", callRefund) + "\n" + response([]byte("1"), damaged),
	request(1, "tools/call", callWaitWithProgress(2)) + "\n" + cancellation(1),
	request(1, "tasks/update", withMeta(`{"taskId":"x","inputResponses":{}}`, canPoll)),
	request(1, "subscriptions/listen", withMeta(`{"notifications":{"toolsListChanged":true,"resourceSubscriptions":["shop://terms"]}}`, "{}")),
	request(1, "resources/subscribe", watchTerms) + "\n" + request(2, "logging/setLevel", `{"level":"debug"}`),
	request(1, "resources/read", `{"uri":"shop://orders/7"}`) + "\n" + request(2, "prompts/list", `{"cursor":""}`),
	request(1, "completion/complete", `{"ref":{"type":"ref/prompt","name":"thank"},"argument":{"name":"tone","value":"w"}}`),
	"[" + request(1, "prompts/get", `{"name":"thank","arguments":{"name":"Ada"}}`) + "," + initialized + ",7]",
	initialize("2024-11-05", `{"roots":{"listChanged":true}}`) + "\n" + request(1, "tools/call", `{"name":"media"}`),
	`{"jsonrpc":"2.0","id":"\ud83d","method":"ping","params":null}`,
}

// wantJSONRPC judges with another parser than the server's.
func wantJSONRPC(t *testing.T, frame []byte) {
	t.Helper()
	if !bytes.HasPrefix(frame, []byte("[")) {
		frame = []byte("[" + string(frame) + "]")
	}
	var messages []map[string]json.RawMessage
	if err := json.Unmarshal(frame, &messages); err != nil || len(messages) == 0 {
		t.Fatalf("not JSON-RPC: %q: %v", frame, err)
	}
	for _, m := range messages {
		var failure struct {
			Code    *int
			Message *string
		}
		isCall := bytes.HasPrefix(m["method"], []byte(`"`)) && m["result"] == nil && m["error"] == nil
		isResult := bytes.HasPrefix(m["result"], []byte("{")) && m["id"] != nil && m["method"] == nil && m["error"] == nil
		isError := json.Unmarshal(m["error"], &failure) == nil && failure.Code != nil && failure.Message != nil && m["method"] == nil && m["result"] == nil
		if string(m["jsonrpc"]) != `"2.0"` || !isCall && !isResult && !isError {
			t.Fatalf("not JSON-RPC: %q", frame)
		}
	}
	if bytes.Contains(frame, []byte("the server failed on this")) {
		t.Fatalf("a panic was recovered: %q", frame)
	}
}

// fuzzShop has no tool that panics, so that any panic is the server's own.
func fuzzShop() *shop {
	s := newShop(nil)
	s.RemoveTool("panic")
	return s
}

func FuzzServeStream(f *testing.F) {
	for i, frames := range fuzzFrames {
		f.Add(frames, uint8(i))
		f.Add(frames, uint8(1))
	}
	s := fuzzShop()
	f.Fuzz(func(t *testing.T, frames string, era uint8) {
		synctest.Test(t, func(t *testing.T) {
			p := serveStream(t, s)
			p.say(initialize(string(revision.All[int(era)%len(revision.All)]), canAnswer), initialized)
			p.say(frames)
			synctest.Sleep(3 * time.Second)
			expect.InOrder(t, p.say(`{"jsonrpc":"2.0","id":"still there","method":"ping"}`), `"still there"`)
			_ = p.stdin.Close()
			expect.Equal(t, <-p.exited, nil)
			for line := range strings.Lines(p.text()) {
				wantJSONRPC(t, []byte(line))
			}
		})
	})
}

func FuzzServeHTTP(f *testing.F) {
	for i, frames := range fuzzFrames {
		f.Add(frames, "", uint8(i))
	}
	f.Add(fuzzFrames[1], "Mcp-Protocol-Version:"+stateless+"\nMcp-Method:tools/call\nMcp-Name:=?base64?cmVmdW5k?=", uint8(0))
	f.Add(fuzzFrames[6], "Mcp-Protocol-Version:"+stateless+"\nMcp-Method:subscriptions/listen", uint8(0))
	f.Add(fuzzFrames[0], "Accept:text/*;q=0.5, application/json;q=0\nLast-Event-ID:A.1.MQ\nOrigin:http://localhost", uint8(1))
	s := fuzzShop()
	f.Fuzz(func(t *testing.T, frames, headers string, era uint8) {
		synctest.Test(t, func(t *testing.T) {
			w := serve(t, s, nil).session(string(revision.All[int(era)%len(revision.All)]), canAnswer)
			odd := w
			for line := range strings.SplitSeq(headers, "\n") {
				name, value, _ := strings.Cut(line, ":")
				odd = odd.with(name, value)
			}
			replies := []*reply{odd.get()}
			for frame := range strings.SplitSeq(frames, "\n") {
				replies = append(replies, odd.post(frame))
			}
			synctest.Sleep(3 * time.Second)
			w.send("ping", "{}").is(t, 200, `"result"`)
			w.delete().is(t, 204)
			for _, r := range replies {
				r.hangUp()
				<-r.ended
				wantJSONRPCBody(t, r)
			}
		})
	})
}

func wantJSONRPCBody(t *testing.T, r *reply) {
	t.Helper()
	if r.status >= http.StatusInternalServerError {
		t.Fatalf("status %d: %s", r.status, r.text())
	}
	if r.header.Get("Content-Type") != sse.MediaType {
		if body := r.text(); body != "" {
			wantJSONRPC(t, []byte(body))
		}
		return
	}
	for events := sse.NewReader(strings.NewReader(r.text()), 1<<30); ; {
		event, err := events.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		if expect.Equal(t, err, nil); len(event.Data) > 0 {
			wantJSONRPC(t, event.Data)
		}
	}
}
