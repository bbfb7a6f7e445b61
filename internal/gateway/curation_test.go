package gateway_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/gateway"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

func curated(t *testing.T, h mcp.Handler, c gateway.Curation) *gateway.Gateway {
	return serve(t, gateway.Source{Name: "s", Handler: h, Curation: c})
}

func TestWhatIsDeniedIsReachableByNoRoute(t *testing.T) {
	bubble(t, func(t *testing.T, w kedgetest.Wire) {
		c := w.Connect(t, curated(t, newShop("north"), gateway.Curation{
			Deny:  []string{"who*", "pitch", "shop://private/*", "shop://words/{word}"},
			Tools: map[string]gateway.ToolRule{"whoami": {Name: "renamed"}},
		}), nil)
		is(t, keys(t, c, catalog.Tools), "ask link slow")
		is(t, keys(t, c, catalog.Resources), "shop://sign ui://north")
		is(t, keys(t, c, catalog.Prompts)+keys(t, c, catalog.Templates), "")
		for _, name := range []string{"whoami", "Whoami", "renamed", "whoam"} {
			has(t, call(t, c, name, `{}`), "no tool named", "!did you mean")
		}
		has(t, send(t, c, mcp.MethodGetPrompt, `{"name":"pitc"}`), "no prompt named", "!pitch")
		has(t, send(t, c, mcp.MethodComplete, `{"ref":{"type":"ref/prompt","name":"pitch"},"argument":{"name":"word","value":""}}`), "no prompt named")
		has(t, send(t, c, mcp.MethodComplete, `{"ref":{"type":"ref/resource","uri":"shop://words/{word}"},"argument":{"name":"word","value":""}}`), "no resource")
		has(t, read(t, c, "shop://words/rope"), "no resource")
		has(t, send(t, c, mcp.MethodCallTool, `{"name":"link"}`), "withheld", "!sesame", "!rope", "shop.example")
		has(t, send(t, c, "shop/hours", `{}`), "not served")
		if l, err := c.Listen(t.Context(), mcp.Subscription{URIs: []string{"shop://private/key"}}); err == nil {
			is(t, fmt.Sprint(l.Accepted.URIs), "[]")
			l.Close()
		}
	})
}

func TestPatternsHoldForEverySpellingOfAURI(t *testing.T) {
	lenient := mcp.HandlerFunc(func(context.Context, *mcp.Request) (mcp.Object, error) { return object(`{"contents":[]}`), nil })
	for name, c := range map[string]gateway.Curation{
		"deny":  {Deny: []string{"file:///docs/private/*", "file:///*.key", "shop://vault/*", "https://shop.example/admin"}},
		"allow": {Allow: []string{"file:///docs/public/*.md"}},
	} {
		g := curated(t, lenient, c)
		for uri, want := range map[string]bool{
			"file:///docs/public/a.md":                   true,
			"file:///docs/private/a.md":                  false,
			"FILE:///docs/Private/a.md":                  false,
			"file:/docs//./%70rivate/a.md":               false,
			"file://localhost/docs/private/a.md":         false,
			"file://ann@localhost:/docs/private/a.md":    false,
			"shop://ann:pw@vault:/key":                   false,
			"https://shop.example:443/admin":             false,
			"file:///docs/public/../private/a.md":        false,
			"file:///docs/public/%2e%2e%5Cprivate/a.md":  false,
			"file:///docs/public/%2e%2e/private/a%zz.md": false,
			"file:///docs/public/a.key?x":                false,
		} {
			_, err := g.Handle(t.Context(), &mcp.Request{Method: mcp.MethodReadResource, Params: object(fmt.Sprintf(`{"uri":%q}`, uri))})
			if (err == nil) != want {
				t.Errorf("%s: %s: got %v", name, uri, err)
			}
		}
	}
}

func TestAllowIsAllThatIsServed(t *testing.T) {
	bubble(t, func(t *testing.T, w kedgetest.Wire) {
		north, south := newShop("north"), newShop("south")
		c := w.Connect(t, serve(t,
			gateway.Source{Name: "a", Handler: north, Allow: []string{"whoami"}},
			gateway.Source{Name: "b", Handler: south, Allow: []string{"whoami", "s*w"}},
		), nil)
		is(t, keys(t, c, catalog.Tools), "whoami slow")
		is(t, call(t, c, "whoami", `{}`)+call(t, c, "slow", `{}`), "northsouth")
		is(t, keys(t, c, catalog.Resources)+keys(t, c, catalog.Prompts), "")
		has(t, read(t, c, "a+shop://sign"), "no resource")
	})
}

