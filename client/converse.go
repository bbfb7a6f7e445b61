package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kedge-mcp/kedge/internal/pace"
	"github.com/kedge-mcp/kedge/mcp"
)

// maxRounds bounds how often one call comes back with questions.
const maxRounds = 32

// do runs a call to its end, answering questions from Options.
func (c *Client) do(ctx context.Context, method string, params mcp.Object) (mcp.Object, error) {
	return c.converse(ctx, method, params, false)
}

// doWithTasks is do with the tasks extension declared.
func (c *Client) doWithTasks(ctx context.Context, method string, params mcp.Object) (mcp.Object, error) {
	return c.converse(ctx, method, params, true)
}

func (c *Client) converse(ctx context.Context, method string, params mcp.Object, tasks bool) (mcp.Object, error) {
	for round := range maxRounds {
		req, p := c.userRequest(ctx, method, params), forUser
		if tasks {
			p = c.offerTasks(req)
		}
		result, err := c.request(ctx, req, p)
		if err == nil && !mcp.NeedsInput(result) {
			return result, nil
		}
		if err == nil {
			params, err = c.answerRound(ctx, params, result, round)
		}
		if err != nil {
			return nil, c.failure(ctx, method, err)
		}
	}
	return nil, &Error{Op: method, Err: fmt.Errorf("the server still has questions after %d rounds", maxRounds)}
}

// userRequest makes the request for a convenience method.
func (c *Client) userRequest(ctx context.Context, method string, params mcp.Object) *mcp.Request {
	req := &mcp.Request{Method: method, Params: params.Without("_meta"), Meta: params.Object("_meta"), LogLevel: c.opts.LogLevel}
	report := progressFrom(ctx)
	if report != nil && !mcp.IsNotification(method) {
		req.Meta = req.Meta.With(mcp.MetaProgressToken, []byte("0"))
	}
	if report == nil && c.opts.OnNotify == nil {
		return req
	}
	req.OnNotify = func(n mcp.Notification) error {
		var progress mcp.Progress
		if n.Method == mcp.NotifyProgress && report != nil && n.Params.Decode(&progress) == nil {
			report(progress)
		} else if c.opts.OnNotify != nil {
			c.opts.OnNotify(n)
		}
		return nil
	}
	return req
}

// answerRound returns the parameters of the retry that result asks for.
func (c *Client) answerRound(ctx context.Context, params, result mcp.Object, round int) (mcp.Object, error) {
	var in mcp.InputRequired
	if err := result.Decode(&in); err != nil {
		return nil, fmt.Errorf("the server's questions are not valid: %w", err)
	}
	switch {
	case len(in.Requests) > maxQuestions:
		return nil, fmt.Errorf("the server asks more than %d questions at once", maxQuestions)
	case len(in.Requests) == 0 && in.State == "":
		return nil, errors.New("the server wants input, but does not say what")
	case len(in.Requests) == 0: // it is putting us off
		return in.Answered(params, nil), pace.Sleep(ctx, pace.Backoff(round))
	}
	answers, err := c.answerAll(ctx, in.Requests)
	return in.Answered(params, answers), err
}

func (c *Client) answerAll(ctx context.Context, questions map[string]mcp.InputRequest) (mcp.Object, error) {
	for _, q := range questions { // first, so that nobody is asked in vain
		if err := c.opts.capabilities.Check(q); err != nil {
			return nil, err
		}
	}
	var answers mcp.Object
	for _, key := range slices.Sorted(maps.Keys(questions)) {
		answer, err := c.opts.answer(ctx, questions[key])
		if err != nil {
			return nil, fmt.Errorf("answer %s: %w", questions[key].Method, err)
		}
		answers = append(answers, mcp.Member{Name: key, Value: answer.JSON()})
	}
	return answers, nil
}
