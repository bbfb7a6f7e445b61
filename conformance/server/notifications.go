package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/mcp"
)

// addNotifyingTools shows what a function can tell the client before it returns.
func addNotifyingTools(s *kedge.Server) {
	kedge.AddTool(s, mcp.Tool{Name: "test_tool_with_progress", Description: "Report progress three times."}, reportProgress)
	kedge.AddTool(s, mcp.Tool{Name: "test_tool_with_logging", Description: "Log three messages."}, logSteps)
	kedge.AddTool(s, mcp.Tool{Name: "test_logging_tool", Description: "Log three messages."}, logSteps)
	kedge.AddTool(s, mcp.Tool{Name: "test_reconnection", Description: "Answer on a stream that can be resumed."}, answerOnStream)

	// Registering is all it takes: the server tells its listeners by itself.
	var edition atomic.Int64
	next := func() string { return fmt.Sprintf("This is edition %d.", edition.Add(1)) }
	kedge.AddTool(s, mcp.Tool{Name: "test_trigger_tool_change", Description: "Change the list of tools."},
		func(context.Context, none) (string, error) {
			text := next()
			kedge.AddTool(s, mcp.Tool{Name: "latest_edition", Description: text}, say(text))
			return text, nil
		})
	kedge.AddTool(s, mcp.Tool{Name: "test_trigger_prompt_change", Description: "Change the list of prompts."},
		func(context.Context, none) (string, error) {
			text := next()
			kedge.AddPrompt(s, mcp.Prompt{Name: "latest_edition", Description: text}, say(text))
			return text, nil
		})
}

func reportProgress(ctx context.Context, _ none) (string, error) {
	for _, percent := range []float64{0, 50, 100} {
		kedge.Progress(ctx, percent, 100, "")
		if err := work(ctx); err != nil {
			return "", err
		}
	}
	return "Done.", nil
}

func logSteps(ctx context.Context, _ none) (string, error) {
	for _, step := range []string{"Tool execution started", "Tool processing data", "Tool execution completed"} {
		kedge.Log(ctx, mcp.LevelInfo, step)
		if err := work(ctx); err != nil {
			return "", err
		}
	}
	return "Done.", nil
}

// answerOnStream sends a notification first, which turns the reply into a stream.
func answerOnStream(ctx context.Context, _ none) (string, error) {
	if err := kedge.Notify(ctx, "notifications/conformance/started", nil); err != nil {
		return "", err
	}
	return "Done.", work(ctx)
}

// work stands for a step that takes a while and can be cancelled.
func work(ctx context.Context) error {
	select {
	case <-time.After(50 * time.Millisecond):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// say returns a function, fit for a tool or a prompt, that always gives text.
func say(text string) func(context.Context, none) (string, error) {
	return func(context.Context, none) (string, error) { return text, nil }
}
