package kedge_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/auth"
	"github.com/kedge-mcp/kedge/auth/jwt"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/testissuer"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
	"github.com/kedge-mcp/kedge/store"
)

const (
	shopURL    = "http://127.0.0.1:8080/mcp"
	callLedger = `{"name":"ledger"}`
	readLedger = `{"uri":"shop://books/ledger"}`
)

// newOffice is a shop with one entry of each kind that needs the scope "books".
// Each gives away the word "takings".
func newOffice(opts *kedge.ServerOptions) *shop {
	s, books := newShop(opts), []string{"books"}
	takings := func(context.Context, map[string]string) (string, error) { return "takings", nil }
	kedge.AddTool(s.Server, mcp.Tool{Name: "ledger", Scopes: books, Task: mcp.TaskOptional}, takings)
	kedge.AddPrompt(s.Server, mcp.Prompt{Name: "audit", Scopes: books}, takings)
	kedge.AddTemplate(s.Server, mcp.Template{URITemplate: "shop://days/{day}", Scopes: books}, takings)
	kedge.AddResource(s.Server, mcp.Resource{URI: "shop://books/ledger", Scopes: books}, func(context.Context, string) (string, error) { return "takings", nil })
	kedge.AddTemplate(s.Server, mcp.Template{URITemplate: "shop://books/{title}"}, takings) // no way round the resource
	for _, ref := range []mcp.Ref{mcp.PromptRef("audit"), mcp.TemplateRef("shop://days/{day}")} {
		kedge.AddCompletion(s.Server, ref, "day", func(context.Context, string, map[string]string) ([]string, error) { return []string{"takings"}, nil })
	}
	kedge.AddTool(s.Server, mcp.Tool{Name: "peek"}, func(ctx context.Context, _ none) (string, error) {
		if err := kedge.RequestFrom(ctx).Require("books"); err != nil {
			return "", fmt.Errorf("peeking: %w", err)
		}
		return "takings", nil
	})
	return s
}

// An office is two replicas that accept the JWTs of two issuers, and an API key.
type office struct {
	*shop
	a, b          web
	issuer, rival *testissuer.Issuer
	log           output
}

func openOffice(t *testing.T) *office {
	o := &office{shop: newOffice(nil), issuer: testissuer.New("http://localhost/one"), rival: testissuer.New("http://localhost/two")}
	keys, err := auth.Keys(auth.Key{Name: "ada", Secret: "the-secret-of-ada"})
	expect.Equal(t, err, nil)
	choices := []auth.Authenticator{keys}
	for _, issuer := range []*testissuer.Issuer{o.issuer, o.rival} {
		v, err := jwt.New(issuer.URL, shopURL, &jwt.Options{Transport: kedgetest.HTTPClient(t, issuer).Transport.(*http.Transport)})
		expect.Equal(t, err, nil)
		choices = append(choices, v)
	}
	opts := &kedge.HTTPOptions{Store: store.NewMemory(), Auth: auth.Any(choices...), LegacySSE: true, Logger: slog.New(slog.NewTextHandler(&o.log, nil))}
	o.a, o.b = serve(t, o.shop, opts), serve(t, o.shop, opts)
	synctest.Sleep(time.Second)
	return o
}

// as gives w a new token, which lasts an hour.
func (o *office) as(w web, subject, scope string) web {
	return w.with("Authorization", "Bearer "+o.issuer.Sign(o.issuer.Claims(shopURL, subject, scope)))
}

// legacy opens an HTTP+SSE stream, and returns it with a way to post to it.
func legacy(w web) (*reply, func(from web, body string) *reply) {
	stream := w.get().is(w.t, 200, "event: endpoint")
	w.t.Cleanup(func() { <-stream.ended }) // it tells the other replica, which must still be there
	_, query, _ := strings.Cut(strings.TrimSpace(stream.text()), "data: ")
	post := func(from web, body string) *reply { return from.do(http.MethodPost, query, strings.NewReader(body)) }
	post(w, initialize("2024-11-05", "{}")).is(w.t, 202)
	post(w, initialized).is(w.t, 202)
	return stream, post
}

