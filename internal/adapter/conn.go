package adapter

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// maxWorkers bounds the messages that one connection has in hand.
	maxWorkers = 1000
	// workerWait is how long a connection stops reading when all are busy. It
	// must read on in the end, since they may be waiting for what comes next.
	workerWait = time.Second
)

// A Conn serves a client whose messages share one channel, as on stdio. It
// remembers the session for the client, and opens the session's Stream. Its
// methods are for one goroutine at a time.
type Conn struct {
	endpoint *Endpoint
	scope    string
	peer     *Peer // replaced, never changed, since calls keep it

	ctx    context.Context
	cancel context.CancelCauseFunc
	// hearing ends when the client has no more to say.
	hearing context.Context
	hangUp  context.CancelFunc

	// Workers outlive their jobs, because growing a fresh goroutine's stack
	// costs as much as a small call.
	jobs      chan func()
	workers   int
	running   sync.WaitGroup
	streaming bool
	stream    *Stream // the last that opened
}

// Connect returns a Conn that answers through p.Out. Its calls are cancelled when ctx ends.
func (e *Endpoint) Connect(ctx context.Context, p Peer) *Conn {
	c := &Conn{endpoint: e, scope: rand.Text(), jobs: make(chan func())}
	p.conn, c.peer = c, &p
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	c.hearing, c.hangUp = context.WithCancel(c.ctx)
	return c
}

// SetCaller makes caller the sender of the frames that follow, for a transport
// on which each brings its own credentials. Its identity must be the same.
func (c *Conn) SetCaller(caller *mcp.Caller) {
	p := *c.peer
	p.Caller, c.peer = caller, &p
}

// Receive serves one frame, which it keeps. It seldom blocks.
func (c *Conn) Receive(data []byte) {
	p := c.peer
	if jsonrpc.IsBatch(data) {
		if !c.dispatch(func() { c.batch(data, p) }) {
			c.Refuse(nil, ErrBusy)
		}
		return
	}
	msg, problem := jsonrpc.Parse(data)
	if problem != nil {
		respond(p, Unreadable(msg, problem))
		return
	}
	if msg.Method == revision.MethodInitialize {
		c.initialize(msg)
		return
	}
	call, err := c.endpoint.Accept(c.ctx, msg, p)
	if err != nil {
		respond(p, Response(msg, nil, err))
		return
	}
	if call.Ordered() {
		call.respond()
	} else if !c.dispatch(call.respond) && msg.IsRequest() {
		call.finish()
		c.Refuse(msg.ID, ErrBusy)
	}
	if call.Session != nil && c.needsStream() && msg.Method != revision.MethodPing {
		c.openStream()
	}
}

// Refuse answers a message that could not be received. Its id may be nil.
func (c *Conn) Refuse(id []byte, err error) { respond(c.peer, jsonrpc.Response(id, nil, err)) }

// Close waits until ctx ends for the calls under way, cancels the rest, and ends the session.
func (c *Conn) Close(ctx context.Context) {
	c.hangUp()
	close(c.jobs)
	finished := make(chan struct{})
	go func() {
		c.running.Wait()
		close(finished)
	}()
	select {
	case <-finished:
	case <-ctx.Done():
		const lastChance = time.Second // a Handler that ignores its context is left behind
		c.cancel(errShutdown)
		select {
		case <-finished:
		case <-time.After(lastChance):
		}
	}
	c.cancel(nil)
	c.endSession()
}

func (c *Conn) initialize(msg *jsonrpc.Message) {
	p := &Peer{Caller: c.peer.Caller, Local: c.peer.Local, Out: c.peer.Out, conn: c}
	call, err := c.endpoint.Accept(c.ctx, msg, p)
	if err != nil {
		respond(p, Response(msg, nil, err))
		return
	}
	if call.respond(); p.Token != "" {
		c.endSession()
		c.peer, c.streaming = p, false
	}
}

func (c *Conn) endSession() {
	if c.peer.Token == "" {
		return
	}
	ctx := context.WithoutCancel(c.ctx)
	if s, err := c.endpoint.Session(ctx, c.peer); err == nil {
		_ = s.End(ctx) // otherwise it lapses
	}
}

// needsStream also holds once the stream has ended under earlier credentials,
// which lapsed or did not cover a new subscription.
func (c *Conn) needsStream() bool {
	return !c.streaming || c.stream != nil && c.stream.peer.Caller != c.peer.Caller && c.stream.ctx.Err() != nil
}

// openStream waits for the client's first word after initialize, before which
// the server must stay quiet.
func (c *Conn) openStream() {
	c.streaming = true
	s, err := c.endpoint.OpenStream(c.ctx, c.peer, false)
	if err != nil {
		if c.hearing.Err() == nil && !errors.Is(err, context.Canceled) {
			c.endpoint.node.Log.Warn("changes will not be announced on this connection", "error", err)
		}
		return
	}
	c.stream = s
	c.running.Go(s.Wait)
}

func (c *Conn) batch(data []byte, p *Peer) {
	responses, err := c.endpoint.Batch(c.ctx, data, p)
	if err != nil {
		respond(p, jsonrpc.Response(nil, nil, err))
	} else if len(responses) > 0 {
		_ = p.Out.Send(responses)
	}
}

// dispatch gives job to a worker, and reports whether there was one.
func (c *Conn) dispatch(job func()) bool {
	select {
	case c.jobs <- job:
		return true
	default:
	}
	if c.workers < maxWorkers {
		c.workers++
		c.running.Go(func() {
			for ok := true; ok; job, ok = <-c.jobs {
				job()
			}
		})
		return true
	}
	select {
	case c.jobs <- job:
		return true
	case <-time.After(workerWait):
		return false
	}
}

func (c *Call) respond() {
	result, err := c.Run()
	respond(c.peer, Response(c.msg, result, err))
}

// respond ignores a failure to send, which the transport sees for itself.
func respond(p *Peer, response *jsonrpc.Message) {
	if response != nil {
		_ = p.Out.Send(response)
	}
}