func TestScopesGuardEveryRoute(t *testing.T) {
	g := curated(t, newShop("north"), gateway.Curation{Scopes: []string{"shop"}, Tools: map[string]gateway.ToolRule{
		"whoami": {Name: "who", Scopes: []string{"admin"}},
		"slow":   {Resource: "docs://slow", Scopes: []string{"admin"}},
	}})
	for _, r := range []struct{ method, params, needs string }{
		{mcp.MethodCallTool, `{"name":"link"}`, "shop"},
		{mcp.MethodCallTool, `{"name":"who"}`, "shop admin"},
		{mcp.MethodReadResource, `{"uri":"docs://slow"}`, "shop admin"},
		{mcp.MethodReadResource, `{"uri":"shop://sign"}`, "shop"},
		{mcp.MethodGetPrompt, `{"name":"pitch","arguments":{"word":"rope"}}`, "shop"},
		{mcp.MethodComplete, `{"ref":{"type":"ref/prompt","name":"pitch"},"argument":{"name":"word","value":""}}`, "shop"},
		{mcp.MethodListen, `{"notifications":{"resourceSubscriptions":["shop://sign"]}}`, "shop"},
	} {
		req := &mcp.Request{Method: r.method, Params: object(r.params)}
		_, err := as(g, "ann", "admin").Handle(t.Context(), req)
		has(t, fmt.Sprint(err), fmt.Sprintf("the scope %q", r.needs))
		if r.method != mcp.MethodListen {
			_, err = as(g, "ann", "admin", "shop").Handle(t.Context(), req)
			is(t, fmt.Sprint(err), "<nil>")
		}
	}
	_, err := as(g, "ann", "shop").Handle(t.Context(), &mcp.Request{Method: mcp.MethodCallTool, Params: object(`{"name":"whoami"}`)})
	has(t, fmt.Sprint(err), "no tool named")
}

const issueTool = `{"name":"create","description":"Old.","inputSchema":{"type":"object","additionalProperties":true,"required":["org","title"],"properties":{` +
	`"org":{"type":"string","maxLength":6,"x-mcp-header":"Org"},"title":{"type":"string"},"n":{"type":"integer","x-mcp-header":"N"}}}}`

func TestRulesRewriteATool(t *testing.T) {
	bubble(t, func(t *testing.T, w kedgetest.Wire) {
		source := &plain{tools: issueTool}
		rule := gateway.ToolRule{
			Name: "report", Description: "Report a fault.", Parameters: map[string]string{"title": "One line."},
			Examples: []string{"it broke"}, Fixed: object(`{"org":"acme"}`),
		}
		c := w.Connect(t, curated(t, source, gateway.Curation{Tools: map[string]gateway.ToolRule{"create": rule}}), nil)
		has(t, send(t, c, mcp.MethodListTools, `{}`), `"name":"report"`, "Report a fault.", "One line.", `["it broke"]`, `"required":["title"]`, "!org", "!Old.")
		is(t, keys(t, c, catalog.Tools), "report")
		has(t, call(t, c, "report", `{"title":"x","n":"7"}`), `"name":"create"`, `{"title":"x","n":7,"org":"acme"}`, "Mcp-Param-N:[7]", "Mcp-Param-Org:[acme]")
		has(t, call(t, c, "create", `{"title":"x","org":"other"}`), "no tool named")
		for _, args := range []string{`{"title":"x","org":"other"}`, `{"title":"x","ORG":"other"}`, `{"title":"x","org":null}`} {
			has(t, call(t, c, "report", args), "is set by the server", "!acme")
		}
		has(t, send(t, c, mcp.MethodCallTool, `{"name":"report","arguments":"{\"title\":\"x\",\"org\":\"other\"}"}`), "object", "!other")
		has(t, call(t, c, "report", `{}`), "title", "has not run", "!org")

		// Without the parameter, the source would run the tool with no limit at all.
		source.offer(`{"name":"create","inputSchema":{"type":"object","properties":{"title":{}}}}`)
		is(t, keys(t, c, catalog.Tools), "")
		has(t, call(t, c, "report", `{"title":"x"}`), "holds back")
	})
}

