package interop

import (
	"context"
	"iter"
	"os/exec"
	"slices"
	"testing"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/testenv"
	"github.com/kedge-mcp/kedge/mcp"
)

// Each peer speaks one era only, and the client is not told which.

func TestGoSDKServer(t *testing.T) {
	eachWay(t, func(t *testing.T, revision, transport string) {
		cmd := exec.Command(testenv.Binary(t, "interop/gosdk"), "-revision", revision, "-transport", transport)
		tourWithKedge(t, transport, cmd).check(t, revision)
	})
}

func TestTypeScriptServer(t *testing.T) {
	eachWay(t, func(t *testing.T, revision, transport string) {
		tourWithKedge(t, transport, testenv.Node(t, "server.js", revision, transport)).check(t, revision)
	})
}

// connect starts cmd, and returns a client of it that lasts as long as the test.
func connect(t *testing.T, transport string, cmd *exec.Cmd, opts *client.Options) (c *client.Client) {
	t.Helper()
	switch transport {
	case "stdio":
		c = must(client.Spawn(patience(t), cmd, opts))(t)
	case "sse":
		c = must(client.Dial(patience(t), "http://"+testenv.Serve(t, cmd).Addr+"/sse", opts))(t)
	default:
		c = must(client.Dial(patience(t), testenv.Serve(t, cmd).URL, opts))(t)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Errorf("close: %v", err)
		}
	})
	return c
}

func tourWithKedge(t *testing.T, transport string, cmd *exec.Cmd) (seen tour) {
	ctx, heard := patience(t), newInbox()
	c := connect(t, transport, cmd, &client.Options{Elicit: heard.answer(account)})
	changes := must(c.Listen(ctx, mcp.Subscription{Tools: true, URIs: []string{watchedURI}}))(t)
	defer changes.Close()
	text := func(ctx context.Context, name string, args any) string {
		return must(client.Call[string](ctx, c, name, args))(t)
	}
	read := func(uri string) string { return must(c.ReadResource(ctx, uri))(t).Contents[0].Text }

	seen.Revision = c.Revision()
	seen.Text = text(ctx, "test_simple_text", nil)
	seen.Sum = must(client.Call[map[string]int](ctx, c, "add", addends))(t)["sum"]
	if result := must(c.CallTool(ctx, "test_error_handling", nil))(t); result.IsError {
		seen.Failure = result.Text()
	}
	text(recordProgress(ctx, &seen.Progress), "test_tool_with_progress", nil)
	seen.Answer = text(ctx, "test_elicitation", question)
	seen.Question = await(ctx, t, "the question", heard.questions)
	seen.Resource, seen.Record = read("test://static-text"), read("test://template/7/data")
	seen.Prompt = must(c.GetPrompt(ctx, "test_prompt_with_arguments", words))(t).Messages[0].Content.Text

	collect(t, c.Tools(ctx)) // so that a list kept too long would show
	text(ctx, "test_trigger_tool_change", nil)
	awaitChange(ctx, t, changes, mcp.NotifyToolsChanged)
	tools := collect(t, c.Tools(ctx))
	if i := slices.IndexFunc(tools, func(tool mcp.Tool) bool { return tool.Name == "latest_edition" }); i >= 0 {
		seen.NewTool = tools[i].Description
	}
	text(ctx, "touch_watched_resource", nil)
	seen.Updated = awaitChange(ctx, t, changes, mcp.NotifyResourceUpdated).URI
	return seen
}

// answer returns a user who fills in every form the same way.
func (in inbox) answer(form map[string]any) func(context.Context, mcp.ElicitParams) (mcp.ElicitResult, error) {
	return func(_ context.Context, q mcp.ElicitParams) (mcp.ElicitResult, error) {
		in.questions <- q.Message
		content, err := mcp.NewObject(form)
		return mcp.ElicitResult{Action: mcp.ActionAccept, Content: content}, err
	}
}

func recordProgress(ctx context.Context, into *[]float64) context.Context {
	return client.WithProgress(ctx, func(p mcp.Progress) { *into = append(*into, p.Progress) })
}

// awaitChange returns the next such change that the server itself announces.
func awaitChange(ctx context.Context, t *testing.T, changes *client.Listener, method string) client.Change {
	t.Helper()
	for {
		if change := must(changes.Next(ctx))(t); change.Method == method && !change.Missed {
			return change
		}
	}
}

func collect[T any](t *testing.T, list iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for entry, err := range list {
		all = append(all, must(entry, err)(t))
	}
	return all
}
