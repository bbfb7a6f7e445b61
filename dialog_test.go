package kedge_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/mcp"
)

// answering returns params with an answer to "why" and the state that r gave.
func answering(t *testing.T, r *reply, params string) string {
	t.Helper()
	state := r.is(t, 200, `"input_required"`).last(t).Object("result").Get("requestState")
	return strings.TrimSuffix(params, "}") + fmt.Sprintf(`,"requestState":%s,"inputResponses":{"why":%s}}`, state, damaged)
}

func TestRequestState(t *testing.T) {
	expect.Bubble(t, "is spent once, on any replica", func(t *testing.T) {
		s := newShop(nil)
		a, b := replicas(t, s, s)
		retry := answering(t, a.ask("tools/call", callRefund, canAnswer), callRefund)
		b.ask("tools/call", retry, canAnswer).is(t, 200, "refunded: damaged")
		a.ask("tools/call", retry, canAnswer).is(t, 200, "-32602", "used already")
		expect.Equal(t, s.refunds.Load(), 1)
	})
	expect.Bubble(t, "is bound to caller, arguments and time", func(t *testing.T) {
		s := newShop(nil)
		w, _ := replicas(t, s, s)
		retry := answering(t, w.ask("tools/call", callRefund, canAnswer), callRefund)
		w.with("User", "other").ask("tools/call", retry, canAnswer).is(t, 200, "was not issued")
		w.ask("tools/call", strings.Replace(retry, `"id":7`, `"id":8`, 1), canAnswer).is(t, 200, "was not issued")
		w.ask("tools/call", strings.Replace(retry, `"requestState":"A`, `"requestState":"B`, 1), canAnswer).is(t, 200, "was not issued")
		synctest.Sleep(16 * time.Minute)
		w.ask("tools/call", retry, canAnswer).is(t, 200, "has expired")
		expect.Equal(t, s.refunds.Load(), 0)
	})
	expect.Bubble(t, "cannot be skipped or supplied in the clear", func(t *testing.T) {
		var inner string
		s := newShop(nil)
		w := serve(t, mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
			result, err := s.Handle(ctx, req)
			if state := result.Get("requestState"); state != nil {
				inner = string(state)
			}
			return result, err
		}), nil)
		unasked := `{"name":"refund","arguments":{"id":7},"inputResponses":{"why":` + damaged + `}`
		w.ask("tools/call", unasked+"}", canAnswer).is(t, 200, "input_required")
		clear := unasked + `,"requestState":` + inner + "}"
		w.ask("tools/call", clear, canAnswer).is(t, 200, "was not issued")
		w.session(handshake, canAnswer).send("tools/call", clear).is(t, 200, "elicitation/create")
		expect.Equal(t, s.refunds.Load(), 0)
	})
	expect.Bubble(t, "a question that has changed is put again", func(t *testing.T) {
		s, price := newShop(nil), 5
		kedge.AddTool(s.Server, mcp.Tool{Name: "buy"}, func(ctx context.Context, _ none) (string, error) {
			_, err := kedge.Ask[reason](ctx, "why", fmt.Sprintf("Pay %d?", price))
			return "bought", err
		})
		w := serve(t, s, nil)
		retry := answering(t, w.ask("tools/call", `{"name":"buy"}`, canAnswer), `{"name":"buy"}`)
		price = 500
		w.ask("tools/call", retry, canAnswer).is(t, 200, "Pay 500?")
	})
}

func TestUndeclaredQuestion(t *testing.T) {
	expect.Bubble(t, "is never put", func(t *testing.T) {
		w := serve(t, newShop(nil), nil)
		w.ask("tools/call", callRefund, `{"elicitation":{"url":{}}}`).is(t, 400, "-32021", `"requiredCapabilities":{"elicitation"`)
		w.session(handshake, "{}").send("tools/call", callRefund).is(t, 200, "did not declare", `"isError":true`)
	})
	expect.Bubble(t, "nor by a raw handler", func(t *testing.T) {
		w := serve(t, mcp.HandlerFunc(func(context.Context, *mcp.Request) (mcp.Object, error) {
			return mcp.InputRequired{Requests: map[string]mcp.InputRequest{"r": {Method: mcp.MethodListRoots}}}.Result()
		}), nil)
		w.ask("tools/call", callEcho, "{}").is(t, 400, "-32021")
		w.ask("tools/list", "{}", canAnswer).is(t, 200, "does not allow")
	})
}

func TestHandshakeQuestion(t *testing.T) {
	expect.Bubble(t, "is answered on any replica, by its session alone", func(t *testing.T) {
		s := newShop(nil)
		a, b := replicas(t, s, s)
		w := a.session(handshake, canAnswer)
		call := w.send("tools/call", callRefund).is(t, 200, "Why refund order 7?")
		answer := response(call.last(t).Get("id"), damaged)
		b.session(handshake, canAnswer).post(answer).is(t, 202)
		expect.Equal(t, call.open(), true)
		w.at(b).post(answer).is(t, 202)
		w.at(b).post(answer).is(t, 202)
		call.is(t, 200, "refunded: damaged")
		expect.Equal(t, s.refunds.Load(), 1)
	})
	expect.Bubble(t, "is withdrawn when nobody answers", func(t *testing.T) {
		call := serve(t, newShop(nil), nil).session(handshake, canAnswer).send("tools/call", callRefund)
		synctest.Sleep(15 * time.Minute)
		call.is(t, 200, "notifications/cancelled", "none came within 15m", `"isError":true`)
	})
	expect.Bubble(t, "may be refused", func(t *testing.T) {
		w := serve(t, newShop(nil), nil).session(handshake, canAnswer)
		call := w.send("tools/call", callRefund)
		w.post(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-1,"message":"not now"}}`, call.last(t).Get("id")))
		call.is(t, 200, "not now", `"isError":true`)
	})
}
