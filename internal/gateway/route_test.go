package gateway_test

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/gateway"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestTwinsStayApart(t *testing.T) {
	bubble(t, func(t *testing.T, w kedgetest.Wire) {
		c := w.Connect(t, serve(t, prefixed("a", newShop("north")), prefixed("b", newShop("south"))), &client.Options{
			Elicit: func(context.Context, mcp.ElicitParams) (mcp.ElicitResult, error) {
				var accepted mcp.ElicitResult
				return accepted, object(`{"action":"accept","content":{"word":"rope"}}`).Decode(&accepted)
			},
		})
		has(t, c.Discovery().Instructions, "This is north.", "b_ before their names:\nThis is south.")
		is(t, keys(t, c, catalog.Tools), "a_ask a_link a_slow a_whoami b_ask b_link b_slow b_whoami")
		is(t, keys(t, c, catalog.Prompts), "a_pitch b_pitch")
		is(t, keys(t, c, catalog.Templates), "a+shop://words/{word} b+shop://words/{word}")
		has(t, keys(t, c, catalog.Resources), "a+shop://sign ui://north b+shop://private/key")

		is(t, call(t, c, "a_whoami", `{}`), "north")
		is(t, call(t, c, "b_slow", `{}`), "south")
		var progress atomic.Value
		got, err := client.Call[string](client.WithProgress(t.Context(), func(p mcp.Progress) { progress.Store(p.Message) }), c, "b_ask", nil)
		is(t, fmt.Sprint(got, err, progress.Load()), "south rope<nil>done")
		has(t, call(t, c, "b_whoam", `{}`), "did you mean b_whoami")
		has(t, call(t, c, "whoami", `{}`), "did you mean a_whoami or b_whoami")

		has(t, send(t, c, mcp.MethodCallTool, `{"name":"b_link"}`), `"b+shop://words/rope"`, `"b+shop://private/key"`, `"https://shop.example/"`)
		has(t, read(t, c, "b+shop://words/rope"), "south rope", `"b+shop://words/rope"`)
		has(t, read(t, c, "ui://south"), `"south"`, `"uri":"ui://south"`)
		has(t, read(t, c, "shop://sign"), "put a+ or b+ before it")
		has(t, read(t, c, "a+shop://none"), `no resource "a+shop://none"`)
		has(t, send(t, c, mcp.MethodGetPrompt, `{"name":"b_pitch","arguments":{"word":"anchor"}}`), "south anchor")
		for _, ref := range []string{`"ref/prompt","name":"a_pitch"`, `"ref/resource","uri":"b+shop://words/{word}"`} {
			has(t, send(t, c, mcp.MethodComplete, `{"ref":{"type":`+ref+`},"argument":{"name":"word","value":"r"}}`), `["rope"`)
		}
		has(t, send(t, c, "shop/hours", `{}`), "not served")
	})
}

func TestASoleSourceIsTransparent(t *testing.T) {
	bubble(t, func(t *testing.T, w kedgetest.Wire) {
		c := w.Connect(t, serve(t, gateway.Source{Handler: newShop("north")}), nil)
		is(t, c.Discovery().Info().Name+c.Discovery().Instructions, "northThis is north.")
		has(t, send(t, c, "shop/hours", `{}`), `"opens":9`)
		has(t, read(t, c, "shop://sign"), `"uri":"shop://sign"`)

		const tool = `{"name":"t","future":1.10,"inputSchema":{"type":"object","properties":{"n":{"type":"integer"},"d":{"default":1}}}}`
		c = w.Connect(t, serve(t, gateway.Source{Handler: &plain{tools: tool}}), nil)
		has(t, send(t, c, mcp.MethodListTools, `{}`), tool)
		const params = `{"name":"t","arguments":{"n":9007199254740995},"future":true}`
		has(t, send(t, c, mcp.MethodCallTool, params), strings.ReplaceAll(params, `"`, `\"`), `"future":9007199254740995`)
		if w.Stateless() {
			has(t, send(t, c, mcp.MethodDiscover, `{}`), `"future":{"x":1}`, `"tools":{"listChanged":true}`, "!prompts")
		}
	})
}

func TestATaskIsForItsCallerAtItsSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The sources take everyone for one caller, as a shared process does.
		g := serve(t, prefixed("a", as(newShop("north"), "gateway")), prefixed("b", as(newShop("south"), "gateway")))
		var subject atomic.Value
		subject.Store("ann")
		c := kedgetest.Connect(t, mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
			return as(g, subject.Load().(string)).Handle(ctx, req)
		}), nil)
		raw := func(method, params string) (mcp.Object, error) {
			tasks := mcp.ClientCapabilities{Extensions: object(`{"` + mcp.ExtensionTasks + `":{}}`)}
			return c.Handle(t.Context(), &mcp.Request{Method: method, Params: object(params), Client: mcp.Client{Capabilities: tasks}})
		}
		task, err := raw(mcp.MethodCallTool, `{"name":"b_slow"}`)
		if err != nil || task.Text("resultType") != mcp.ResultTask {
			t.Fatalf("got %s, %v", task.JSON(), err)
		}
		synctest.Wait()
		id := fmt.Sprintf(`"taskId":%q`, task.Text("taskId"))
		done, _ := raw(mcp.MethodGetTask, "{"+id+"}")
		has(t, string(done.JSON()), id, "completed", `"text":"south"`)
		subject.Store("bob")
		_, err = raw(mcp.MethodGetTask, "{"+id+"}")
		has(t, fmt.Sprint(err), "no such task")
	})
}