func needsBooks(t *testing.T, r *reply) {
	t.Helper()
	expect.Lacks(t, r.is(t, 403, `"requiredScopes":["books"]`).text(), "takings")
	expect.Equal(t, r.header.Get("WWW-Authenticate"), `Bearer error="insufficient_scope", scope="books shop", `+
		`resource_metadata="http://127.0.0.1:8080/.well-known/oauth-protected-resource/mcp"`)
}

func TestScopesGuardEveryRoute(t *testing.T) {
	const argument = `"argument":{"name":"day","value":""}`
	for name, c := range map[string]struct{ method, params string }{
		"a tool":                  {"tools/call", callLedger},
		"a function's own check":  {"tools/call", `{"name":"peek"}`},
		"a resource":              {"resources/read", readLedger},
		"a template":              {"resources/read", `{"uri":"shop://days/monday"}`},
		"a prompt":                {"prompts/get", `{"name":"audit"}`},
		"a prompt's completion":   {"completion/complete", `{"ref":{"type":"ref/prompt","name":"audit"},` + argument + `}`},
		"a template's completion": {"completion/complete", `{"ref":{"type":"ref/resource","uri":"shop://days/{day}"},` + argument + `}`},
	} {
		expect.Bubble(t, name, func(t *testing.T) {
			o := openOffice(t)
			weak, strong := o.as(o.a, "ada", "shop offline_access"), o.as(o.a, "ada", "shop books")
			needsBooks(t, weak.ask(c.method, c.params, "{}"))
			expect.InOrder(t, o.log.text(), `request refused`, `scopes were [\"shop\" \"offline_access\"], expected [\"books\"]`, c.method, "caller=ada")
			strong.ask(c.method, c.params, "{}").is(t, 200, "takings")

			// A session lends nothing of the token that began it.
			session := strong.session("2025-03-26", "{}")
			weak = o.as(session.at(o.b), "ada", "shop")
			needsBooks(t, weak.send(c.method, c.params))
			session.send(c.method, c.params).is(t, 200, "takings")

			batch := "[" + request(1, c.method, c.params) + "," + request(2, "tools/call", callEcho) + "]"
			expect.Lacks(t, weak.post(batch).is(t, 200, "requiredScopes", "hello").text(), "takings")
			session.post(batch).is(t, 200, "takings", "hello")

			// Nor does the GET of HTTP+SSE, on either replica.
			stream, post := legacy(strong)
			post(o.as(o.a, "ada", "shop"), request(1, c.method, c.params)).is(t, 202)
			post(o.as(o.b, "ada", "shop"), batch).is(t, 202)
			post(o.as(o.b, "ada", "shop"), request(2, c.method, c.params)).is(t, 202)
			expect.Lacks(t, stream.is(t, 200, "requiredScopes", "requiredScopes").text(), "takings")
			post(strong.at(o.b), request(3, c.method, c.params)).is(t, 202)
			stream.is(t, 200, "takings")
		})
	}
}

func TestScopesGuardWhatLasts(t *testing.T) {
	const listen = `{"notifications":{"resourceSubscriptions":["shop://terms","shop://books/ledger","shop://days/monday"]}}`
	expect.Bubble(t, "a stateless subscription", func(t *testing.T) {
		o := openOffice(t)
		needsBooks(t, o.as(o.a, "ada", "shop").ask("subscriptions/listen", listen, "{}"))
		changes := o.as(o.a, "ada", "books").ask("subscriptions/listen", listen, "{}")
		o.ResourceUpdated("shop://books/ledger")
		changes.is(t, 200, "acknowledged", "resources/updated")
	})
	expect.Bubble(t, "a session's subscription", func(t *testing.T) {
		o := openOffice(t)
		weak := o.as(o.a, "ada", "shop").session(handshake, "{}")
		strong, before := o.as(weak, "ada", "shop books"), weak.get()
		needsBooks(t, weak.send("resources/subscribe", readLedger))
		strong.send("resources/subscribe", readLedger).is(t, 200, `"result"`)
		o.ResourceUpdated("shop://books/ledger")
		expect.Equal(t, before.open(), false) // so that the client comes back with its new token
		expect.Lacks(t, before.text(), "ledger")
		needsBooks(t, weak.get())
		after := strong.get()
		o.ResourceUpdated("shop://books/ledger")
		after.is(t, 200, "resources/updated")
	})
	expect.Bubble(t, "a subscription over HTTP+SSE", func(t *testing.T) {
		o := openOffice(t)
		weak := o.as(o.a, "ada", "shop")
		stream, post := legacy(weak)
		post(weak, request(1, "resources/subscribe", readLedger))
		o.ResourceUpdated("shop://books/ledger")
		expect.Lacks(t, stream.is(t, 200, "requiredScopes").text(), "resources/updated")
		post(o.as(o.b, "ada", "shop books"), request(2, "resources/subscribe", readLedger))
		o.ResourceUpdated("shop://books/ledger")
		stream.is(t, 200, "resources/updated")
	})
	expect.Bubble(t, "a task", func(t *testing.T) {
		o := openOffice(t)
		weak, strong := o.as(o.b, "ada", "shop"), o.as(o.a, "ada", "books")
		needsBooks(t, weak.ask("tools/call", callLedger, canPoll))
		task := startTask(t, strong, callLedger)
		for _, method := range []string{"tasks/get", "tasks/update", "tasks/cancel"} {
			needsBooks(t, weak.ask(method, task, canPoll))
		}
		strong.ask("tasks/get", task, canPoll).is(t, 200, "takings")
	})
}

