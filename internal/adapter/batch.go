package adapter

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

// Response returns what to send for msg, given how it went. That is nil for a
// cancelled request, and for a message that never gets a response.
func Response(msg *jsonrpc.Message, result mcp.Object, err error) *jsonrpc.Message {
	if !msg.IsRequest() || errors.Is(err, ErrCancelled) {
		return nil
	}
	return jsonrpc.Response(msg.ID, result, err)
}

// Unreadable returns what to send for a message that did not parse. That is nil
// if it shows itself to be a notification or a response.
func Unreadable(msg *jsonrpc.Message, problem *mcp.Error) *jsonrpc.Message {
	if problem.Code != mcp.CodeParse && (mcp.IsNotification(msg.Method) || msg.Method == "" && (msg.Result != nil || msg.Error != nil)) {
		return nil
	}
	return jsonrpc.Response(msg.ID, nil, problem)
}

// Batch serves a batch. Each member passes the same checks as a message on its own.
func (e *Endpoint) Batch(ctx context.Context, data []byte, p *Peer) (jsonrpc.Batch, error) {
	members, problem := jsonrpc.SplitBatch(data)
	if problem != nil {
		return nil, Malformed{problem}
	}
	if err := e.allowBatch(ctx, p); err != nil {
		return nil, err
	}
	responses := make(jsonrpc.Batch, len(members))
	var running sync.WaitGroup
	for i, member := range members {
		msg, problem := jsonrpc.Parse(member)
		if problem == nil && (msg.Method == revision.MethodInitialize || msg.Meta.Get(revision.MetaVersion) != nil) {
			problem = mcp.Errorf(mcp.CodeInvalidRequest, "a batch holds only messages of its session")
		}
		if problem != nil {
			responses[i] = Unreadable(msg, problem)
			continue
		}
		call, err := e.Accept(ctx, msg, p)
		if err != nil {
			responses[i] = Response(msg, nil, err)
			continue
		}
		run := func() {
			result, err := call.Run()
			responses[i] = Response(msg, result, err)
		}
		if call.Ordered() {
			run()
		} else {
			running.Go(run)
		}
	}
	running.Wait()
	return slices.DeleteFunc(responses, func(m *jsonrpc.Message) bool { return m == nil }), nil
}

func (e *Endpoint) allowBatch(ctx context.Context, p *Peer) error {
	if p.Token != "" {
		s, err := e.Session(ctx, p)
		if err != nil || revision.Revision(s.Client.Revision).HasBatches() {
			return err
		}
	}
	return malformed(mcp.CodeInvalidRequest, "this revision has no batches; send each message on its own")
}