func TestAFixedValueStaysOutOfErrors(t *testing.T) {
	g := curated(t, &plain{tools: issueTool}, gateway.Curation{Tools: map[string]gateway.ToolRule{"create": {Fixed: object(`{"org":"open sesame"}`)}}})
	result, _ := g.Handle(t.Context(), &mcp.Request{Method: mcp.MethodCallTool, Params: object(`{"name":"create","arguments":{"title":"x"}}`)})
	has(t, string(result.JSON()), "configuration fixes", "!sesame")
}

func TestMirroredHeadersAreChecked(t *testing.T) {
	_, err := curated(t, &plain{tools: issueTool}, gateway.Curation{}).Handle(t.Context(), &mcp.Request{
		Method: mcp.MethodCallTool, Header: http.Header{"Mcp-Param-Org": {"acme"}},
		Params: object(`{"name":"create","arguments":{"title":"x","org":"other"}}`),
	})
	has(t, fmt.Sprint(err), "send the header Mcp-Param-Org")
}

func TestAToolAsAResource(t *testing.T) {
	bubble(t, func(t *testing.T, w kedgetest.Wire) {
		rule := gateway.ToolRule{Resource: "docs://guide", Fixed: object(`{"org":"acme","title":"guide"}`)}
		c := w.Connect(t, curated(t, &plain{tools: issueTool + "," + oneTool}, gateway.Curation{Tools: map[string]gateway.ToolRule{"create": rule}}), nil)
		is(t, keys(t, c, catalog.Tools), "t")
		has(t, send(t, c, mcp.MethodListResources, `{}`), `{"uri":"docs://guide","name":"create","description":"Old.","_meta":{"kedge/tool":{"name":"docs://guide",`, "!acme", `!"org"`)
		has(t, read(t, c, "docs://guide"), `"uri":"docs://guide"`, `\"title\":\"guide\"`)
		for _, name := range []string{"create", "docs://guide"} {
			has(t, call(t, c, name, `{}`), "no tool named")
		}
	})
}

func TestAParameterCannotBeGivenAgainInAnotherCase(t *testing.T) {
	g := curated(t, &plain{tools: oneTool}, gateway.Curation{Deny: []string{"drop", "shop://private/*"}})
	for _, r := range []struct{ method, params string }{
		{mcp.MethodCallTool, `{"name":"t","Name":"drop"}`},
		{mcp.MethodCallTool, `{"name":"t","argumentſ":{"org":"other"}}`},
		{mcp.MethodReadResource, `{"uri":"shop://sign","URI":"shop://private/key"}`},
		{mcp.MethodGetPrompt, `{"name":"pitch","NAME":"drop"}`},
		{mcp.MethodGetTask, `{"taskId":"mine","taskID":"yours"}`},
		{mcp.MethodListen, `{"notifications":{},"Notifications":{"resourceSubscriptions":["shop://private/key"]}}`},
		{mcp.MethodComplete, `{"ref":{"type":"ref/resource","uri":"shop://sign","Uri":"shop://private/{x}"}}`},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		_, err := g.Handle(ctx, &mcp.Request{Method: r.method, Params: object(r.params)})
		cancel()
		has(t, fmt.Sprint(r.params, err), "in other letter case")
	}
}

func TestCompletionsLeaveOutWhatIsDenied(t *testing.T) {
	source := mcp.HandlerFunc(func(context.Context, *mcp.Request) (mcp.Object, error) {
		return object(`{"completion":{"values":["public","Private","a.key"],"total":3}}`), nil
	})
	g := curated(t, source, gateway.Curation{Deny: []string{"file:///private/*", "file:///public/*.key"}})
	for _, c := range []struct{ template, argument, given, want string }{
		{"file:///{dir}/{name}", "dir", `{}`, `{"values":["public","a.key"]}`},
		{"file:///{dir}/{name}", "name", `{"dir":"private"}`, `{"values":[]}`},
		{"file:///{dir}/{name}", "name", `{"dir":"other"}`, `{"values":["public","Private","a.key"],"total":3}`},
		{"file:///public{/name}{?v}", "name", `{}`, `{"values":["public","Private"]}`},
	} {
		result, _ := g.Handle(t.Context(), &mcp.Request{Method: mcp.MethodComplete, Params: object(fmt.Sprintf(
			`{"ref":{"type":"ref/resource","uri":%q},"argument":{"name":%q,"value":""},"context":{"arguments":%s}}`, c.template, c.argument, c.given))})
		is(t, string(result.Get("completion")), c.want)
	}
}
