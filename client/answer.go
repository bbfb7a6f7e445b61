package client

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/kedge-mcp/kedge/mcp"
)

// answer puts q to the function that the user gave for it.
func (o *Options) answer(ctx context.Context, q mcp.InputRequest) (mcp.Object, error) {
	switch byURL := q.Params.Text("mode") == "url"; {
	case q.Method == mcp.MethodElicit && byURL && o.ElicitURL != nil:
		return ask(ctx, q, withDefaults(o.ElicitURL))
	case q.Method == mcp.MethodElicit && !byURL && o.Elicit != nil:
		return ask(ctx, q, withDefaults(o.Elicit))
	case q.Method == mcp.MethodSample && o.Sample != nil:
		return ask(ctx, q, o.Sample)
	case q.Method == mcp.MethodListRoots && o.Roots != nil:
		return ask(ctx, q, func(ctx context.Context, _ struct{}) (mcp.RootsResult, error) {
			roots, err := o.Roots(ctx)
			return mcp.RootsResult{Roots: roots}, err
		})
	}
	return nil, fmt.Errorf("nobody here can answer %.100q", q.Method)
}

func ask[Params, Result any](ctx context.Context, q mcp.InputRequest, f func(context.Context, Params) (Result, error)) (mcp.Object, error) {
	var params Params
	if err := q.Params.Decode(&params); err != nil {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "the parameters of %s are not valid: %.300v", q.Method, err)
	}
	result, err := f(ctx, params)
	if err != nil {
		return nil, err
	}
	return mcp.NewObject(result)
}

type elicitFunc = func(context.Context, mcp.ElicitParams) (mcp.ElicitResult, error)

// withDefaults completes an accepted form, and withholds one that was not.
func withDefaults(elicit elicitFunc) elicitFunc {
	return func(ctx context.Context, params mcp.ElicitParams) (mcp.ElicitResult, error) {
		result, err := elicit(ctx, params)
		if result.Action != mcp.ActionAccept || params.Mode == "url" {
			return mcp.ElicitResult{Action: result.Action}, err
		}
		result.Content = completed(result.Content, params.Schema)
		return result, err
	}
}

// completed returns form with the defaults of the fields that it leaves out. It
// is never nil, since an accepted form must have content.
func completed(form mcp.Object, schema json.RawMessage) mcp.Object {
	whole, filled := make(mcp.Object, 0, len(form)), map[string]bool{}
	for _, field := range form {
		if field.Value != nil && string(field.Value) != "null" {
			whole, filled[field.Name] = append(whole, field), true
		}
	}
	described, _ := mcp.ParseObject(schema)
	for _, field := range described.Object("properties") {
		property, _ := mcp.ParseObject(field.Value)
		if value := property.Get("default"); value != nil && !filled[field.Name] {
			whole = append(whole, mcp.Member{Name: field.Name, Value: value})
		}
	}
	return whole
}
