package client_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/mcp"
)

var fuzzedMethods = []string{mcp.MethodCallTool, mcp.MethodListTools, mcp.MethodReadResource, mcp.MethodListen, mcp.MethodDiscover, "initialize"}

// FuzzClient has a server say anything in reply to one method. It runs on the
// fake clock, where a hang shows as a deadlock.
func FuzzClient(f *testing.F) {
	const question = `"method":"elicitation/create","params":{"message":"?","requestedSchema":{"type":"object","properties":{"name":{"type":"string","default":"x"}}}}`
	for _, seed := range []struct {
		method uint8
		reply  string
	}{
		{0, `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":$ID,"progress":1}}` + "\n" + text("ok")},
		{0, `{"jsonrpc":"2.0","id":"q",` + question + "}\n" + `[{"jsonrpc":"2.0","id":2,"method":"ping"},{"jsonrpc":"2.0","id":3,"method":"roots/list"}]`},
		{0, result(`"resultType":"input_required","requestState":"s","inputRequests":{"q":{` + question + `}}`)},
		{0, result(`"resultType":"task","taskId":"t","status":"working","pollIntervalMs":1`)},
		{1, result(`"tools":[{"name":"add","inputSchema":{"type":"object","properties":{"a":{"type":"integer","x-mcp-header":"A"}}},"outputSchema":{"$ref":"#"}},7],"ttlMs":1,"nextCursor":""`)},
		{2, result(`"contents":[{"uri":"a:b","blob":"aGk="}]`)},
		{3, `{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged","params":{"notifications":{"toolsListChanged":true},"_meta":{"io.modelcontextprotocol/subscriptionId":$ID}}}`},
		{4, rpcError(mcp.CodeUnsupportedVersion, `{"supported":["2026-07-28","2025-03-26"]}`)},
		{5, result(`"protocolVersion":"2025-03-26","capabilities":{"tools":{"listChanged":true}},"serverInfo":{}`)},
	} {
		for wire := range uint8(6) {
			f.Add(seed.reply, seed.method, wire)
		}
	}
	f.Fuzz(func(t *testing.T, reply string, method, wire uint8) {
		if len(reply) > 1<<14 {
			return // the script reads lines of up to 64 KiB, and the client repeats parts of a reply
		}
		synctest.Test(t, func(t *testing.T) {
			server := script(func(m *jsonrpc.Message) string {
				switch {
				case m.Method == fuzzedMethods[int(method)%len(fuzzedMethods)]:
					return reply
				case m.Method == mcp.MethodDiscover && wire%2 == 0:
					return result(`"supportedVersions":["2026-07-28"],"capabilities":{"tools":{"listChanged":true},"resources":{}}`)
				}
				return ""
			})
			if c, err := connectFuzzed(t, server, wire/2%3); err == nil {
				useEverything(t, c)
			}
		})
	})
}

// connectFuzzed reaches server over lines, JSON replies or event streams.
func connectFuzzed(t *testing.T, server script, transport uint8) (c *client.Client, err error) {
	opts := client.Options{Elicit: answerAs("Ada"), Trace: func(f client.Frame) {
		if _, problem := jsonrpc.Parse(f.Data); f.Sent && (!json.Valid(f.Data) || problem != nil && !jsonrpc.IsBatch(f.Data)) {
			t.Errorf("the client sent %q: %v", f.Data, problem)
		}
	}}
	if transport == 0 {
		c, _, err = server.connect(t, &opts)
		return c, err
	}
	return dial(t, server.overHTTP(func(w http.ResponseWriter, _ *http.Request, m *jsonrpc.Message) bool {
		streamed := transport == 2 && m.IsRequest()
		if streamed {
			w.Header().Set("Mcp-Session-Id", "one")
			events(w, m.ID, "id: 1\ndata: "+strings.ReplaceAll(server.reply(m), "\n", "\n\ndata: ")+"\n\n")
		}
		return streamed
	}), opts)
}

// useEverything wants of each use only that it ends with its context.
func useEverything(t *testing.T, c *client.Client) {
	for _, use := range []func(context.Context){
		func(ctx context.Context) {
			for _, err := range c.Tools(ctx) {
				if err != nil {
					return
				}
			}
		},
		func(ctx context.Context) {
			_, _ = client.Call[sum](client.WithProgress(ctx, func(mcp.Progress) {}), c, "add", pair{1, 2})
		},
		func(ctx context.Context) { _, _ = c.ReadResource(ctx, "a:b") },
		func(ctx context.Context) {
			if l, err := c.Listen(ctx, mcp.Subscription{Tools: true}); err == nil {
				_, _ = l.Next(ctx)
				l.Close()
			}
		},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		began := time.Now()
		use(ctx)
		if cancel(); time.Since(began) > 10*time.Second {
			t.Errorf("a call with a second to run took %v", time.Since(began))
		}
	}
}
