package main

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/mcp"
)

// addFormTools shows how to ask the user. The same functions serve both eras.
func addFormTools(s *kedge.Server) {
	kedge.AddTool(s, mcp.Tool{Name: "test_elicitation", Description: "Ask the user for an account."}, askAccount)
	kedge.AddTool(s, mcp.Tool{Name: "test_elicitation_sep1034_defaults", Description: "Show a form with defaults."}, askProfile)
	kedge.AddTool(s, mcp.Tool{Name: "test_elicitation_sep1330_enums", Description: "Show a form with every kind of choice."}, askChoices)
}

type question struct {
	Message string `json:"message" doc:"what to ask the user"`
}

type account struct {
	Username string `json:"username" doc:"your name on this server"`
	Email    string `json:"email" doc:"where to write to you"`
}

func askAccount(ctx context.Context, q question) (string, error) {
	a, err := kedge.Ask[account](ctx, "account", q.Message)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("User response: %s <%s>", a.Username, a.Email), nil
}

type profile struct {
	Name     string  `json:"name" default:"John Doe"`
	Age      int     `json:"age" default:"30"`
	Score    float64 `json:"score" default:"95.5"`
	Status   string  `json:"status" enum:"active,inactive,pending" default:"active"`
	Verified bool    `json:"verified" default:"true"`
}

func askProfile(ctx context.Context, _ none) (profile, error) {
	return kedge.Ask[profile](ctx, "profile", "Is this right?")
}

// askChoices brings its own schema, since field tags give choices no titles.
func askChoices(ctx context.Context, _ none) (string, error) {
	q, err := form("Pick from each list.", choicesSchema)
	if err != nil {
		return "", err
	}
	answer, err := kedge.Input(ctx, "choices", q)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("Elicitation completed: action=%s, content=%s", answer.Text("action"), answer.Get("content")), nil
}

// form returns the raw question that has the user fill in a schema.
func form(message, schema string) (mcp.InputRequest, error) {
	params, err := mcp.NewObject(mcp.ElicitParams{Message: message, Schema: json.RawMessage(schema)})
	return mcp.InputRequest{Method: mcp.MethodElicit, Params: params}, err
}

const choicesSchema = `{
	"type": "object",
	"properties": {
		"untitledSingle": {"type": "string", "enum": ["option1", "option2"]},
		"titledSingle": {"type": "string", "oneOf": [{"const": "value1", "title": "One"}, {"const": "value2", "title": "Two"}]},
		"legacyEnum": {"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
		"untitledMulti": {"type": "array", "items": {"type": "string", "enum": ["option1", "option2"]}},
		"titledMulti": {"type": "array", "items": {"anyOf": [{"const": "value1", "title": "One"}, {"const": "value2", "title": "Two"}]}}
	}
}`
