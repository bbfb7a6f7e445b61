package toolsearch

import (
	"encoding/json"
	"reflect"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/schema"
	"github.com/kedge-mcp/kedge/mcp"
)

// The tools that stand in for a catalogue.
const (
	Find         = "find_tools"
	CallReadOnly = "call_read_only_tool"
	Call         = "call_tool"
)

func isOwn(name string) bool { return name == Find || name == CallReadOnly || name == Call }

type findArguments struct {
	Query string `json:"query" doc:"What you want to do, in a few words, or the exact name of a tool"`
	Limit int    `json:"limit" default:"5" min:"1" max:"25" doc:"The most tools to return"`
}

var (
	findInput = must(schema.ForInput(reflect.TypeFor[findArguments]()))
	// callInput takes the arguments as text too, by the repair that every schema makes.
	callInput = callSchema(`{"type":"object","properties":{},"additionalProperties":true,
		"description":"The tool's arguments, which must fit its inputSchema"}`)
	// callInputAsText is for Copilot Studio, which is not known to fill in an object
	// that declares no properties.
	callInputAsText = callSchema(`{"type":"string",
		"description":"The tool's arguments as a JSON object that fits its inputSchema, such as {\"id\": 7}. Write {} for none."}`)
)

func callSchema(arguments string) *schema.Schema {
	return must(schema.Compile([]byte(`{"type":"object","properties":{
		"name":{"type":"string","description":"The tool's name, exactly as ` + Find + ` gave it"},
		"arguments":` + arguments + `},"required":["name"],"additionalProperties":false}`)))
}

func ownTools(subject string, callInput json.RawMessage) (tools []json.RawMessage) {
	for _, tool := range []mcp.Tool{{
		Name:  Find,
		Title: "Find tools",
		Description: "Find the tools for a task. " + subject + " Use this first: it returns the best matches, " +
			"each with its inputSchema and, in callWith, the tool to run it with. If none fits, search again in other words.",
		InputSchema: findInput.JSON(),
		Annotations: mcp.ToolAnnotations{ReadOnly: true, OpenWorld: new(false)},
	}, {
		Name:        CallReadOnly,
		Title:       "Run a read-only tool",
		Description: "Look something up or fetch data by running a read-only tool that " + Find + " returned. It refuses any tool that may make changes.",
		InputSchema: callInput,
		Annotations: mcp.ToolAnnotations{ReadOnly: true},
	}, {
		Name:        Call,
		Title:       "Run a tool that may make changes",
		Description: "Create, change, send or delete something by running a tool that " + Find + " returned with callWith set to " + Call + ".",
		InputSchema: callInput,
		Annotations: mcp.ToolAnnotations{Destructive: new(true)},
	}} {
		tools = append(tools, must(jsonx.Marshal(tool)))
	}
	return tools
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