func TestScopesWithoutOAuth(t *testing.T) {
	expect.Bubble(t, "lists show what could be asked for", func(t *testing.T) {
		listed := serve(t, newOffice(nil), nil).ask("tools/list", "{}", "{}").is(t, 200, "ledger").text()
		expect.Lacks(t, strings.ToLower(listed), "scope\":[", "books")
	})
	expect.Bubble(t, "unless Visible hides it", func(t *testing.T) {
		w := serve(t, newOffice(&kedge.ServerOptions{Visible: func(req *mcp.Request, e kedge.Entry) bool { return req.Require(e.Scopes...) == nil }}), nil)
		expect.Lacks(t, w.ask("tools/list", "{}", "{}").is(t, 200, "echo").text(), "ledger")
		w.ask("tools/call", callLedger, "{}").is(t, 200, "no tool named")
	})
	expect.Bubble(t, "an anonymous caller holds none", func(t *testing.T) {
		r := serve(t, newOffice(nil), nil).ask("tools/call", callLedger, "{}").is(t, 403, "requiredScopes")
		expect.Equal(t, r.header.Get("WWW-Authenticate"), "")
	})
	expect.Bubble(t, "the user of stdio holds all", func(t *testing.T) {
		s := newOffice(nil)
		p := serveStream(t, s)
		expect.InOrder(t, p.say(request(1, "tools/call", withMeta(callLedger, "{}"))), "takings")
		started, _ := mcp.ParseObject([]byte(p.say(request(2, "tools/call", withMeta(callLedger, canPoll)))))
		expect.InOrder(t, p.say(request(3, "tasks/get", withMeta(fmt.Sprintf(`{"taskId":%s}`, started.Object("result").Get("taskId")), canPoll))), "takings")
		expect.InOrder(t, p.say(initialize(handshake, "{}"), initialized, request(4, "resources/subscribe", readLedger), request(5, "tools/call", callLedger)), "takings")
		s.ResourceUpdated("shop://books/ledger")
		expect.InOrder(t, p.text(), "resources/updated")
	})
	expect.Bubble(t, "middleware can ask for one", func(t *testing.T) {
		w := serve(t, mcp.HandlerFunc(func(context.Context, *mcp.Request) (mcp.Object, error) {
			return nil, fmt.Errorf("relaying: %w", &mcp.ScopeError{Scopes: []string{"relay", "not\"one"}})
		}), &kedge.HTTPOptions{Auth: byName})
		expect.Equal(t, w.ask("tools/list", "{}", "{}").is(t, 403).header.Get("WWW-Authenticate"), `Bearer error="insufficient_scope", scope="relay"`)
	})
}

