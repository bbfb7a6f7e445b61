package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/mcp"
)

type (
	greeting struct {
		Name string `json:"name" doc:"whom to greet"`
	}
	computation struct {
		Seconds int    `json:"seconds" min:"0" max:"600" doc:"how long to work"`
		Label   string `json:"label,omitempty" doc:"a name for the result"`
	}
	deletion struct {
		Filename string `json:"filename" doc:"the file to pretend to delete"`
	}
	consent struct {
		Confirm bool   `json:"confirm"`
		Name    string `json:"name,omitempty"`
	}
)

// welcomeTool is the task whose caller is asked for a name before it starts.
const welcomeTool = "test_tool_with_task"

func addTaskTools(s *kedge.Server) {
	kedge.AddTool(s, mcp.Tool{Name: "greet", Description: "Greet someone at once, never as a task."},
		func(_ context.Context, g greeting) (string, error) { return "Hello, " + g.Name + "!", nil })

	kedge.AddTool(s, mcp.Tool{Name: "slow_compute", Description: "Work for a while.", Task: mcp.TaskOptional}, compute)

	kedge.AddTool(s, mcp.Tool{Name: "failing_job", Description: "Work for a second, and report failure.", Task: mcp.TaskRequired},
		func(ctx context.Context, _ none) (string, error) {
			_, err := compute(ctx, computation{Seconds: 1})
			return "", errors.Join(errors.New("the job failed"), err)
		})

	kedge.AddTool(s, mcp.Tool{Name: "protocol_error_job", Description: "Fail the request itself.", Task: mcp.TaskOptional},
		func(context.Context, none) (string, error) {
			return "", mcp.Errorf(mcp.CodeInternal, "the job broke down")
		})

	kedge.AddTool(s, mcp.Tool{Name: "confirm_delete", Description: "Ask before deleting a file.", Task: mcp.TaskOptional},
		func(ctx context.Context, d deletion) (string, error) {
			answer, err := kedge.Ask[consent](ctx, "confirm", "Delete "+d.Filename+"?")
			return fmt.Sprintf("Deletion of %s confirmed: %t", d.Filename, answer.Confirm), err
		})

	kedge.AddTool(s, mcp.Tool{Name: "multi_input", Description: "Ask two questions at once.", Task: mcp.TaskOptional},
		func(ctx context.Context, _ none) (string, error) {
			first, firstErr := kedge.Ask[consent](ctx, "first", "Who goes first?")
			second, secondErr := kedge.Ask[consent](ctx, "second", "Who goes second?")
			return first.Name + ", then " + second.Name, errors.Join(firstErr, secondErr)
		})

	kedge.AddTool(s, mcp.Tool{Name: welcomeTool, Description: "Ask for a name, then welcome it in a task.", Task: mcp.TaskRequired},
		func(_ context.Context, who struct {
			Name string `json:"name,omitempty" doc:"whom to welcome; the user is asked if it is left out"`
		},
		) (string, error) {
			return "Welcome, " + who.Name + "!", nil
		})
}

func compute(ctx context.Context, c computation) (string, error) {
	select {
	case <-time.After(time.Duration(c.Seconds) * time.Second):
		return fmt.Sprintf("Computed %q in %d s.", c.Label, c.Seconds), nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// askNameFirst is middleware that has the user supply welcomeTool's arguments.
// The question thus comes before the task, where one from Ask would come within it.
func askNameFirst(next mcp.Handler) mcp.Handler {
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
		if req.Method != mcp.MethodCallTool || req.Target() != welcomeTool || req.Params.Object("arguments").Get("name") != nil {
			return next.Handle(ctx, req)
		}
		if form := req.Params.Object("inputResponses").Object("user_name").Get("content"); form != nil {
			named := *req
			named.Params = req.Params.With("arguments", form)
			return next.Handle(ctx, &named)
		}
		return askName()
	})
}