func TestSubscriptionsMerge(t *testing.T) {
	bubble(t, func(t *testing.T, w kedgetest.Wire) {
		north, south := newShop("north"), newShop("south")
		c := w.Connect(t, serve(t, prefixed("a", north), prefixed("b", south)), nil)
		heard := listen(t, c, mcp.Subscription{Tools: true, URIs: []string{"b+shop://sign", "ui://north"}})
		is(t, heard(time.Minute), "")
		north.ResourceUpdated("shop://sign")
		is(t, heard(time.Second), "")
		south.ResourceUpdated("shop://sign")
		north.ResourceUpdated("ui://north")
		south.RemoveTool("link")
		is(t, heard(time.Second), "resources/updatedb+shop://sign resources/updatedui://north tools/list_changed")
		has(t, call(t, c, "b_link", `{}`), "no tool named")
		is(t, heard(time.Minute), "")
	})
}

func TestCancellationAndTheEndOfASessionCross(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cancelled, ended atomic.Int32
		shop := newShop("north")
		shop.OnSessionEnd(func(context.Context) { ended.Add(1) })
		kedge.AddTool(shop, mcp.Tool{Name: "wait"}, func(ctx context.Context, _ struct{}) (string, error) {
			<-ctx.Done()
			cancelled.Add(1)
			return "", ctx.Err()
		})
		c := kedgetest.Wire{Revision: "2025-11-25"}.Connect(t, serve(t, prefixed("a", shop), prefixed("b", shop)), nil)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, _ = client.Call[string](ctx, c, "b_wait", nil)
		synctest.Wait()
		is(t, fmt.Sprint(cancelled.Load(), c.Close()), "1 <nil>")
		synctest.Wait()
		is(t, fmt.Sprint(ended.Load()), "2")
	})
}

const oneTool = `{"name":"t","inputSchema":{"type":"object"}}`

func TestASlowSourceHoldsUpTheOthersOnce(t *testing.T) {
	bubble(t, func(t *testing.T, w kedgetest.Wire) {
		slow, began := &plain{tools: oneTool, delay: time.Minute}, time.Now()
		g := serve(t, prefixed("slow", slow), prefixed("well", &plain{tools: oneTool}))
		c := w.Connect(t, g, nil)
		is(t, fmt.Sprint(c.Revision() != "2025-11-25"), fmt.Sprint(w.Stateless()))
		is(t, keys(t, c, catalog.Tools), "well_t")
		is(t, keys(t, w.Connect(t, as(g, "bob"), nil), catalog.Tools), "well_t")
		has(t, call(t, c, "well_t", `{}`), `"name":"t"`)
		if took := time.Since(began); took > 8*time.Second {
			t.Errorf("took %v", took)
		}
		heard := listen(t, c, mcp.Subscription{Tools: true})
		is(t, heard(time.Minute), "tools/list_changed")
		is(t, keys(t, c, catalog.Tools), "slow_t well_t")
	})
}

func TestANameNeverMoves(t *testing.T) {
	bubble(t, func(t *testing.T, w kedgetest.Wire) {
		owner := &plain{tools: oneTool, down: true}
		squatter := &plain{tools: oneTool + `,{"name":"a_t","inputSchema":{"type":"object"}}`}
		c := w.Connect(t, serve(t, gateway.Source{Name: "rest", Handler: squatter}, prefixed("a", owner)), nil)
		is(t, keys(t, c, catalog.Tools), "t")
		has(t, call(t, c, "a_t", `{}`), "error", "!arguments")

		owner.set(func(p *plain) { p.down = false })
		is(t, keys(t, c, catalog.Tools), "t a_t")
		has(t, call(t, c, "a_t", `{}`), `"name":"t"`)
		owner.set(func(p *plain) { p.down = true })
		time.Sleep(time.Hour)
		is(t, keys(t, c, catalog.Tools), "t a_t")
	})
}

func TestAmbiguousConfigurationsAreRefused(t *testing.T) {
	renaming := gateway.Curation{Prefix: "x", Tools: map[string]gateway.ToolRule{"p": {Name: "same"}, "q": {Name: "same"}}}
	for want, sources := range map[string][]gateway.Source{
		"would take every name":  {{Name: "a"}, {Name: "b"}},
		"too like":               {prefixed("a-b", nil), prefixed("A_b", nil)},
		"both be served as same": {{Name: "a", Curation: renaming}},
		"no source":              nil,
	} {
		_, err := gateway.New(gateway.Config{Sources: sources}, slog.Default())
		has(t, fmt.Sprint(err), want)
	}
}

