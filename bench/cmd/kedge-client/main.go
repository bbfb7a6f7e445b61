// Kedge-client calls a server with Kedge's default options.
package main

import (
	"context"
	"log"
	"os/exec"

	"github.com/kedge-mcp/kedge/bench/internal/app"
	"github.com/kedge-mcp/kedge/bench/internal/caller"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/mcp"
)

func main() {
	job := caller.FromFlags()
	c, err := connect(context.Background(), job)
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	job.Serve(library{c, job}, c.Revision())
}

func connect(ctx context.Context, job *caller.Caller) (*client.Client, error) {
	opts := &client.Options{Revision: job.Revision}
	if job.Answers != nil {
		opts.Elicit = func(context.Context, mcp.ElicitParams) (mcp.ElicitResult, error) {
			content, err := mcp.NewObject(job.Answers)
			return mcp.ElicitResult{Action: mcp.ActionAccept, Content: content}, err
		}
	}
	if job.URL == "" {
		return client.Spawn(ctx, exec.Command(job.Command[0], job.Command[1:]...), opts)
	}
	return client.Dial(ctx, job.URL, opts)
}

type library struct {
	client *client.Client
	job    *caller.Caller
}

func (l library) Call(ctx context.Context, tool string, arguments any) (string, error) {
	return client.Call[string](ctx, l.client, tool, arguments)
}

func (l library) Follow(ctx context.Context, tool string, arguments any, _ string) (string, error) {
	return l.Call(client.WithProgress(ctx, func(mcp.Progress) { l.job.Progressed() }), tool, arguments)
}

func (l library) Task(ctx context.Context, tool string, arguments any) (string, error) {
	task, err := l.client.StartTask(ctx, tool, arguments)
	for err == nil && task.Status == mcp.TaskWorking {
		task, err = l.client.Task(ctx, task.ID)
	}
	if err != nil {
		return "", err
	}
	var result mcp.ToolResult
	if err := task.Result.Decode(&result); err != nil {
		return "", err
	}
	return result.Content[0].Text, nil
}

func (l library) Price(ctx context.Context, o app.Order) (app.Order, error) {
	return client.Call[app.Order](ctx, l.client, app.PriceTool.Name, o)
}

func (l library) Tools(ctx context.Context) (entries []app.Entry, _ error) {
	for tool, err := range l.client.Tools(ctx) {
		if err != nil {
			return nil, err
		}
		entries = append(entries, app.Entry{Name: tool.Name, Description: tool.Description})
	}
	return entries, nil
}

func (l library) Read(ctx context.Context, uri string) (string, []byte, error) {
	result, err := l.client.ReadResource(ctx, uri)
	if err != nil {
		return "", nil, err
	}
	return result.Contents[0].Text, result.Contents[0].Blob, nil
}

func (l library) Prompt(ctx context.Context, name string, arguments map[string]string) (string, error) {
	result, err := l.client.GetPrompt(ctx, name, arguments)
	if err != nil {
		return "", err
	}
	return result.Messages[0].Content.Text, nil
}

func (l library) Complete(ctx context.Context, prompt, argument, typed string) ([]string, error) {
	result, err := l.client.Complete(ctx, mcp.CompleteParams{Ref: mcp.PromptRef(prompt), Argument: mcp.PartialArgument{Name: argument, Value: typed}})
	if err != nil {
		return nil, err
	}
	return result.Values, nil
}
