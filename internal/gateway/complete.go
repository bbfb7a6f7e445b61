package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

func (t *table) complete(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	ref, key, find := req.Params.Object("ref"), "name", t.prompt
	switch ref.Text("type") {
	case mcp.PromptRef("").Type:
	case mcp.TemplateRef("").Type:
		key, find = "uri", t.resource
	default:
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "%s needs a ref to a prompt or a resource template", req.Method)
	}
	o, err := find(ctx, req, ref.Text(key))
	if err != nil {
		return nil, err
	}
	result, err := o.source.Handler.Handle(ctx, with(req, "ref", ref.With(key, jsonx.Quote(o.name)).JSON()))
	switch {
	case catalog.NotServed(err) && t.sole() == nil: // the capability was another source's
		return mcp.Object{{Name: "completion", Value: []byte(`{"values":[]}`)}}, nil
	case err != nil || key != "uri":
		return result, err
	}
	return o.source.withoutDenied(result, o.name, req.Params), nil
}

// withoutDenied takes from a completion the values that lead to a denied URI.
func (s *source) withoutDenied(result mcp.Object, template string, params mcp.Object) mcp.Object {
	completion, given := result.Object("completion"), params.Object("context").Object("arguments")
	variable := params.Object("argument").Text("name")
	values, _ := jsonx.Elements(completion.Get("values")) // anything else has none
	offered := len(values)
	values = slices.DeleteFunc(values, func(value json.RawMessage) bool {
		return s.deniesURI(fill(template, given.With(variable, value)))
	})
	if len(values) == offered {
		return result
	}
	return result.With("completion", completion.Without("total").With("values", jsonx.Array(values)).JSON())
}

// fill puts the values that are known into a URI template, for [Curation.deniesURI].
// A query is left out, and a slash in a value is taken for a step of the path.
func fill(template string, values mcp.Object) string {
	return templateVariable.ReplaceAllStringFunc(template, func(expression string) string {
		names, before, between := strings.Trim(expression, "{}"), "", ","
		switch operator := names[:min(1, len(names))]; operator {
		case "?", "&", "#", ";":
			return ""
		case "/", ".":
			before, between = operator, operator
		}
		var parts []string
		for name := range strings.SplitSeq(strings.TrimLeft(names, "+/."), ",") {
			name, _, _ = strings.Cut(strings.TrimSuffix(name, "*"), ":")
			parts = append(parts, cmp.Or(strings.ReplaceAll(values.Text(name), "%", "%25"), "{"+name+"}"))
		}
		return before + strings.Join(parts, between)
	})
}