// Each case has its owner make something, and returns the use of it with what
// the owner gets and what anyone else does.
func TestCrossCallerReuse(t *testing.T) {
	type use func(w web) *reply
	type outcome struct {
		status int
		text   string
	}
	inSession := func(owner web) func(web) web {
		id := owner.send("initialize", `{"protocolVersion":"2025-11-25"}`).header.Get("Mcp-Session-Id")
		return func(w web) web { return w.with("Mcp-Session-Id", id) }
	}
	onTask := func(method string) func(web) use {
		return func(owner web) use {
			task := startTask(owner.t, owner, callRefund)
			return func(w web) *reply { return w.ask(method, task, canPoll) }
		}
	}
	noSession, noTask := outcome{404, "session has ended"}, outcome{200, "no such task"}
	for name, c := range map[string]struct {
		make         func(owner web) use
		owner, other outcome
	}{
		"a session": {func(owner web) use {
			in := inSession(owner)
			return func(w web) *reply { return in(w).send("tools/call", callEcho) }
		}, outcome{200, "hello"}, noSession},
		"a session's stream": {func(owner web) use {
			in := inSession(owner)
			return func(w web) *reply { return in(w).get() }
		}, outcome{200, "id: changes"}, noSession},
		"a session's end": {func(owner web) use {
			in := inSession(owner)
			return func(w web) *reply { return in(w).delete() }
		}, outcome{204, ""}, noSession},
		"an event id, with its session": {func(owner web) use {
			in := inSession(owner)
			id := in(owner).send("tools/call", callWaitWithProgress(1)).lastEventID()
			return func(w web) *reply { return in(w).with("Last-Event-ID", id).get() }
		}, outcome{200, "waited 1"}, noSession},
		"an event id, in another session": {func(owner web) use {
			in := inSession(owner)
			id := in(owner).send("tools/call", callWaitWithProgress(1)).lastEventID()
			return func(w web) *reply { return inSession(w)(w).with("Last-Event-ID", id).get() }
		}, outcome{200, "the response is lost"}, outcome{200, "the response is lost"}},
		"request state": {func(owner web) use {
			retry := answering(owner.t, owner.ask("tools/call", callRefund, canAnswer), callRefund)
			return func(w web) *reply { return w.ask("tools/call", retry, canAnswer) }
		}, outcome{200, "refunded"}, outcome{200, "was not issued for this caller"}},
		"a task's status": {onTask("tasks/get"), outcome{200, "input_required"}, noTask},
		"a task's answer": {onTask("tasks/update"), outcome{200, `"result"`}, noTask},
		"a task's end":    {onTask("tasks/cancel"), outcome{200, `"result"`}, noTask},
		"an HTTP+SSE stream": {func(owner web) use {
			_, post := legacy(owner)
			return func(w web) *reply { return post(w, request(1, "ping", "{}")) }
		}, outcome{202, ""}, outcome{404, "has closed"}},
	} {
		expect.Bubble(t, name, func(t *testing.T) {
			o := openOffice(t)
			use := c.make(o.as(o.a, "ada", "shop"))
			synctest.Sleep(2 * time.Second)
			for _, w := range []web{o.a, o.b} {
				for _, other := range []web{
					o.as(w, "bob", "shop"),
					w.with("Authorization", "Bearer "+o.rival.Sign(o.rival.Claims(shopURL, "ada", "shop"))),
					w.with("X-API-Key", "the-secret-of-ada"),
				} {
					use(other).is(t, c.other.status, c.other.text)
				}
			}
			if c.other != c.owner {
				expect.InOrder(t, o.log.text(), "request refused", "another caller's", "caller=bob")
			}
			use(o.as(o.b, "ada", "shop")).is(t, c.owner.status, c.owner.text) // with a newer token
		})
	}
}

func TestStreamsEndWithTheirToken(t *testing.T) {
	expect.Bubble(t, "in every era", func(t *testing.T) {
		o := openOffice(t)
		w := o.as(o.a, "ada", "shop")
		session := w.session(handshake, "{}")
		old, _ := legacy(w)
		call := session.send("tools/call", callWaitWithProgress(3700))
		call.hangUp()
		streams := []*reply{
			old, session.get(), session.with("Last-Event-ID", call.lastEventID()).get(),
			w.ask("subscriptions/listen", `{"notifications":{"toolsListChanged":true}}`, "{}"),
		}
		for _, open := range []bool{true, false} {
			synctest.Sleep(30 * time.Minute)
			for _, stream := range streams {
				expect.Equal(t, stream.open(), open)
			}
		}
		session.get().is(t, 401)
		expect.Equal(t, o.as(session, "ada", "shop").get().open(), true)
	})
}
