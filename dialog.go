package kedge

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// ErrInputRequired is what [Ask] and its kin return while their question is
// open. Return it, wrapped or not: the function will run again with the answer.
var ErrInputRequired = errors.New("kedge: waiting for the client's answer")

const dialogVersion = 1

// A dialog is a request's questions so far. Between rounds it travels as the
// request's state, which the transport seals.
type dialog struct {
	Version int             `json:"v"`
	Turns   map[string]turn `json:"turns"`
	// Progress is how far earlier rounds got, since it must never go back.
	Progress *float64 `json:"progress,omitempty"`

	open    map[string]mcp.InputRequest
	refusal error // why a question could not be put
}

// A turn is one question, by its digest, and its answer once there is one.
type turn struct {
	Question string      `json:"q"`
	Answer   *mcp.Object `json:"a,omitempty"`
}

// recall restores the dialog, and adds the answers that came with this round.
// Only a question that was asked can be answered. The caller holds the lock.
func (c *call) recall() *dialog {
	if c.dialog != nil {
		return c.dialog
	}
	d := new(dialog)
	if state := c.req.Params.Text("requestState"); state == "" || jsonx.Unmarshal([]byte(state), d) != nil || d.Version != dialogVersion {
		d = &dialog{Version: dialogVersion, Turns: map[string]turn{}}
	}
	responses := c.req.Params.Object("inputResponses")
	for key, t := range d.Turns {
		if answer := responses.Object(key); t.Answer == nil && answer != nil {
			d.Turns[key] = turn{t.Question, &answer}
		}
	}
	if d.Progress != nil {
		c.progress, c.reported = *d.Progress, true
	}
	c.dialog = d
	return d
}

// Input is the raw form of [Ask], [Sample] and [Roots]. It returns the client's
// answer to q, or [ErrInputRequired] if there is none yet. An answer counts
// only for the very question that was put: if q changes, it is put again.
func Input(ctx context.Context, key string, q mcp.InputRequest) (mcp.Object, error) {
	c := callFrom(ctx)
	if c == nil {
		return nil, errNoCall
	}
	if c.req.Target() == "" {
		return nil, fmt.Errorf("kedge: only tools, resources and prompts can ask questions, and this is %s", c.req.Method)
	}
	sum := sha256.Sum256(q.Params.AppendJSON([]byte(q.Method)))
	digest := base64.RawURLEncoding.EncodeToString(sum[:16])

	c.mu.Lock()
	defer c.mu.Unlock()
	d := c.recall()
	if t := d.Turns[key]; t.Question == digest && t.Answer != nil {
		return *t.Answer, nil
	}
	if err := c.req.Client.Capabilities.Check(q); err != nil {
		d.refusal = err
		return nil, err
	}
	if d.open == nil {
		d.open = map[string]mcp.InputRequest{}
	}
	d.Turns[key], d.open[key] = turn{Question: digest}, q
	return nil, ErrInputRequired
}

// questions returns the result that puts the open questions, if the function
// ended with err because of them. Any error counts, since not everyone wraps.
func (c *call) questions(err error) (result mcp.Object, asking bool) {
	if err == nil {
		return nil, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	d := c.dialog
	if d == nil || len(d.open) == 0 || d.refusal != nil && errors.Is(err, d.refusal) {
		return nil, false
	}
	if c.reported {
		d.Progress = &c.progress
	}
	return must(mcp.InputRequired{Requests: d.open, State: string(must(jsonx.Marshal(d)))}.Result()), true
}

// refusal returns why a question could not be put, or nil.
func (c *call) refusal() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dialog == nil {
		return nil
	}
	return c.dialog.refusal
}
