package adapter

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// answerTime is how long the user has to answer.
	answerTime = 15 * time.Minute
	// answerTimeUnspent takes its place where no store can record that a state
	// was used, since it is then all that bounds a replay.
	answerTimeUnspent = 2 * time.Minute
	// clockSkew is how long the record of a used state outlives the state.
	clockSkew = 5 * time.Minute
	// maxSpent bounds the records of that kind that one replica leaves in the store.
	maxSpent = 1_000_000
)

// requestState is what a stateless-era client carries between rounds, sealed.
type requestState struct {
	Nonce   string `json:"n"`
	Expires int64  `json:"e"`
	Rounds  int    `json:"r"`
	// State is the Handler's own.
	State string `json:"s"`
}

// questionsIn decodes a result that needs input, and checks that the client may
// be asked for it.
func (c *Call) questionsIn(result mcp.Object, rounds int) (in mcp.InputRequired, err error) {
	if !mcp.MayAsk(c.req.Method) {
		return in, mcp.Errorf(mcp.CodeInternal, "the server asked for input during %s, which the protocol does not allow", c.req.Method)
	}
	if rounds > quota.MaxRounds {
		return in, mcp.Errorf(mcp.CodeInternal, "the request still had questions after %d rounds", quota.MaxRounds)
	}
	if err := result.Decode(&in); err != nil {
		return in, mcp.Errorf(mcp.CodeInternal, "the server's questions are not valid: %v", err)
	}
	for _, q := range in.Requests {
		if err := c.req.Client.Capabilities.Check(q); err != nil {
			return in, err
		}
	}
	return in, nil
}

// stateBindings tie a state to its caller and to the request that it continues.
func (c *Call) stateBindings() []string {
	arguments := c.req.Params.Get("arguments")
	if arguments == nil {
		arguments = []byte("{}")
	}
	return []string{"request state 1", c.req.Caller.Identity(), c.req.Method, c.req.Target(), string(jsonx.Canonical(arguments))}
}

func (c *Call) sealState(result mcp.Object, rounds int) (mcp.Object, error) {
	in, err := c.questionsIn(result, rounds)
	if err != nil || in.State == "" {
		return result, err
	}
	node, life := c.endpoint.node, answerTime
	if !node.HasStore() {
		life = answerTimeUnspent
	}
	data, err := jsonx.Marshal(requestState{Nonce: rand.Text(), Expires: time.Now().Add(life).Unix(), Rounds: rounds, State: in.State})
	if err != nil {
		return nil, err
	}
	token, err := node.Seal(data, c.stateBindings()...)
	return result.With("requestState", jsonx.Quote(token)), err
}

// openState gives the Handler its own state back, once, and returns how many
// rounds have gone before.
func (c *Call) openState() (int, error) {
	if c.req.Params.Get("requestState") == nil {
		return 0, nil
	}
	node, token, bindings := c.endpoint.node, c.req.Params.Text("requestState"), c.stateBindings()
	data, err := node.Open(c.ctx, token, bindings...)
	var state requestState
	if err != nil || data == nil || jsonx.Unmarshal(data, &state) != nil {
		if err == nil && c.req.Caller != nil {
			node.LogRefusal(c.req.Caller, "the request state is another caller's, or another request's", "method", c.req.Method)
		}
		return 0, cmp.Or(err, badState("was not issued for this caller and these arguments"))
	}
	left := time.Until(time.Unix(state.Expires, 0))
	if left <= 0 {
		return 0, badState("has expired")
	}
	if node.HasStore() {
		if err := c.spend(state.Nonce, left); err != nil {
			return 0, err
		}
	}
	if node.Shared() { // a store that has just been emptied has forgotten what was spent
		if data, err := node.Reopen(c.ctx, token, bindings...); data == nil {
			return 0, cmp.Or(err, badState("has expired"))
		}
	}
	c.req.Params = c.req.Params.With("requestState", jsonx.Quote(state.State))
	return state.Rounds, nil
}

// spend records the use of a state that has this long left, unless it was used before.
func (c *Call) spend(nonce string, left time.Duration) error {
	e := c.endpoint
	if err := e.spent.Check(c.req.Caller, 1); err != nil {
		return fmt.Errorf("%w, each of which is kept for %v; answer again later", err, answerTime+clockSkew)
	}
	if fresh, err := e.node.Swap(c.ctx, "spent/"+nonce, nil, []byte("1"), left+clockSkew); !fresh {
		return cmp.Or(err, badState("has been used already, and the request may have had its effect"))
	}
	e.spent.Charge(c.req.Caller, 1)
	return nil
}

func badState(problem string) error {
	return mcp.Errorf(mcp.CodeInvalidParams, "requestState %s; to start again, send the request without it", problem)
}
