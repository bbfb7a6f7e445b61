package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/mcp"
)

// addDialogTools shows questions to the client's model and for its roots,
// several questions at once, and one after another.
func addDialogTools(s *kedge.Server) {
	kedge.AddTool(s, mcp.Tool{Name: "test_sampling", Description: "Pass a prompt to the client's model."}, relayPrompt)
	kedge.AddTool(s, mcp.Tool{Name: "test_input_required_result_elicitation", Description: "Greet the user by name."}, greetStatelessly)

	for _, tool := range []struct {
		name, description string
		fn                func(context.Context, none) (string, error)
	}{
		{"test_input_required_result_sampling", "Ask the client's model for a capital.", askCapital},
		{"test_missing_capability", "Fail unless the client has a model to ask.", askCapital},
		{"test_input_required_result_list_roots", "List the client's roots.", listRoots},
		{"test_input_required_result_request_state", "Ask for confirmation.", confirm},
		{"test_input_required_result_tampered_state", "Ask for confirmation.", confirm},
		{"test_streaming_elicitation", "Ask for confirmation, if the client can.", confirmIfAble},
		{"test_input_required_result_multiple_inputs", "Ask three questions in one round.", askTogether},
		{"test_input_required_result_multi_round", "Ask two questions in turn.", askInTurn},
		{"test_input_required_result_capabilities", "Get a name from the user, or else from the model.", askWhoeverCan},
	} {
		kedge.AddTool(s, mcp.Tool{Name: tool.name, Description: tool.description}, tool.fn)
	}
}

type person struct {
	Name string `json:"name"`
}

// complete returns what the client's model makes of prompt.
func complete(ctx context.Context, key, prompt string) (string, error) {
	reply, err := kedge.Sample(ctx, key, mcp.SampleParams{
		Messages:  []mcp.SampleMessage{{Role: mcp.RoleUser, Content: mcp.Blocks{mcp.Text(prompt)}}},
		MaxTokens: 100,
	})
	if err != nil {
		return "", err
	}
	if len(reply.Content) == 0 {
		return "", errors.New("the client's model said nothing")
	}
	return reply.Content[0].Text, nil
}

type prompt struct {
	Text string `json:"prompt" doc:"what to ask the model"`
}

func relayPrompt(ctx context.Context, p prompt) (string, error) {
	text, err := complete(ctx, "reply", p.Text)
	return "LLM response: " + text, err
}

func askCapital(ctx context.Context, _ none) (string, error) {
	return complete(ctx, "capital_question", "What is the capital of France?")
}

func listRoots(ctx context.Context, _ none) (string, error) {
	roots, err := kedge.Roots(ctx, "client_roots")
	text := "The client's roots:"
	for _, root := range roots {
		text += "\n" + root.URI
	}
	return text, err
}

// confirm gets an answer only along with the sealed state of its question, so
// state that was altered or is missing never gets past Ask.
func confirm(ctx context.Context, _ none) (string, error) {
	answer, err := kedge.Ask[struct {
		OK bool `json:"ok"`
	}](ctx, "confirm", "Please confirm")
	return fmt.Sprintf("state-ok, confirmed: %t", answer.OK), err
}

func confirmIfAble(ctx context.Context, _ none) (string, error) {
	text, err := confirm(ctx, none{})
	if cannotAsk(err) {
		return "There is nobody to ask.", nil
	}
	return text, err
}

// askTogether puts every question before it looks at an error, so that they go
// out in one round.
func askTogether(ctx context.Context, _ none) (string, error) {
	user, userErr := kedge.Ask[person](ctx, "user_name", "What is your name?")
	greeting, greetingErr := complete(ctx, "greeting", "Write a greeting.")
	roots, rootsErr := kedge.Roots(ctx, "client_roots")
	if err := errors.Join(userErr, greetingErr, rootsErr); err != nil {
		return "", err
	}
	return fmt.Sprintf("%s %s, you have %d roots.", greeting, user.Name, len(roots)), nil
}

func askInTurn(ctx context.Context, _ none) (string, error) {
	user, err := kedge.Ask[person](ctx, "step1", "What is your name?")
	if err != nil {
		return "", err
	}
	favorite, err := kedge.Ask[struct {
		Color string `json:"color"`
	}](ctx, "step2", "What is your favorite color, "+user.Name+"?")
	if err != nil {
		return "", err
	}
	return user.Name + " likes " + favorite.Color + ".", nil
}

func askWhoeverCan(ctx context.Context, _ none) (string, error) {
	user, err := kedge.Ask[person](ctx, "user_name", "What is your name?")
	if cannotAsk(err) {
		return complete(ctx, "model_name", "Make up a name.")
	}
	return user.Name, err
}

func cannotAsk(err error) bool {
	refusal, ok := errors.AsType[*mcp.Error](err)
	return ok && refusal.Code == mcp.CodeMissingCapability
}

// greetStatelessly uses the raw API, to accept an answer that comes with no
// state. Ask never does: a client could then confirm what it was not asked.
func greetStatelessly(ctx context.Context, _ none) (mcp.Object, error) {
	answer := kedge.RequestFrom(ctx).Params.Object("inputResponses").Object("user_name")
	if action := answer.Text("action"); action == mcp.ActionDecline || action == mcp.ActionCancel {
		return nil, kedge.ErrDeclined
	}
	if name := answer.Object("content").Text("name"); name != "" {
		return mcp.NewObject(mcp.ToolResult{Content: []mcp.Content{mcp.Text("Hello, " + name + "!")}})
	}
	return askName()
}

// askName returns the raw result that asks for the user's name, with no state.
func askName() (mcp.Object, error) {
	q, err := form("What is your name?", `{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}`)
	if err != nil {
		return nil, err
	}
	return mcp.InputRequired{Requests: map[string]mcp.InputRequest{"user_name": q}}.Result()
}
