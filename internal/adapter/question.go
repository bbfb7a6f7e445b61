package adapter

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/session"
	"github.com/kedge-mcp/kedge/mcp"
)

var errUnanswered = errors.New("the request needs an answer from the client")

// questions are the requests that handshake-era clients have yet to answer.
type questions struct {
	waiting sync.Map // questionKey to chan answer
	topic   *cluster.Topic[answer]
}

type questionKey struct {
	Session string `json:"session"`
	ID      string `json:"id"`
}

type answer struct {
	questionKey
	Result mcp.Object `json:"result,omitempty"`
	Error  *mcp.Error `json:"error,omitempty"`
}

func (qs *questions) join(node *cluster.Node) {
	qs.topic = node.NewTopic("answer", func(a answer) int {
		waiter, ok := qs.waiting.LoadAndDelete(a.questionKey)
		if !ok {
			return 0
		}
		waiter.(chan answer) <- a
		return 1
	})
}

// answer hands a client's response to the replica that asked. A stray one is
// dropped. If it may not have arrived, the error has the client send it again.
func (qs *questions) answer(ctx context.Context, s *session.Session, response *jsonrpc.Message) (err error) {
	id, ours := jsonx.Unquote(response.ID)
	if !ours {
		return nil
	}
	const attempts = 3 // the replica that asked may be reconnecting to the store
	for range attempts {
		if _, err = qs.topic.Find(ctx, answer{questionKey{s.ID(), id}, response.Result, response.Error}); !errors.Is(err, cluster.ErrUnsure) {
			break
		}
	}
	return err
}

// ask puts one question to the client, on the stream of the request that has it.
func (c *Call) ask(q mcp.InputRequest) (mcp.Object, error) {
	e := c.endpoint
	switch {
	case c.peer.Out == nil:
		return nil, fmt.Errorf("%w, which must accept text/event-stream to be asked", errUnanswered)
	case !e.node.HasStore():
		return nil, fmt.Errorf("%w, and a server without a store can ask only stateless-era clients", errUnanswered)
	}
	params, err := renderQuestion(&c.req.Client, q)
	if err != nil {
		return nil, fmt.Errorf("%w, but %w", errUnanswered, err)
	}

	key, answered := questionKey{c.Session.ID(), rand.Text()}, make(chan answer, 1)
	e.asked.waiting.Store(key, answered)
	defer e.asked.waiting.Delete(key)
	if err := c.peer.Out.Send(&jsonrpc.Message{ID: jsonx.Quote(key.ID), Method: q.Method, Params: params}); err != nil {
		return nil, fmt.Errorf("%w, which cannot be reached: %w", errUnanswered, err)
	}

	var gone <-chan struct{}
	if c.peer.conn != nil {
		gone = c.peer.conn.hearing.Done()
	}
	select {
	case a := <-answered:
		return a.outcome(q)
	case <-gone:
		err = fmt.Errorf("%w, which has gone", errUnanswered)
	case <-time.After(answerTime):
		err = fmt.Errorf("%w, and none came within %v", errUnanswered, answerTime)
	case <-c.ctx.Done():
		err = context.Cause(c.ctx)
	}
	if len(answered) > 0 { // the client's last words
		return (<-answered).outcome(q)
	}
	withdrawn := mcp.Object{{Name: "requestId", Value: jsonx.Quote(key.ID)}}
	_ = c.peer.Out.Send(&jsonrpc.Message{Method: mcp.NotifyCancelled, Params: withdrawn}) // a courtesy, to close the dialog
	return nil, err
}

func (a answer) outcome(q mcp.InputRequest) (mcp.Object, error) {
	if a.Error != nil {
		return nil, fmt.Errorf("%w, which refused %s: %.500s", errUnanswered, q.Method, a.Error.Message)
	}
	return a.Result, nil
}
