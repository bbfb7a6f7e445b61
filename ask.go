package kedge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"sync"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/schema"
	"github.com/kedge-mcp/kedge/mcp"
)

// ErrDeclined means that the user refused or dismissed a question.
var ErrDeclined = errors.New("the user declined")

// Ask has the user fill in a form, made from the flat struct T and its field
// tags, and returns it. Use struct{} to ask only for consent. Key names the
// question within the function.
//
// It works by replay. The first time, it notes the question and returns
// [ErrInputRequired], which the function must return. Once the user has
// answered, the function runs again from its start and Ask returns the answer.
// So ask first and act afterwards. Questions noted in one run are put together.
//
// If the client cannot ask its user, the error is an [*mcp.Error] with
// [mcp.CodeMissingCapability], and the function may go on without the answer.
func Ask[T any](ctx context.Context, key, message string) (T, error) {
	var form T
	s, err := formSchema(reflect.TypeFor[T]())
	if err != nil {
		return form, fmt.Errorf("kedge: question %q: %w", key, err)
	}
	content, err := elicit(ctx, key, mcp.ElicitParams{Mode: "form", Message: message}, s.JSON())
	if err != nil {
		return form, err
	}
	if form, err = (input[T]{s}).decode(content.JSON(), true); err != nil {
		return form, fmt.Errorf("the answer to %q does not fit the form: %w", message, err)
	}
	return form, nil
}

// AskURL sends the user to a web page, for what must not pass through the
// client, such as a password or a payment. It works like [Ask]. Nil means that
// the user agreed to go there; whether they finished is for the page to record.
func AskURL(ctx context.Context, key, message, pageURL string) error {
	if u, err := url.Parse(pageURL); err != nil || u.Host == "" {
		return fmt.Errorf("kedge: question %q: the page needs an absolute URL", key)
	}
	_, err := elicit(ctx, key, mcp.ElicitParams{Mode: "url", Message: message, URL: pageURL}, nil)
	return err
}

// Sample has the client's model write the next message. It works like [Ask].
// A message with no role is the user's.
func Sample(ctx context.Context, key string, params mcp.SampleParams) (*mcp.SampleResult, error) {
	params.Messages = slices.Clone(params.Messages)
	for i, m := range params.Messages {
		params.Messages[i].Role = cmp.Or(m.Role, mcp.RoleUser)
	}
	result := new(mcp.SampleResult)
	if err := inquire(ctx, key, mcp.MethodSample, params, result); err != nil {
		return nil, err
	}
	return result, nil
}

// Roots returns the folders that the client offers to work in. It works like [Ask].
func Roots(ctx context.Context, key string) ([]mcp.Root, error) {
	var result mcp.RootsResult
	err := inquire(ctx, key, mcp.MethodListRoots, struct{}{}, &result)
	return result.Roots, err
}

func elicit(ctx context.Context, key string, params mcp.ElicitParams, form []byte) (mcp.Object, error) {
	question := must(mcp.NewObject(params))
	if form != nil {
		question = question.With("requestedSchema", form) // as a field of params, it would be parsed again
	}
	var result mcp.ElicitResult
	if err := inquire(ctx, key, mcp.MethodElicit, question, &result); err != nil {
		return nil, err
	}
	switch result.Action {
	case mcp.ActionAccept:
		return result.Content, nil
	case mcp.ActionDecline, mcp.ActionCancel:
		return nil, fmt.Errorf("%w (%s): %s", ErrDeclined, result.Action, params.Message)
	}
	return nil, fmt.Errorf("the client's answer to %q has the action %.50q, not accept, decline or cancel", key, result.Action)
}

func inquire[Params, Result any](ctx context.Context, key, method string, params Params, result *Result) error {
	object, err := mcp.NewObject(params)
	if err != nil {
		return err
	}
	answer, err := Input(ctx, key, mcp.InputRequest{Method: method, Params: object})
	if err != nil {
		return err
	}
	if err := jsonx.Unmarshal(answer.JSON(), result); err != nil {
		return fmt.Errorf("the client's answer to %q is not valid: %w", key, err)
	}
	return nil
}

var formSchemas sync.Map // reflect.Type to *schema.Schema

func formSchema(t reflect.Type) (*schema.Schema, error) {
	if s, ok := formSchemas.Load(t); ok {
		return s.(*schema.Schema), nil
	}
	s, err := schema.ForForm(t)
	if err == nil {
		formSchemas.Store(t, s)
	}
	return s, err
}
