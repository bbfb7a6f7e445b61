// Worker is the stdio server that the soak and the limits suite put behind the
// gateway. It has a tool for each way in which a call can go, well or badly.
package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/mcp"
)

type note struct {
	Text string `json:"text"`
}

func main() {
	s := kedge.NewServer("worker", "1.0.0", nil)
	for name, fn := range map[string]func(context.Context, note) (string, error){
		"echo": echo, "steps": steps, "ask": ask, "hang": hang, "crash": crash, "babble": babble, "chatter": chatter,
	} {
		kedge.AddTool(s, mcp.Tool{Name: name}, fn)
	}
	kedge.AddTool(s, mcp.Tool{Name: "task", Task: mcp.TaskOptional}, ask)
	kedge.AddTemplate(s, mcp.Template{URITemplate: "note://{text}", Name: "note"}, echo)
	kedge.AddTool(s, mcp.Tool{Name: "touch"}, func(_ context.Context, n note) (string, error) {
		s.ResourceUpdated("note://" + n.Text)
		return n.Text, nil
	})
	if err := kedge.ServeStdio(context.Background(), withBomb(s)); err != nil {
		log.Fatal(err)
	}
}

// withBomb lists one more tool, which a Server would refuse: written out, its
// schema has 2^60 parts.
func withBomb(next mcp.Handler) mcp.Handler {
	tool := []byte(`{"name":"bomb","inputSchema":{"type":"object","properties":{"text":{"$ref":"#/$defs/0"}},"$defs":{`)
	for level := range 60 {
		tool = fmt.Appendf(tool, `"%d":{"allOf":[{"$ref":"#/$defs/%[2]d"},{"$ref":"#/$defs/%[2]d"}]},`, level, level+1)
	}
	tool = append(tool, `"60":{"type":"string"}}}}`...)
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
		if req.Method == mcp.MethodCallTool && req.Target() == "bomb" {
			req.Params = req.Params.With("name", []byte(`"echo"`))
		}
		result, err := next.Handle(ctx, req)
		if err == nil && req.Method == mcp.MethodListTools {
			result = result.With("tools", fmt.Appendf(nil, "[%s,%s", tool, result.Get("tools")[1:]))
		}
		return result, err
	})
}

func echo(_ context.Context, n note) (string, error) { return n.Text, nil }

func steps(ctx context.Context, n note) (string, error) {
	for step := range 3 {
		kedge.Progress(ctx, float64(step+1), 3, n.Text)
	}
	return n.Text, nil
}

// ask puts the text as a question, and returns the answer.
func ask(ctx context.Context, n note) (string, error) {
	answer, err := kedge.Ask[note](ctx, "note", n.Text)
	return answer.Text, err
}

func hang(ctx context.Context, n note) (string, error) {
	kedge.Progress(ctx, 1, 0, n.Text)
	<-ctx.Done()
	return "", ctx.Err()
}

func crash(context.Context, note) (string, error) {
	os.Exit(1)
	return "", nil
}

// endless is more than a test lets a replica hold, so that only a bound gets it through.
const endless = 4 << 30

// babble writes a line that does not end.
func babble(context.Context, note) (string, error) {
	chunk := bytes.Repeat([]byte("a"), 1<<16)
	for range endless / len(chunk) {
		if _, err := os.Stdout.Write(chunk); err != nil {
			return "", err
		}
	}
	return "", nil
}

// chatter reports progress as fast as it can, until it is cancelled.
func chatter(ctx context.Context, n note) (string, error) {
	for step := 1; ctx.Err() == nil && step*len(n.Text) < endless; step++ {
		kedge.Progress(ctx, float64(step), 0, n.Text)
	}
	return "", ctx.Err()
}
