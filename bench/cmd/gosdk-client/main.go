// Gosdk-client calls a server with the official Go SDK.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"maps"
	"os/exec"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kedge-mcp/kedge/bench/internal/app"
	"github.com/kedge-mcp/kedge/bench/internal/caller"
)

func main() {
	job := caller.FromFlags()
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: job.URL, HTTPClient: job.HTTPClient(), DisableStandaloneSSE: true}
	if job.URL == "" {
		transport = &mcp.CommandTransport{Command: exec.Command(job.Command[0], job.Command[1:]...)}
	}
	opts := &mcp.ClientOptions{
		Capabilities:                &mcp.ClientCapabilities{}, // by default every request would declare roots
		ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { job.Progressed() },
	}
	if job.Answers != nil {
		opts.ElicitationHandler = func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: maps.Clone(job.Answers)}, nil // it fills in defaults
		}
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1.0.0"}, opts).
		Connect(context.Background(), transport, &mcp.ClientSessionOptions{ProtocolVersion: job.Revision})
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()
	job.Serve(library{session}, session.InitializeResult().ProtocolVersion)
}

type library struct{ session *mcp.ClientSession }

func (l library) call(ctx context.Context, params *mcp.CallToolParams) (string, error) {
	result, err := l.session.CallTool(ctx, params)
	if err != nil {
		return "", err
	}
	return result.Content[0].(*mcp.TextContent).Text, nil
}

func (l library) Call(ctx context.Context, tool string, arguments any) (string, error) {
	return l.call(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
}

func (l library) Follow(ctx context.Context, tool string, arguments any, token string) (string, error) {
	params := &mcp.CallToolParams{Name: tool, Arguments: arguments}
	params.SetProgressToken(token)
	return l.call(ctx, params)
}

func (library) Task(context.Context, string, any) (string, error) { return "", errors.ErrUnsupported }

// Price decodes the text copy, since the structured one arrives as maps.
func (l library) Price(ctx context.Context, o app.Order) (priced app.Order, _ error) {
	text, err := l.Call(ctx, app.PriceTool.Name, o)
	if err == nil {
		err = json.Unmarshal([]byte(text), &priced)
	}
	return priced, err
}

func (l library) Tools(ctx context.Context) (entries []app.Entry, _ error) {
	for tool, err := range l.session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		entries = append(entries, app.Entry{Name: tool.Name, Description: tool.Description})
	}
	return entries, nil
}

func (l library) Read(ctx context.Context, uri string) (string, []byte, error) {
	result, err := l.session.ReadResource(ctx, &mcp.ReadResourceParams{URI: uri})
	if err != nil {
		return "", nil, err
	}
	return result.Contents[0].Text, result.Contents[0].Blob, nil
}

func (l library) Prompt(ctx context.Context, name string, arguments map[string]string) (string, error) {
	result, err := l.session.GetPrompt(ctx, &mcp.GetPromptParams{Name: name, Arguments: arguments})
	if err != nil {
		return "", err
	}
	return result.Messages[0].Content.(*mcp.TextContent).Text, nil
}

func (l library) Complete(ctx context.Context, prompt, argument, typed string) ([]string, error) {
	result, err := l.session.Complete(ctx, &mcp.CompleteParams{
		Ref: &mcp.CompleteReference{Type: "ref/prompt", Name: prompt}, Argument: mcp.CompleteParamsArgument{Name: argument, Value: typed},
	})
	if err != nil {
		return nil, err
	}
	return result.Completion.Values, nil
}
