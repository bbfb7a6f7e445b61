package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/kedge-mcp/kedge/client/internal/transport"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/pace"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

// maxQuestions bounds the server's requests that are being answered at once,
// and the questions in one round.
const maxQuestions = 1024

// An answer that does not get through is sent again for about as long as a
// server waits for it, or briefly if the failure can be reported to a caller.
const answerPatience, relayPatience = 15 * time.Minute, 30 * time.Second

var (
	errWithdrawn = errors.New("the server withdrew the question")
	errCallOver  = errors.New("the call that this question belongs to is over")
	errAmbiguous = errors.New("calls from several sessions are open, and this request does not say which it belongs to")

	errTooManyQuestions = mcp.Errorf(mcp.CodeInternal, "%d questions are open, which is the limit; ask again once one is answered", maxQuestions)
)

// routeQuestion deals with a request from a handshake-era server.
func (l *link) routeQuestion(m *jsonrpc.Message, related *call) {
	if l.revision().Stateless() {
		return // this era has no responses from clients
	}
	if m.Method == revision.MethodPing {
		l.respond(l.life, m, func(context.Context) (mcp.Object, error) { return mcp.Object{}, nil })
		return
	}
	opts, q := &l.client.opts, question(m)
	suspects, certain := []*call{related}, true
	if related == nil {
		suspects, certain = l.suspects()
	}
	if err := l.checkDeclared(q); err != nil {
		l.refuse(m, err)
		return
	}
	if !certain {
		l.refuse(m, errAmbiguous)
		return
	}
	if c := l.carrier(suspects, q); c != nil {
		c.deliver(m)
		return
	}
	ctx := l.life
	if len(suspects) == 1 && suspects[0].purpose == forUser && mcp.MayAsk(suspects[0].req.Method) {
		ctx = suspects[0].ctx
	}
	l.respond(ctx, m, func(ctx context.Context) (mcp.Object, error) {
		answer, err := opts.answer(ctx, q)
		if content := answer.Get("content"); len(content) > 0 && content[0] == '[' && !l.revision().HasRichQuestions() {
			return nil, fmt.Errorf("in revision %s a sampled message has exactly one block of content", l.revision())
		}
		return answer, err
	})
}

// question returns a server's request in the form that the stateless era has.
func question(m *jsonrpc.Message) mcp.InputRequest {
	q := mcp.InputRequest{Method: m.Method, Params: m.Params.Without("elicitationId")}
	// Progress on a question could not find its way back.
	if meta := m.Meta.Without(mcp.MetaProgressToken); len(meta) > 0 {
		q.Params = q.Params.With("_meta", meta.JSON())
	}
	return q
}

// checkDeclared gives the handshake era's errors for what was never offered.
func (l *link) checkDeclared(q mcp.InputRequest) error {
	declared := &l.client.opts.capabilities
	if !l.revision().HasRichQuestions() {
		q.Params = q.Params.Without("includeContext") // it needed no capability then
	}
	err := declared.Check(q)
	switch {
	case err == nil:
		return nil
	case q.Method == mcp.MethodElicit && declared.Elicitation != nil, q.Method == mcp.MethodSample && declared.Sampling != nil:
		return mcp.Errorf(mcp.CodeInvalidParams, "%v", err)
	}
	return mcp.MethodNotFound(q.Method)
}

// carrier returns the relayed call whose caller should be asked q, if any. One
// that is parked would keep the question waiting, so it comes last.
func (l *link) carrier(suspects []*call, q mcp.InputRequest) *call {
	var last *call
	for _, c := range suspects {
		if c.purpose != forRelay || c.inbox == nil || !mcp.MayAsk(c.req.Method) || c.req.Client.Capabilities.Check(q) != nil {
			continue
		}
		if last = c; !c.parked.Load() {
			break
		}
	}
	return last
}

func (l *link) refuse(m *jsonrpc.Message, reason error) {
	l.respond(l.life, m, func(context.Context) (mcp.Object, error) { return nil, reason })
}

// respond answers a server's request on a goroutine of its own, unless the
// server withdraws it first.
func (l *link) respond(ctx context.Context, m *jsonrpc.Message, answer func(context.Context) (mcp.Object, error)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := string(m.ID)
	switch open := len(l.questions); {
	case open >= 2*maxQuestions || l.questions[id] != nil: // a refusal too is open until the server takes it
		l.client.opts.Logger.Warn("ignored a request from the server, which has too many open or repeats an id", "method", m.Method)
		return
	case open >= maxQuestions:
		answer = func(context.Context) (mcp.Object, error) { return nil, errTooManyQuestions }
	}
	ctx, cancel := context.WithCancelCause(ctx)
	l.questions[id] = cancel
	go func() {
		defer context.AfterFunc(l.life, func() { cancel(context.Cause(l.life)) })()
		defer l.withdraw(m.ID)
		result, err := answer(ctx)
		if errors.Is(context.Cause(ctx), errWithdrawn) {
			return
		}
		if err := l.sendAnswer(l.life, jsonrpc.Response(m.ID, result, err), answerPatience); err != nil && l.life.Err() == nil {
			l.client.opts.Logger.Warn("could not answer the server", "method", m.Method, "error", err)
		}
	}()
}

// sendAnswer sends a response, and again while it may not have arrived, since
// the call behind it would wait in vain. A server drops a second copy.
func (l *link) sendAnswer(ctx context.Context, m *jsonrpc.Message, patience time.Duration) error {
	for failures, began := 0, time.Now(); ; failures++ {
		err := l.send(ctx, m)
		if err == nil || !transport.Transient(err) || l.life.Err() != nil || time.Since(began) > patience ||
			pace.Sleep(ctx, pace.Backoff(failures)) != nil {
			return err
		}
	}
}

func (l *link) withdraw(id json.RawMessage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if cancel := l.questions[string(id)]; cancel != nil {
		cancel(errWithdrawn)
		delete(l.questions, string(id))
	}
}
