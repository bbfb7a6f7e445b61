package kedge_test

import (
	"context"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestResultsAreValidForTheirRevision(t *testing.T) {
	const audio, link = `"type":"audio"`, `"type":"resource_link"`
	expect.Bubble(t, "content", func(t *testing.T) {
		w := serve(t, newShop(nil), nil)
		media := func(revision string) string {
			return w.session(revision, "{}").send("tools/call", `{"name":"media"}`).is(t, 200, `{"type":"text","text":""}`, "image/png", `"blob":"Aw=="`).text()
		}
		expect.Lacks(t, media("2024-11-05"), audio, link)
		expect.InOrder(t, media("2024-11-05"), "audio/wav audio", "shop://terms")
		expect.InOrder(t, media("2025-03-26"), audio)
		expect.Lacks(t, media("2025-03-26"), link)
		expect.InOrder(t, media("2025-06-18"), audio, link)
	})
	expect.Bubble(t, "Copilot Studio keeps resource links", func(t *testing.T) {
		w := serve(t, newShop(nil), nil)
		r := w.post(strings.Replace(initialize("2024-11-05", "{}"), `"raw"`, `"mcs"`, 1))
		w.with("Mcp-Session-Id", r.header.Get("Mcp-Session-Id")).send("tools/call", `{"name":"media"}`).is(t, 200, link)
	})
	expect.Bubble(t, "a slice", func(t *testing.T) {
		w := serve(t, newShop(nil), nil)
		const arraySchema = `"outputSchema":{"type":"array"`
		w.ask("tools/list", "{}", "{}").is(t, 200, arraySchema)
		w.ask("tools/call", `{"name":"sizes"}`, "{}").is(t, 200, `"structuredContent":[38,40]`)
		w = w.session(handshake, "{}")
		for range 2 { // the second list is the remembered one
			expect.Lacks(t, w.send("tools/list", "{}").is(t, 200, `"outputSchema":{"type":"object"`).text(), arraySchema)
		}
		expect.Lacks(t, w.send("tools/call", `{"name":"sizes"}`).is(t, 200, `"text":"[38,40]"`).text(), "structuredContent")
	})
	expect.Bubble(t, "a slice beside text that may be its copy", func(t *testing.T) {
		s := newShop(nil)
		w := serve(t, s, nil).session(handshake, "{}")
		for text, more := range map[string]string{"Two sizes.": `,{"type":"text","text":"[38,40]"}`, "[38,40]": "", "[38, 40]": ""} {
			kedge.AddTool(s.Server, mcp.Tool{Name: "sizes"}, returning[none](&mcp.ToolResult{Content: []mcp.Content{mcp.Text(text)}, Structured: []byte("[38,40]")}))
			w.send("tools/call", `{"name":"sizes"}`).is(t, 200, `{"content":[{"type":"text","text":"`+text+`"}`+more+`]}`)
		}
	})
	expect.Bubble(t, "a boolean for a property's schema", func(t *testing.T) {
		const given, spelt = `{"type":"object","properties":{"a":true,"b":false}}`, `{"type":"object","properties":{"a":{},"b":{"not":{}}}}`
		s := newShop(nil)
		kedge.AddTool(s.Server, mcp.Tool{Name: "own", InputSchema: []byte(given), OutputSchema: []byte(given)}, returning[none](none{}))
		w := serve(t, s, nil)
		w.ask("tools/list", "{}", "{}").is(t, 200, given, given)
		w.session(handshake, "{}").send("tools/list", "{}").is(t, 200, spelt, spelt)
	})
	expect.Bubble(t, "a handshake-era server behind a proxy", func(t *testing.T) {
		w := serve(t, kedgetest.Wire{Revision: handshake}.Connect(t, newShop(nil), nil), nil)
		w.ask("tools/list", "{}", "{}").is(t, 200, `"resultType":"complete","ttlMs":0,"cacheScope":"private"`)
		w.ask("tools/call", callEcho, "{}").is(t, 200, "hello", `"resultType":"complete"`)
	})
	expect.Bubble(t, "each era's own members and codes", func(t *testing.T) {
		w := serve(t, newShop(&kedge.ServerOptions{ListTTL: 5e9}), nil)
		w.ask("tools/list", "{}", "{}").is(t, 200, `"ttlMs":5000`, "serverInfo", `"resultType":"complete"`, `"cacheScope":"private"`)
		w.ask("resources/read", watchTerms, "{}").is(t, 200, `"ttlMs":0`)
		w.ask("resources/read", `{"uri":"shop://orders/404"}`, "{}").is(t, 200, "-32602", `"data":{"uri":"shop://orders/404"}`)
		w = w.session(handshake, "{}")
		expect.Lacks(t, w.send("tools/list", "{}").text(), "ttlMs", "resultType", "_meta")
		w.send("resources/read", `{"uri":"shop://orders/404"}`).is(t, 200, "-32002")
	})
}

func TestQuestionsAreValidForTheirRevision(t *testing.T) {
	s := newShop(nil)
	kedge.AddTool(s.Server, mcp.Tool{Name: "pay"}, func(ctx context.Context, _ none) (string, error) {
		return "paid", kedge.AskURL(ctx, "pay", "Pay here.", "https://pay.example.com/1")
	})
	kedge.AddTool(s.Server, mcp.Tool{Name: "pick"}, func(ctx context.Context, _ none) (string, error) {
		_, err := kedge.Ask[struct {
			Colours []string `json:"colours" enum:"red,blue"`
		}](ctx, "pick", "Which?")
		return "picked", err
	})
	kedge.AddTool(s.Server, mcp.Tool{Name: "describe"}, func(ctx context.Context, _ none) (string, error) {
		_, err := kedge.Sample(ctx, "describe", mcp.SampleParams{MaxTokens: 9, Messages: []mcp.SampleMessage{
			{Role: mcp.RoleUser, Content: mcp.Blocks{mcp.Text("What is this?"), mcp.Audio([]byte{1}, "audio/wav")}},
		}})
		return "described", err
	})
	for _, c := range []struct{ revision, params, want string }{
		{handshake, `{"name":"pay"}`, `"elicitationId"`},
		{"2025-06-18", `{"name":"pay"}`, `did not declare`},
		{handshake, `{"name":"pick"}`, `"type":"array"`},
		{"2025-06-18", `{"name":"pick"}`, `no multiple choice`},
		{"2025-06-18", callRefund, `"params":{"message"`},
		{"2025-03-26", callRefund, `did not declare`},
		{handshake, `{"name":"describe"}`, `"content":[{`},
		{"2024-11-05", `{"name":"describe"}`, `{"role":"user","content":{"type":"text","text":"[audio/wav audio`},
	} {
		expect.Bubble(t, c.revision+c.params, func(t *testing.T) {
			serve(t, s, nil).session(c.revision, canAnswer).send("tools/call", c.params).is(t, 200, c.want)
		})
	}
}