func TestCataloguesNeverLeakBetweenCallers(t *testing.T) {
	bubble(t, func(t *testing.T, w kedgetest.Wire) {
		s := kedge.NewServer("s", "1", &kedge.ServerOptions{Visible: func(req *mcp.Request, e kedge.Entry) bool {
			return e.Name == "for_"+req.Caller.Subject
		}})
		for _, name := range []string{"for_ann", "for_bob"} {
			kedge.AddTool(s, mcp.Tool{Name: name}, func(context.Context, struct{}) (string, error) { return name, nil })
		}
		var down atomic.Bool
		g := serve(t, gateway.Source{Handler: mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
			if down.Load() && req.Method == mcp.MethodListTools {
				return nil, context.DeadlineExceeded
			}
			return s.Handle(ctx, req)
		})})
		ann, bob := w.Connect(t, as(g, "ann"), nil), w.Connect(t, as(g, "bob"), nil)
		is(t, keys(t, ann, catalog.Tools), "for_ann")
		has(t, call(t, bob, "for_an", `{}`), "no tool named", "!for_ann")
		down.Store(true)
		is(t, keys(t, bob, catalog.Tools), "for_bob")
		has(t, send(t, w.Connect(t, as(g, "cat"), nil), mcp.MethodListTools, `{}`), "error", "!for_")
	})
}

func TestLongListsArePaged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := kedge.NewServer("s", "1", &kedge.ServerOptions{PageSize: 100})
		for i := range 700 {
			kedge.AddResource(s, mcp.Resource{URI: fmt.Sprint("n:", i), Name: "n"}, func(context.Context, string) (string, error) { return "", nil })
			kedge.AddTool(s, mcp.Tool{Name: fmt.Sprint("t", i)}, func(context.Context, struct{}) (string, error) { return "", nil })
		}
		c := kedgetest.Connect(t, serve(t, prefixed("a", s), prefixed("b", s)), nil)
		is(t, fmt.Sprint(len(strings.Fields(keys(t, c, catalog.Resources)))), "1400")
		has(t, send(t, c, mcp.MethodListResources, `{}`), "nextCursor")
		has(t, send(t, c, mcp.MethodListTools, `{}`), "b_t699", "!nextCursor")
		has(t, send(t, c, mcp.MethodListResources, `{"cursor":"from:-1"}`), "did not come from this server")
	})
}

func TestAReloadKeepsStreams(t *testing.T) {
	bubble(t, func(t *testing.T, w kedgetest.Wire) {
		shop := newShop("north")
		sources := []gateway.Source{prefixed("a", shop), prefixed("b", &plain{tools: oneTool})}
		g := serve(t, sources...)
		c := w.Connect(t, g, nil)
		heard := listen(t, c, mcp.Subscription{Tools: true, URIs: []string{"a+shop://sign"}})

		has(t, fmt.Sprint(g.Reload(gateway.Config{})), "no source")
		is(t, heard(time.Second)+call(t, c, "a_whoami", `{}`), "north")

		sources[0].Allow, sources[1] = []string{"link", "shop://sign"}, prefixed("c", &plain{tools: oneTool})
		is(t, fmt.Sprint(g.Reload(gateway.Config{Sources: sources})), "<nil>")
		is(t, heard(time.Second), "tools/list_changed")
		is(t, keys(t, c, catalog.Tools), "a_link c_t")
		has(t, call(t, c, "a_whoami", `{}`), "no tool named")
		shop.ResourceUpdated("shop://sign")
		is(t, heard(time.Second), "resources/updateda+shop://sign")

		sources[0].Deny = []string{"shop://*"}
		is(t, fmt.Sprint(g.Reload(gateway.Config{Sources: sources})), "<nil>")
		heard(time.Second)
		shop.ResourceUpdated("shop://sign")
		is(t, heard(time.Second), "")
	})
}

func TestAURIWithNoSourceWaitsUntilAllAreKnown(t *testing.T) {
	bubble(t, func(t *testing.T, w kedgetest.Wire) {
		late := &plain{down: true}
		c := w.Connect(t, serve(t, prefixed("a", late), prefixed("b", newShop("south"))), nil)
		has(t, read(t, c, "shop://sign"), "a has not listed its resources", "put b+ before it", "!south")
		has(t, read(t, c, "b+shop://sign"), "south")
		has(t, read(t, c, "ui://south"), `"text":"south"`)
		late.set(func(p *plain) { p.down = false })
		has(t, read(t, c, "shop://sign"), "south")
	})
}

func TestWhatIsKeptOfACallerDoesNotGrowWithWhatItDeclares(t *testing.T) {
	g := serve(t, gateway.Source{Handler: &plain{tools: oneTool}})
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	for i := range 32 {
		req := &mcp.Request{Method: mcp.MethodListTools}
		req.Client.Capabilities.Extensions = mcp.Object{{Name: fmt.Sprint(i, strings.Repeat("x", 1<<20)), Value: []byte(`{}`)}}
		_, err := g.Handle(t.Context(), req)
		is(t, fmt.Sprint(err), "<nil>")
	}
	if kept := heap() - before; kept > 8<<20 {
		t.Errorf("%d MiB are kept", kept>>20)
	}
}
