package client

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// parkTime is how long a call waits for the retry that answers its question.
	parkTime  = 10 * time.Minute
	maxParked = 10_000
	// questionKey names the one question of a parked call's result.
	questionKey = "question"
)

var errUnanswered = errors.New("the caller did not answer")

// parking holds the handshake-era calls whose question has gone back to the
// caller of Handle as input_required, by that result's state.
type parking struct {
	mu    sync.Mutex
	calls map[string]*parkedCall
}

type parkedCall struct {
	*call
	question *jsonrpc.Message
	expiry   *time.Timer
}

// park returns the result that asks m of c's caller, or else refuses m.
func (p *parking) park(c *call, m *jsonrpc.Message) (mcp.Object, bool) {
	state := rand.Text()
	result, err := mcp.InputRequired{Requests: map[string]mcp.InputRequest{questionKey: question(m)}, State: state}.Result()
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.calls) >= maxParked {
		err = mcp.Errorf(mcp.CodeInternal, "%d calls are waiting for answers, which is the limit; try again later", maxParked)
	}
	if err != nil {
		c.link.refuse(m, err)
		return nil, false
	}
	if p.calls == nil {
		p.calls = map[string]*parkedCall{}
	}
	c.parked.Store(true)
	p.calls[state] = &parkedCall{c, m, time.AfterFunc(parkTime, func() {
		if pc := p.claim(state, func(*call) bool { return true }); pc != nil {
			pc.giveUp()
		}
	})}
	return result, true
}

// claim takes out the call parked under state, if it fits.
func (p *parking) claim(state string, fits func(*call) bool) *parkedCall {
	p.mu.Lock()
	defer p.mu.Unlock()
	pc := p.calls[state]
	if pc == nil || !fits(pc.call) {
		return nil
	}
	delete(p.calls, state)
	pc.expiry.Stop()
	pc.parked.Store(false)
	return pc
}

// retriedBy takes out the call that req is the retry of, if there is one.
func (p *parking) retriedBy(req *mcp.Request) *parkedCall {
	state := req.Params.Text("requestState")
	if state == "" {
		return nil
	}
	return p.claim(state, func(c *call) bool {
		return c.req.Method == req.Method && c.req.Target() == req.Target() && c.req.Caller.Identity() == req.Caller.Identity()
	})
}

// abandon gives up the parked calls that fit.
func (p *parking) abandon(fits func(*call) bool) {
	p.mu.Lock()
	states := slices.Collect(maps.Keys(p.calls))
	p.mu.Unlock()
	for _, state := range states {
		if pc := p.claim(state, fits); pc != nil {
			pc.giveUp()
		}
	}
}

func (pc *parkedCall) giveUp() {
	pc.link.refuse(pc.question, errUnanswered)
	_, _ = pc.finish(nil, errUnanswered) // nobody is waiting
}

// resume gives the server the answer in req, and waits on.
func (pc *parkedCall) resume(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	answer := req.Params.Object("inputResponses").Object(questionKey)
	if answer == nil {
		if result, parked := pc.link.client.parked.park(pc.call, pc.question); parked {
			return result, nil
		}
	} else if err := pc.link.sendAnswer(ctx, &jsonrpc.Message{ID: pc.question.ID, Result: answer}, relayPatience); err != nil {
		// Not wrapped: the answer may not have arrived, but the call has run.
		return pc.finish(nil, errors.New("the answer did not reach the server: "+err.Error()))
	}
	return pc.wait(ctx, req)
}
