package adapter

import (
	"context"
	"maps"
	"slices"

	"github.com/kedge-mcp/kedge/mcp"
)

// converse runs the request, puts the Handler's questions to the client, and
// runs it again with the answers, as a stateless-era client would.
func (c *Call) converse() (mcp.Object, error) {
	req := &c.req
	for round := 1; ; round++ {
		result, err := c.endpoint.handle(c.ctx, req)
		if err != nil || !mcp.NeedsInput(result) {
			return result, err
		}
		retry := c.req
		if retry.Params, err = c.askAll(result, round); err != nil {
			c.abandon(result)
			return nil, err
		}
		req = &retry
	}
}

// askAll returns the parameters that answer the questions in result.
func (c *Call) askAll(result mcp.Object, round int) (mcp.Object, error) {
	in, err := c.questionsIn(result, round)
	if err != nil {
		return nil, err
	}
	var answers mcp.Object
	for _, key := range slices.Sorted(maps.Keys(in.Requests)) {
		answer, err := c.ask(in.Requests[key])
		if err != nil {
			return nil, err
		}
		answers = append(answers, mcp.Member{Name: key, Value: answer.JSON()})
	}
	return in.Answered(c.req.Params, answers), nil
}

// abandon tells the Handler that the questions in result will get no answer,
// for it may be keeping a call open.
func (c *Call) abandon(result mcp.Object) {
	if state := result.Get("requestState"); state != nil {
		req := c.req
		req.Method, req.Params, req.Meta, req.OnNotify = mcp.NotifyAbandoned, mcp.Object{{Name: "requestState", Value: state}}, nil, nil
		_, _ = c.endpoint.handle(context.WithoutCancel(c.ctx), &req) // a notification has no one to fail to
	}
}
