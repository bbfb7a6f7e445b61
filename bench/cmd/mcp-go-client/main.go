// Mcp-go-client calls a server with mcp-go.
package main

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"log"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/kedge-mcp/kedge/bench/internal/app"
	"github.com/kedge-mcp/kedge/bench/internal/caller"
)

func main() {
	job := caller.FromFlags()
	c, err := connect(context.Background(), job)
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	job.Serve(library{c}, c.ProtocolVersion())
}

func connect(ctx context.Context, job *caller.Caller) (_ *client.Client, err error) {
	var wire transport.Interface
	if job.URL == "" {
		wire = transport.NewStdio(job.Command[0], nil, job.Command[1:]...)
	} else if wire, err = transport.NewStreamableHTTP(job.URL, transport.WithHTTPBasicClient(job.HTTPClient())); err != nil {
		return nil, err
	}
	opts := []client.ClientOption{client.WithProtocolVersion(job.Revision)}
	if job.Answers != nil {
		opts = append(opts, client.WithElicitationHandler(user(job.Answers)))
	}
	c := client.NewClient(wire, opts...)
	if err := c.Start(ctx); err != nil {
		return nil, err
	}
	c.OnNotification(func(n mcp.JSONRPCNotification) {
		if n.Method == "notifications/progress" {
			job.Progressed()
		}
	})
	_, err = c.Initialize(ctx, mcp.InitializeRequest{Params: mcp.InitializeParams{ClientInfo: mcp.Implementation{Name: "bench", Version: "1.0.0"}}})
	return c, err
}

// A user gives the same answers to every form.
type user map[string]any

func (u user) Elicit(context.Context, mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	return &mcp.ElicitationResult{Action: mcp.ElicitationResponseActionAccept, Content: map[string]any(u)}, nil
}

type library struct{ client *client.Client }

func (l library) call(ctx context.Context, params mcp.CallToolParams) (string, error) {
	result, err := l.client.CallTool(ctx, mcp.CallToolRequest{Params: params})
	if err != nil {
		return "", err
	}
	return mcp.GetTextFromContent(result.Content[0]), nil
}

func (l library) Call(ctx context.Context, tool string, arguments any) (string, error) {
	return l.call(ctx, mcp.CallToolParams{Name: tool, Arguments: arguments})
}

func (l library) Follow(ctx context.Context, tool string, arguments any, token string) (string, error) {
	return l.call(ctx, mcp.CallToolParams{Name: tool, Arguments: arguments, Meta: &mcp.Meta{ProgressToken: token}})
}

func (library) Task(context.Context, string, any) (string, error) { return "", errors.ErrUnsupported }

func (l library) Price(ctx context.Context, o app.Order) (priced app.Order, _ error) {
	result, err := l.client.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: app.PriceTool.Name, Arguments: o}})
	if err == nil {
		err = json.Unmarshal(result.RawStructuredContent, &priced)
	}
	return priced, err
}

func (l library) Tools(ctx context.Context) (entries []app.Entry, _ error) {
	result, err := l.client.ListTools(ctx, mcp.ListToolsRequest{})
	if err != nil {
		return nil, err
	}
	for _, tool := range result.Tools {
		entries = append(entries, app.Entry{Name: tool.Name, Description: tool.Description})
	}
	return entries, nil
}

func (l library) Read(ctx context.Context, uri string) (string, []byte, error) {
	result, err := l.client.ReadResource(ctx, mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: uri}})
	if err != nil {
		return "", nil, err
	}
	if text, ok := result.Contents[0].(mcp.TextResourceContents); ok {
		return text.Text, nil, nil
	}
	blob, err := base64.StdEncoding.DecodeString(result.Contents[0].(mcp.BlobResourceContents).Blob)
	return "", blob, err
}

func (l library) Prompt(ctx context.Context, name string, arguments map[string]string) (string, error) {
	result, err := l.client.GetPrompt(ctx, mcp.GetPromptRequest{Params: mcp.GetPromptParams{Name: name, Arguments: arguments}})
	if err != nil {
		return "", err
	}
	return mcp.GetTextFromContent(result.Messages[0].Content), nil
}

func (l library) Complete(ctx context.Context, prompt, argument, typed string) ([]string, error) {
	result, err := l.client.Complete(ctx, mcp.CompleteRequest{Params: mcp.CompleteParams{
		Ref: mcp.PromptReference{Type: "ref/prompt", Name: prompt}, Argument: mcp.CompleteArgument{Name: argument, Value: typed},
	}})
	if err != nil {
		return nil, err
	}
	return result.Completion.Values, nil
}
