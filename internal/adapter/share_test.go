package adapter

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/internal/session"
	"github.com/kedge-mcp/kedge/mcp"
	"github.com/kedge-mcp/kedge/store"
)

func TestACallerHasAShare(t *testing.T) {
	node := cluster.New(nil, nil, slog.Default())
	defer node.Close()
	e := New(nil, node, session.Lifetime{})
	e.calls.quota, e.waiting = quota.New(4, "requests"), quota.New(4, "streams")
	for what, open := range map[string]func(*Peer) (end func(), err error){
		"requests": func(p *Peer) (func(), error) {
			c, err := e.Accept(t.Context(), &jsonrpc.Message{ID: []byte("1"), Method: "ping"}, p)
			return func() { c.finish() }, err
		},
		"streams": func(p *Peer) (func(), error) {
			_, stop, err := e.WhileWanted(t.Context(), p)
			return func() { stop(nil); stop(context.Canceled) }, err
		},
	} {
		try := func(caller string, want error) (end func()) {
			end, err := open(&Peer{Caller: &mcp.Caller{Subject: caller}})
			if !errors.Is(err, want) {
				t.Fatalf("%s of %s: got %v, want %v", what, caller, err, want)
			}
			return end
		}
		try("greedy", nil)
		end := try("greedy", nil)
		try("greedy", ErrBusy)
		end()
		try("greedy", nil)
		try("greedy", ErrBusy)
		try("other", nil)
	}
}

func TestAnswersCountUntilTheyExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		records := store.NewMemory()
		defer records.Close()
		node := cluster.New(records, nil, slog.Default())
		defer node.Close()
		e := New(nil, node, session.Lifetime{})
		e.spent = quota.NewLedger(2, time.Minute, "answers")
		spend := func(caller, nonce, want string) {
			t.Helper()
			c := &Call{endpoint: e, ctx: t.Context(), req: mcp.Request{Caller: &mcp.Caller{Subject: caller}}}
			if err := c.spend(nonce, time.Hour); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
				t.Fatalf("%s spending %s: got %v, want %q", caller, nonce, err, want)
			}
		}
		spend("greedy", "a", "")
		spend("greedy", "b", "has its share")
		spend("other", "a", "used already")
		spend("other", "c", "")
		synctest.Sleep(2 * time.Minute)
		spend("greedy", "b", "")
	})
}
