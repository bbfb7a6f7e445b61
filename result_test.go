package kedge_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

// returning is a function for any kind of entry that always returns out.
func returning[In, Out any](out Out) func(context.Context, In) (Out, error) {
	return func(context.Context, In) (Out, error) { return out, nil }
}

func TestAResultKeepsItsOwnMetaAndNamesTheServer(t *testing.T) {
	expect.Bubble(t, "stateless", func(t *testing.T) {
		s := newShop(nil)
		for name, meta := range map[string]mcp.Member{
			"traced":  {Name: "trace", Value: []byte("7")},
			"relayed": {Name: mcp.MetaServerInfo, Value: []byte(`{"name":"other","version":"2"}`)},
		} {
			kedge.AddTool(s.Server, mcp.Tool{Name: name}, returning[none](&mcp.ToolResult{Meta: mcp.Object{meta}}))
		}
		w := serve(t, s, nil)
		w.ask("tools/call", `{"name":"traced"}`, "{}").is(t, 200, `"_meta":{"trace":7,"`+mcp.MetaServerInfo+`":{"name":"shop"`)
		expect.Lacks(t, w.ask("tools/call", `{"name":"relayed"}`, "{}").is(t, 200, `"name":"shop"`).text(), "other")
	})
}

func TestANilPointerForAnErrorFailsOneCall(t *testing.T) {
	everywhere(t, func(t *testing.T, w kedgetest.Wire) {
		s := newShop(nil)
		c := w.Connect(t, s, nil)
		for _, mistake := range []error{(*mcp.Error)(nil), (*client.Error)(nil), fmt.Errorf("wrapped: %w", (*mcp.Error)(nil))} {
			kedge.AddMethod(s.Server, "shop/slip", func(context.Context, none) (none, error) { return none{}, mistake })
			_, err := c.Request(t.Context(), "shop/slip", nil)
			expect.Equal(t, code(err), mcp.CodeInternal)
		}
		expect.Equal(t, expect.Must(client.Call[string](t.Context(), c, "echo", words{"still here"})), "still here")
	})
}

func TestResourceContentsAreCompleted(t *testing.T) {
	expect.Bubble(t, "each form", func(t *testing.T) {
		s, csv := newShop(nil), mcp.Resource{URI: "shop://csv", MIMEType: "text/csv"}
		w, contents := serve(t, s, nil), []mcp.ResourceContents{{Text: "a,b"}}
		check := func() {
			t.Helper()
			w.ask("resources/read", `{"uri":"shop://csv"}`, "{}").is(t, 200, `"contents":[{"uri":"shop://csv","mimeType":"text/csv","text":"a,b"}]`)
		}
		kedge.AddResource(s.Server, csv, returning[string](&mcp.ResourceResult{Contents: contents}))
		check()
		kedge.AddResource(s.Server, csv, returning[string](contents))
		check()
		kedge.AddResource(s.Server, csv, returning[string](contents[0]))
		check()
		expect.Equal(t, contents[0].URI, "")
	})
}

func TestAMessageWithNoRoleIsTheUsers(t *testing.T) {
	expect.Bubble(t, "prompts and sampling", func(t *testing.T) {
		s := newShop(nil)
		kedge.AddPrompt(s.Server, mcp.Prompt{Name: "hi"}, returning[none]([]mcp.PromptMessage{{Content: mcp.Text("Hi")}}))
		kedge.AddTool(s.Server, mcp.Tool{Name: "hi"}, func(ctx context.Context, _ none) (*mcp.SampleResult, error) {
			return kedge.Sample(ctx, "hi", mcp.SampleParams{MaxTokens: 9, Messages: []mcp.SampleMessage{{Content: mcp.Blocks{mcp.Text("Hi")}}}})
		})
		for _, method := range []string{"prompts/get", "tools/call"} {
			serve(t, s, nil).ask(method, `{"name":"hi"}`, canAnswer).is(t, 200, `"role":"user"`)
		}
	})
}

func TestContentWithNoTypeIsNotSent(t *testing.T) {
	expect.Bubble(t, "a tool", func(t *testing.T) {
		s := newShop(nil)
		kedge.AddTool(s.Server, mcp.Tool{Name: "bare"}, returning[none](mcp.Content{Text: "Hi"}))
		serve(t, s, nil).ask("tools/call", `{"name":"bare"}`, "{}").is(t, 200, "-32603", "make it with mcp.Text")
	})
}

func TestProgressThatIsNotANumberIsSkipped(t *testing.T) {
	expect.Bubble(t, "before a question", func(t *testing.T) {
		s := newShop(nil)
		kedge.AddTool(s.Server, mcp.Tool{Name: "empty"}, func(ctx context.Context, _ none) (string, error) {
			for _, progress := range []float64{math.Inf(1), 1, math.NaN()} {
				kedge.Progress(ctx, progress, 0, "")
			}
			_, err := kedge.Ask[none](ctx, "go", "Go on?")
			expect.Equal(t, errors.Is(err, kedge.ErrInputRequired), true)
			return "", err
		})
		serve(t, s, nil).ask("tools/call", `{"name":"empty","_meta":{"progressToken":1}}`, canAnswer).is(t, 200, `"progress":1`, "input_required")
	})
}
