package upstream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/pace"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// checkEvery is how often the two ends of a forwarded call hear from each
	// other. After leaseTime of silence, each gives up.
	checkEvery = 2 * time.Second
	// maxBacklog bounds the frames that wait for the sender of one request.
	// Past it, the call fails.
	maxBacklog = 4096
)

var (
	errOwnerLost = errors.New("the replica that runs the upstream server was lost, and the request may have had its effect")
	errBacklog   = mcp.Errorf(mcp.CodeInternal, "the caller fell more than %d notifications behind the upstream server, and the request may have had its effect", maxBacklog)
)

// A post carries the frames of all the upstreams on one replica.
type post struct {
	node     *cluster.Node
	channel  *cluster.Channel[frame]
	groups   sync.Map // by the upstream's id
	lastCall atomic.Uint64
	sent     sync.Map // call number to *queue[frame]
	serving  sync.Map // callID to *servedCall
}

type callID struct {
	replica string
	number  uint64
}

type servedCall struct {
	cancel  context.CancelFunc
	silence *time.Timer
}

func newPost(node *cluster.Node) *post {
	p := &post{node: node}
	p.channel = node.NewChannel("upstream", p.receive)
	node.OnResync(func() {
		for _, g := range p.groups.Range {
			for _, method := range allLists.Lists() {
				g.(*group).watchers.tellEach(mcp.Notification{Method: method}, func(k key) bool { return k.Owner.lasting() })
			}
		}
	})
	return p
}

func (p *post) send(replica string, f frame) error {
	f.Version = formatVersion
	return p.channel.Send(context.Background(), replica, f)
}

// reply is send for whoever must not block. The other end makes up for a loss.
func (p *post) reply(to callID, kind frameKind) {
	p.node.Go(func(context.Context) { _ = p.send(to.replica, frame{Kind: kind, Call: to.number}) })
}

func (p *post) receive(from string, f frame) {
	if f.Version != formatVersion {
		return
	}
	id := callID{from, f.Call}
	served, serving := p.serving.Load(id)
	g, known := p.groups.Load(f.Upstream)
	switch {
	case f.Kind == frameRequest && known && f.Request != nil:
		g.(*group).accept(id, f.Key, f.Request.unpack())
	case f.Kind == frameRequest:
		p.reply(id, frameMoved)
	case f.Kind == frameCheck && serving:
		served.(*servedCall).silence.Reset(leaseTime)
		p.reply(id, frameRunning)
	case f.Kind == frameCheck:
		p.reply(id, frameUnknown)
	case f.Kind == frameCancel:
		if serving {
			served.(*servedCall).cancel()
		}
	case f.Kind == frameAnnounce:
		if known && f.Notification != nil {
			g.(*group).watchers.tell(f.Key, mcp.Notification(*f.Notification))
		}
	default:
		if b, ok := p.sent.Load(f.Call); ok {
			b.(*queue[frame]).put(f)
		}
	}
}

// forward has replica run req on k's child.
func (g *group) forward(ctx context.Context, replica string, k key, req *mcp.Request) (mcp.Object, error) {
	p := g.post
	to, b := callID{replica, p.lastCall.Add(1)}, newQueue[frame](maxBacklog)
	p.sent.Store(to.number, b)
	defer p.sent.Delete(to.number)
	err := p.send(replica, frame{Kind: frameRequest, Call: to.number, Upstream: g.id, Key: k, Request: pack(req)})
	if err != nil || mcp.IsNotification(req.Method) {
		return nil, err
	}
	outcome, err := p.await(ctx, to, b, req)
	switch {
	case err != nil:
		p.reply(to, frameCancel)
		return nil, err
	case outcome.Kind == frameMoved:
		_ = pace.Sleep(ctx, lookEvery) // its lease is about to go
		return nil, errMoved
	case outcome.Error != nil:
		return nil, outcome.Error
	}
	return outcome.Result, nil
}

// await relays a forwarded call's notifications, and returns its last frame.
func (p *post) await(ctx context.Context, to callID, b *queue[frame], req *mcp.Request) (frame, error) {
	checks := time.Tick(checkEvery)
	for seq, heard := 0, time.Now(); ; {
		select {
		case <-b.wake:
			heard = time.Now()
		case <-checks:
			if time.Since(heard) >= leaseTime && len(b.wake) == 0 {
				return frame{}, errOwnerLost
			}
			p.reply(to, frameCheck)
		case <-ctx.Done():
			return frame{}, context.Cause(ctx)
		}
		frames := b.take()
		if b.dropped.Load() {
			return frame{}, errBacklog
		}
		for _, f := range frames {
			switch {
			case f.Kind == frameRunning:
			case f.Kind == frameUnknown || f.Seq != seq:
				return f, errOwnerLost
			case f.Kind == frameNotify && f.Notification != nil:
				seq++
				_ = req.Notify(mcp.Notification(*f.Notification)) // a caller that has gone says so through ctx
			default:
				return f, nil
			}
		}
	}
}

// accept starts on a request that another replica forwarded.
func (g *group) accept(from callID, k key, req *mcp.Request) {
	p := g.post
	ctx, cancel := context.WithCancel(g.life)
	served := &servedCall{cancel, time.AfterFunc(leaseTime, cancel)}
	p.serving.Store(from, served)
	awaited := req.Method != mcp.MethodListen // by a graceful shutdown
	if awaited {
		g.node.Begin()
	}
	done := func() {
		p.serving.Delete(from)
		served.silence.Stop()
		if cancel(); awaited {
			g.node.End()
		}
	}
	if !g.work(func() { g.serve(ctx, from, k, req); done() }) {
		done()
		p.reply(from, frameMoved)
	}
}

func (g *group) serve(ctx context.Context, from callID, k key, req *mcp.Request) {
	seq := 0
	send := func(f frame) error {
		f.Call, f.Seq = from.number, seq
		return g.post.send(from.replica, f)
	}
	req.OnNotify = func(n mcp.Notification) error {
		defer func() { seq++ }()
		return send(frame{Kind: frameNotify, Notification: &notification{n.Method, n.Params}})
	}
	var result mcp.Object
	err := errMoved
	if c := g.pool.find(k); c != nil {
		result, err = g.call(ctx, c, req)
		g.pool.release(c)
	}
	switch {
	case mcp.IsNotification(req.Method):
	case errors.Is(err, errMoved):
		_ = send(frame{Kind: frameMoved})
	case ctx.Err() != nil && err != nil:
		_ = send(frame{Kind: frameUnknown})
	default:
		if err := send(frame{Kind: frameOutcome, Result: result, Error: jsonrpc.Response(nil, nil, err).Error}); err != nil {
			g.log.Warn("could not return a result to another replica", "error", fmt.Sprintf("%.300v", err))
		}
	}
}
