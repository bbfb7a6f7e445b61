package gateway

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// present returns a tool as its rule has clients see it.
func present(name string, tool mcp.Object, rule ToolRule) (mcp.Object, error) {
	tool = tool.With("name", jsonx.Quote(name))
	if rule.Title != "" {
		tool = tool.With("title", jsonx.Quote(rule.Title))
	}
	if rule.Description != "" {
		tool = tool.With("description", jsonx.Quote(rule.Description))
	}
	if len(rule.Examples) > 0 {
		examples, _ := jsonx.Marshal(rule.Examples) // strings always encode
		tool = tool.With("_meta", tool.Object("_meta").With(catalog.MetaExamples, examples).JSON())
	}
	if len(rule.Fixed)+len(rule.Parameters) == 0 {
		return tool, nil
	}
	input := tool.Object("inputSchema")
	if err := checkFixed(input, rule.Fixed); err != nil {
		return nil, err
	}
	properties := input.Object("properties")
	for _, parameter := range slices.Sorted(maps.Keys(rule.Parameters)) {
		if properties.Get(parameter) != nil {
			properties = properties.With(parameter, properties.Object(parameter).With("description", jsonx.Quote(rule.Parameters[parameter])).JSON())
		}
	}
	return tool.With("inputSchema", hide(input.With("properties", properties.JSON()), rule.Fixed).JSON()), nil
}

// checkFixed refuses a tool that has lost a fixed parameter, since it would run
// without the limit that the value was meant to set.
func checkFixed(input, fixed mcp.Object) error {
	for _, m := range fixed {
		if input.Object("properties").Get(m.Name) == nil {
			return fmt.Errorf("the configuration fixes its parameter %q, which is not among its properties", m.Name)
		}
	}
	return nil
}

// hide takes the fixed parameters out of an input schema.
func hide(input, fixed mcp.Object) mcp.Object {
	for _, m := range fixed {
		input = input.With("properties", input.Object("properties").Without(m.Name).JSON())
		if names := required(input); slices.Contains(names, m.Name) {
			rest, _ := jsonx.Marshal(slices.DeleteFunc(names, func(name string) bool { return name == m.Name })) // strings always encode
			input = input.With("required", rest)
		}
	}
	return input
}

func required(input mcp.Object) (names []string) {
	_ = jsonx.Unmarshal(input.Get("required"), &names) // anything else requires nothing
	return names
}
