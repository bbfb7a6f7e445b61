package interop

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/testenv"
	"github.com/kedge-mcp/kedge/mcp"
)

// The reference server was written with no thought of our tour, or of us.
func TestEverythingServer(t *testing.T) {
	for _, transport := range []string{"stdio", "streamableHttp", "sse"} {
		t.Run(transport, func(t *testing.T) {
			c := connect(t, transport, testenv.Node(t, "everything.js", transport), &client.Options{
				Elicit: newInbox().answer(map[string]any{"name": "Zoë"}),
				Sample: func(context.Context, mcp.SampleParams) (mcp.SampleResult, error) {
					return mcp.SampleResult{Role: mcp.RoleAssistant, Model: "parrot", Content: mcp.Blocks{mcp.Text("Ahoy")}}, nil
				},
				Roots: func(context.Context) ([]mcp.Root, error) { return []mcp.Root{{URI: "file:///harbour"}}, nil },
			})
			if c.Revision() != handshake {
				t.Errorf("revision %s, want %s", c.Revision(), handshake)
			}
			t.Run("text and questions", func(t *testing.T) { testEverythingText(t, c) })
			t.Run("other results", func(t *testing.T) { testEverythingResults(t, c) })
			t.Run("resources", func(t *testing.T) { testEverythingResources(t, c) })
			t.Run("prompts", func(t *testing.T) { testEverythingPrompts(t, c) })
		})
	}
}

func testEverythingText(t *testing.T, c *client.Client) {
	ctx := patience(t)
	tools := collect(t, c.Tools(ctx))
	for _, call := range []struct {
		tool string
		args any
		want string
	}{
		{"echo", map[string]string{"message": "two\nlines ⚓"}, "two\nlines ⚓"},
		{"get-sum", addends, "42"},
		{"trigger-elicitation-request", nil, "Zoë"},
		{"trigger-sampling-request", map[string]string{"prompt": "Greet me."}, "Ahoy"},
		{"get-roots-list", nil, "file:///harbour"},
	} {
		if !slices.ContainsFunc(tools, func(tool mcp.Tool) bool { return tool.Name == call.tool }) {
			t.Errorf("%s is not listed", call.tool)
		}
		if got, err := client.Call[string](ctx, c, call.tool, call.args); !strings.Contains(got, call.want) {
			t.Errorf("%s: got %q, %v; want %q in it", call.tool, got, err, call.want)
		}
	}
}

func testEverythingResults(t *testing.T, c *client.Client) {
	ctx := patience(t)
	type weather struct {
		Conditions string `json:"conditions"`
		Humidity   int    `json:"humidity"`
	}
	if w := must(client.Call[weather](ctx, c, "get-structured-content", map[string]string{"location": "Chicago"}))(t); w.Conditions == "" || w.Humidity == 0 {
		t.Errorf("structured content: %+v", w)
	}

	picture := must(c.CallTool(ctx, "get-tiny-image", nil))(t).Content[1]
	if kind := http.DetectContentType(picture.Data); picture.Type != mcp.ContentImage || kind != picture.MIMEType {
		t.Errorf("a block of type %s and %s holds %s", picture.Type, picture.MIMEType, kind)
	}

	var progress []float64
	must(c.CallTool(recordProgress(ctx, &progress), "trigger-long-running-operation", map[string]float64{"duration": 0.03, "steps": 3}))(t)
	if !slices.Equal(progress, []float64{1, 2, 3}) {
		t.Errorf("progress %v, want 1, 2, 3", progress)
	}
}

func testEverythingResources(t *testing.T, c *client.Client) {
	ctx := patience(t)
	document := collect(t, c.Resources(ctx))[0]
	if text := must(c.ReadResource(ctx, document.URI))(t).Contents[0].Text; !strings.HasPrefix(text, "# Everything Server") {
		t.Errorf("%s begins %.40q", document.URI, text)
	}
	if templates := collect(t, c.Templates(ctx)); len(templates) != 2 {
		t.Errorf("templates: %+v, want two", templates)
	}
	if blob := must(c.ReadResource(ctx, "demo://resource/dynamic/blob/7"))(t).Contents[0].Blob; !bytes.HasPrefix(blob, []byte("Resource 7")) {
		t.Errorf("blob %q", blob)
	}

	changes := must(c.Listen(ctx, mcp.Subscription{URIs: []string{document.URI}}))(t)
	defer changes.Close()
	must(c.CallTool(ctx, "toggle-subscriber-updates", nil))(t)
	if change := awaitChange(ctx, t, changes, mcp.NotifyResourceUpdated); change.URI != document.URI {
		t.Errorf("heard of %s, want %s", change.URI, document.URI)
	}
	must(c.CallTool(ctx, "toggle-subscriber-updates", nil))(t)
}

func testEverythingPrompts(t *testing.T, c *client.Client) {
	ctx := patience(t)
	if prompts := collect(t, c.Prompts(ctx)); len(prompts) != 4 {
		t.Errorf("prompts: %+v, want four", prompts)
	}
	prompt := must(c.GetPrompt(ctx, "args-prompt", map[string]string{"city": "Tromsø"}))(t)
	if text := prompt.Messages[0].Content.Text; !strings.Contains(text, "Tromsø") {
		t.Errorf("prompt %q", text)
	}
	completion := must(c.Complete(ctx, mcp.CompleteParams{
		Ref:      mcp.PromptRef("completable-prompt"),
		Argument: mcp.PartialArgument{Name: "department", Value: "Eng"},
	}))(t)
	if !slices.Equal(completion.Values, []string{"Engineering"}) {
		t.Errorf("completion %q", completion.Values)
	}
}
