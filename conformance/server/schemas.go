package main

import (
	"context"
	"encoding/json"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/mcp"
)

// addSchemaTools shows the two ways to describe arguments: by field tags, and
// by a JSON Schema of your own.
func addSchemaTools(s *kedge.Server) {
	kedge.AddTool(s, mcp.Tool{Name: "add", Description: "Add two whole numbers."},
		func(_ context.Context, in addends) (total, error) {
			return total{int64(in.A) + int64(in.B)}, nil
		})

	kedge.AddTool(s, mcp.Tool{Name: "test_custom_headers", Description: "Say which region a call was routed to."},
		func(_ context.Context, in route) (string, error) {
			return "Routed to " + in.Region + ".", nil
		})

	kedge.AddTool(s, mcp.Tool{
		Name:        "json_schema_2020_12_tool",
		Description: "Check that a contact can be reached in the way that they prefer.",
		InputSchema: json.RawMessage(contactSchema),
	}, func(_ context.Context, contact mcp.Object) (string, error) {
		return contact.Text("name") + " can be reached.", nil
	})
}

type addends struct {
	A int32 `json:"a" doc:"the first number"`
	B int32 `json:"b" doc:"the second number"`
}

// A total is a struct, so it is sent as structured content with a schema.
type total struct {
	Sum int64 `json:"sum"`
}

// A route travels in the header Mcp-Param-Region too, where a proxy can read it.
type route struct {
	Region string `json:"region" header:"Region" doc:"where the call should run"`
}

const contactSchema = `{
	"$schema": "https://json-schema.org/draft/2020-12/schema",
	"type": "object",
	"properties": {
		"name": {"type": "string"},
		"prefers": {"enum": ["post", "email"]},
		"email": {"type": "string"},
		"address": {"$ref": "#/$defs/address"}
	},
	"required": ["name", "prefers"],
	"additionalProperties": false,
	"allOf": [{"anyOf": [{"required": ["address"]}, {"required": ["email"]}]}],
	"if": {"properties": {"prefers": {"const": "post"}}},
	"then": {"required": ["address"]},
	"else": {"required": ["email"]},
	"$defs": {
		"address": {"$anchor": "address", "type": "array", "items": {"type": "string"}, "minItems": 1}
	}
}`
