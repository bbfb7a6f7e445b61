package quota

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/mcp"
)

type session struct {
	mcp.Session
	id string
}

func (s session) ID() string { return s.id }

func as(ctx context.Context, subject string) context.Context {
	return NewContext(ctx, &mcp.Request{Caller: &mcp.Caller{Subject: subject}})
}

func TestWorkWaitsPastItsShareAndIsThenRefused(t *testing.T) {
	for name, requests := range map[string][2]mcp.Request{
		"callers":  {{Caller: &mcp.Caller{Subject: "greedy"}}, {Caller: &mcp.Caller{Subject: "other"}}},
		"sessions": {{Session: session{id: "1"}}, {Session: session{id: "2"}}},
		"neither":  {{}, {Session: session{id: "2"}}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				q, greedy := NewQueue(4, "seats"), NewContext(ctx, &requests[0])
				expect.Equal(t, q.Enter(greedy), nil)
				expect.Equal(t, q.Enter(greedy), nil)
				for range maxWaiting {
					go func() { expect.Error(t, q.Enter(greedy), "one of 4 seats, of which this caller has 2") }()
				}
				synctest.Wait()
				expect.Error(t, q.Enter(greedy), "1000 calls waiting")
				expect.Equal(t, q.Enter(NewContext(ctx, &requests[1])), nil)
				synctest.Sleep(time.Second)
				expect.Equal(t, len(q.waiting), 0)
			})
		})
	}
}

func TestPartiesTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, order := NewQueue(1, "seats"), ""
		for _, subject := range []string{"a", "a", "a", "a", "b", "b"} {
			go func() {
				ctx := as(t.Context(), subject)
				expect.Equal(t, q.Enter(ctx), nil)
				time.Sleep(time.Second)
				order += subject
				q.Leave(ctx)
			}()
			synctest.Wait()
		}
		synctest.Sleep(time.Minute)
		expect.Equal(t, order, "aababa")
		expect.Equal(t, q.used+len(q.held), 0)
	})
}

func TestALedgerForgetsEachChargeInItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, ada := NewLedger(10, time.Hour, "pages"), &mcp.Caller{Subject: "ada"}
		l.Charge(ada, 4)
		l.Charge(nil, 1)
		synctest.Sleep(time.Hour)
		l.Charge(nil, 2)
		expect.Error(t, l.Check(ada, 1), "its share")
		synctest.Sleep(time.Minute)
		expect.Equal(t, l.Check(nil, 8), nil)
		expect.Error(t, l.Check(nil, 9), "at its limit")
	})
}
