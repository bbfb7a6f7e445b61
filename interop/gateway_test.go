package interop

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/testenv"
	"github.com/kedge-mcp/kedge/mcp"
)

// hostFile is as a host would have it. npx finds the packages without a
// download, since a server starts in the folder of the file.
const hostFile = `{
  "mcpServers": {
    "everything": {"command": "npx", "args": ["--offline", "@modelcontextprotocol/server-everything"]},
    "filesystem": {"command": "npx", "args": ["--offline", "@modelcontextprotocol/server-filesystem", "${HARBOUR}"]},
    "memory": {
      "command": "npx",
      "args": ["--offline", "@modelcontextprotocol/server-memory"],
      "env": {"MEMORY_FILE_PATH": "${HARBOUR}/memory.jsonl"}
    }
  }
}`

func TestReferenceServersBehindOneEndpoint(t *testing.T) {
	project, harbour := t.TempDir(), must(filepath.EvalSymlinks(t.TempDir()))(t)
	config := filepath.Join(project, ".mcp.json")
	if err := os.Symlink(filepath.Join(testenv.NodeDir(t), "node_modules"), filepath.Join(project, "node_modules")); err != nil {
		t.Skip("cannot make a symbolic link:", err)
	}
	if err := os.WriteFile(config, []byte(hostFile), 0o600); err != nil {
		t.Fatal(err)
	}
	kedge := func(args ...string) *exec.Cmd {
		cmd := exec.Command(testenv.Binary(t, "cmd/kedge"), append(args, "--config", config, "--lock", filepath.Join(project, "kedge.lock"))...)
		cmd.Env = append(os.Environ(), "HARBOUR="+harbour)
		return cmd
	}
	if out, err := kedge("lock").CombinedOutput(); err != nil {
		t.Fatalf("lock: %v\n%s", err, out)
	}
	gateway := testenv.Serve(t, kedge("serve", "--listen", "127.0.0.1:0", "--store", "memory"))
	for _, revision := range []string{handshake, stateless} {
		t.Run(revision, func(t *testing.T) {
			c := must(client.Dial(patience(t), gateway.URL, &client.Options{Revision: revision, Elicit: newInbox().answer(map[string]any{"name": "Zoë"})}))(t)
			defer c.Close()
			testReferenceTools(t, c, filepath.Join(harbour, revision+".txt"))
			testReferenceResources(t, c)
		})
	}
	if err := gateway.Stop(); err != nil || strings.Contains(gateway.Output(), "is not served") {
		t.Errorf("stop: %v\n%s", err, gateway.Output())
	}
}

func testReferenceTools(t *testing.T, c *client.Client, file string) {
	type args = map[string]any
	ctx, note := patience(t), "seen in "+c.Revision()
	calls := []struct {
		tool string
		args args
		want string
	}{
		{"everything_get-sum", args{"a": "40", "b": 2}, "42"},
		{"everything_trigger-elicitation-request", nil, "Zoë"},
		{"filesystem_write_file", args{"path": file, "content": "Ahoy ⚓"}, "wrote"},
		{"filesystem_read_text_file", args{"path": file}, "Ahoy ⚓"},
		{"memory_create_entities", args{"entities": []args{{"name": c.Revision(), "entityType": "boat", "observations": []string{note}}}}, note},
		{"memory_read_graph", nil, note},
	}
	for _, call := range calls {
		if got, err := client.Call[string](ctx, c, call.tool, call.args); !strings.Contains(got, call.want) {
			t.Errorf("%s: got %q, %v; want %q in it", call.tool, got, err, call.want)
		}
	}
	tools := collect(t, c.Tools(ctx))
	for _, call := range calls {
		if !slices.ContainsFunc(tools, func(tool mcp.Tool) bool { return tool.Name == call.tool }) {
			t.Errorf("%s is not listed", call.tool)
		}
	}
	progress := make(chan mcp.Progress, 10)
	watched := client.WithProgress(ctx, func(p mcp.Progress) { progress <- p })
	must(c.CallTool(watched, "everything_trigger-long-running-operation", args{"duration": 0.1, "steps": 2}))(t)
	await(ctx, t, "progress", progress)
}

func testReferenceResources(t *testing.T, c *client.Client) {
	ctx := patience(t)
	listed := collect(t, c.Resources(ctx))[0].URI
	links := must(c.CallTool(ctx, "everything_get-resource-links", map[string]int{"count": 1}))(t).Content
	for _, uri := range []string{listed, links[len(links)-1].URI, "demo://resource/dynamic/text/7"} {
		if got := must(c.ReadResource(ctx, uri))(t).Contents[0]; got.URI != uri || got.Text == "" && got.Blob == nil {
			t.Errorf("%s: got %+v", uri, got)
		}
	}
	prompt := must(c.Request(ctx, mcp.MethodGetPrompt, map[string]any{"name": "everything_args-prompt", "arguments": map[string]string{"city": "Lübeck"}}))(t)
	if !strings.Contains(string(prompt.JSON()), "Lübeck") {
		t.Errorf("got %s", prompt.JSON())
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	changes := must(c.Listen(ctx, mcp.Subscription{URIs: []string{listed}}))(t)
	defer changes.Close()
	must(c.CallTool(ctx, "everything_toggle-subscriber-updates", nil))(t)
	if change := must(changes.Next(ctx))(t); change.URI != listed {
		t.Errorf("got %+v, want a change to %s", change, listed)
	}
	must(c.CallTool(ctx, "everything_toggle-subscriber-updates", nil))(t)
}
