package check_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/check/probe"
	"github.com/kedge-mcp/kedge/internal/header"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// A setup starts a server.
type setup func(*testing.T) probe.Target

// An example is a server that breaks a rule, and one that just keeps it. If the
// second is nil, it is the server with no fault.
type example struct{ bad, good setup }

func serving(tools, hello string, fault func(*request) bool) setup {
	return func(t *testing.T) probe.Target {
		return atURL(listen(t, &server{tools: tools, hello: hello, fault: fault}))
	}
}

func faulty(fault func(*request) bool) setup { return serving("", "", fault) }
func listing(tools ...string) setup          { return serving(strings.Join(tools, ","), "", nil) }

func (s setup) with(change func(*probe.Target)) setup {
	return func(t *testing.T) probe.Target {
		target := s(t)
		change(&target)
		return target
	}
}

func impatient(t *probe.Target) { t.Wait = time.Second }

func calling(t *probe.Target) {
	t.Call = &probe.Call{Tool: "find_orders", Arguments: func(json.RawMessage) (mcp.Object, error) { return nil, nil }}
}

const key = "k3y-0f-the-harbour"

func withKey(t *probe.Target) { t.Options.Header.Set("Authorization", "Bearer "+key) }

// tool is the good tool with other members, given as names and JSON.
func tool(members ...string) string {
	t, _ := mcp.ParseObject([]byte(goodTool))
	for i := 0; i < len(members); i += 2 {
		if t = t.With(members[i], []byte(members[i+1])); members[i+1] == "" {
			t = t.Without(members[i])
		}
	}
	return string(t.JSON())
}

func quoted(text string) string   { return string(jsonx.Quote(text)) }
func named(name string) setup     { return listing(tool("name", quoted(name))) }
func described(text string) setup { return listing(tool("description", quoted(text))) }
func takes(schema string) setup   { return listing(tool("inputSchema", schema)) }
func has(properties string) setup {
	return takes(`{"type":"object","properties":{` + properties + `}}`)
}
func amount(keywords string) setup {
	return has(`"amount":{"description":"How many to buy",` + keywords + `}`)
}

func returns(keywords string) setup {
	return listing(tool("outputSchema", `{"type":"object","properties":{"total":{`+keywords+`}}}`))
}

// many lists n tools that are not alike, each padded with so many bytes.
func many(n, padding int) setup {
	tools := make([]string, n)
	for i := range tools {
		tools[i] = tool("name", fmt.Sprintf(`"t%d"`, i), "description", fmt.Sprintf(`"Harbour%d berth%[1]d vessel%[1]d"`, i),
			"inputSchema", `{"type":"object","properties":{},"$comment":"`+strings.Repeat("x", padding)+`"}`)
	}
	return listing(tools...)
}

func resultOf(size int) setup {
	return faulty(func(r *request) bool {
		return r.is("tools/call") && r.reply(`{"content":[{"type":"text","text":"`+strings.Repeat("x", size)+`"}]}`)
	}).with(calling)
}

func refusing(status int, when func(*request) bool) setup {
	return faulty(func(r *request) bool { return when(r) && r.refuse(status, "no") })
}

// guarded wants the key, and publishes documents by path. In them and in the
// challenge, ~ is its origin.
func guarded(challenge string, documents ...string) setup {
	return faulty(func(r *request) bool {
		fill := strings.NewReplacer("~", "http://"+r.Host).Replace
		for i := 0; i < len(documents); i += 2 {
			if r.URL.Path == documents[i] {
				return r.json("%s", fill(documents[i+1]))
			}
		}
		if !strings.HasPrefix(r.URL.Path, "/mcp") || strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") == key {
			return false
		}
		if challenge != "" {
			r.w.Header().Set("WWW-Authenticate", fill(challenge))
		}
		return r.refuse(http.StatusUnauthorized, "who?")
	})
}

const (
	issuerPath = "/.well-known/oauth-authorization-server"
	endpoints  = `"issuer":"~","authorization_endpoint":"~/authorize","token_endpoint":"~/token"`
	pkce       = `,"code_challenge_methods_supported":["S256"]`
	registers  = `,"registration_endpoint":"~/register"`
	entra      = `,"cloud_instance_name":"microsoftonline.com"`
)

func oauth(resource, issuer string) setup {
	return guarded(`Bearer resource_metadata="~/resource"`,
		"/resource", `{"authorization_servers":["~"],`+cmp.Or(resource, `"resource":"~/mcp"`)+`}`,
		issuerPath, "{"+cmp.Or(issuer, endpoints+pkce+registers)+"}").with(withKey)
}

func entraWith(scope string) setup {
	return oauth(`"resource":"~/mcp","scopes_supported":["`+scope+`"]`, endpoints+entra)
}

// realServer is one of Kedge's own, behind front.
func realServer(front func(http.ResponseWriter, *http.Request) bool) setup {
	return func(t *testing.T) probe.Target {
		s := kedge.NewServer("shop", "1", nil)
		kedge.AddTool(s, mcp.Tool{Name: "greet"}, func(context.Context, struct{}) (string, error) { return "Ahoy", nil })
		h := kedge.NewHTTPHandler(s, nil)
		t.Cleanup(func() { _ = h.Shutdown(context.Background()) })
		return atURL(listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !front(w, r) {
				h.ServeHTTP(w, r)
			}
		})))
	}
}

// legacy has only HTTP+SSE.
func legacy(t *testing.T) probe.Target {
	h := kedge.NewHTTPHandler(kedge.NewServer("shop", "1", nil), &kedge.HTTPOptions{LegacySSE: true})
	t.Cleanup(func() { _ = h.Shutdown(context.Background()) })
	return atURL(listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && r.URL.RawQuery == "" {
			w.WriteHeader(http.StatusMethodNotAllowed)
		} else {
			h.ServeHTTP(w, r)
		}
	})))
}

// remote has a public name, which leads to loopback.
func remote(t *testing.T) probe.Target {
	address := strings.TrimSuffix(strings.TrimPrefix(listen(t, new(server)), "http://"), "/mcp")
	target := atURL("http://shop.invalid/mcp")
	target.Options.HTTPClient = &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}}}
	target.Anonymous = target.Options.HTTPClient.Transport
	return target
}

func alternating(a, b string) setup {
	return faulty(func(r *request) bool {
		return r.is("tools/list") && r.reply(`{"tools":[`+[]string{a, b}[r.requests%2]+`]}`)
	})
}

var otherTool = tool("name", `"ship_parcel"`, "description", `"Hand goods to the carrier, and print their label."`)

var examples = map[string]example{
	"unreachable": {bad: refusing(500, func(*request) bool { return true })},
	"slow-reply":  {bad: faulty((*request).hang).with(impatient)},
	"list-fails":  {bad: faulty(func(r *request) bool { return r.is("tools/list") && r.fail(mcp.CodeInternal) })},
	"call-fails": {faulty(func(r *request) bool { return r.is("tools/call") && r.drop() }).with(calling),
		faulty(func(r *request) bool { return r.is("tools/call") && r.fail(mcp.CodeInvalidParams) }).with(calling)},
	"undeclared-tools": {bad: serving("", hello(""), nil),
		good: serving("", hello(""), func(r *request) bool { return r.is("tools/list") && r.fail(mcp.CodeMethodNotFound) })},
	"invalid-message": {bad: serving("", `"capabilities":{"tools":{}},"serverInfo":{"name":"shop"},"instructions":"Orders."`, nil)},
	"stray-output": {
		func(*testing.T) probe.Target { return child("Listening\n") },
		func(*testing.T) probe.Target { return child("") }},
	"unanswered-capability": {serving("", hello(`"tools":{},"prompts":{}`), nil),
		serving("", hello(`"tools":{},"resources":{}`), func(r *request) bool { return r.is("resources/list") && r.reply(`{"resources":[]}`) })},
	"paged-tools": {bad: faulty(func(r *request) bool {
		return r.is("tools/list") && r.m.Params.Get("cursor") == nil && r.reply(`{"tools":[`+otherTool+`],"nextCursor":""}`)
	})},

	"handshake-fails": {bad: faulty(func(r *request) bool {
		if r.URL.Path == "/mcp" {
			http.Redirect(r.w, r.Request, "/mcp/", http.StatusTemporaryRedirect)
		}
		return r.URL.Path == "/mcp"
	})},
	"legacy-transport": {bad: legacy},
	"stateless-only": {realServer(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get(header.Method) == "" {
			w.WriteHeader(http.StatusBadRequest)
		}
		return r.Header.Get(header.Method) == ""
	}), realServer(func(http.ResponseWriter, *http.Request) bool { return false })},
	"string-id": {bad: faulty(func(r *request) bool {
		if r.m.ID != nil {
			r.m.ID = []byte(strings.Trim(string(r.m.ID), `"`))
		}
		return false
	})},
	"old-revision":   {bad: refusing(400, func(r *request) bool { return strings.Contains(r.body, "2024-11-05") })},
	"version-header": {bad: refusing(400, func(r *request) bool { return r.is("tools/list") && r.Header.Get(header.Version) == "" })},
	"media-types":    {bad: refusing(415, func(r *request) bool { return strings.Contains(r.Header.Get("Content-Type"), ";") })},
	"extra-fields":   {bad: refusing(422, func(r *request) bool { return r.m.Params.Get("sessionContext") != nil })},
	"trailing-slash": {bad: refusing(404, func(r *request) bool { return r.URL.Path != "/mcp" })},
	"other-revision": {bad: faulty(func(r *request) bool {
		return r.is("initialize") && r.Header.Get("Origin") == "" && r.initialize("2025-06-18")
	})},
	"null-id":       {bad: refusing(400, func(r *request) bool { return strings.Contains(r.body, `"id":null`) })},
	"stale-session": {bad: refusing(404, func(r *request) bool { return r.is("initialize") && r.session() != "" })},
	"streamed-reply": {bad: faulty(func(r *request) bool {
		if r.is("tools/list") {
			r.w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(r.w, "data: {\"jsonrpc\":\"2.0\",\"id\":%s,\"result\":{\"tools\":[%s]}}\n\n", r.m.ID, strings.ReplaceAll(goodTool, "\n", ""))
		}
		return r.is("tools/list")
	})},
	"failure-status": {refusing(500, func(r *request) bool { return r.is("tools/call") }).with(calling),
		faulty(func(r *request) bool { return r.is("tools/call") && r.reply(`{"content":[],"isError":true}`) }).with(calling)},
	"blank-inputs": {faulty(func(r *request) bool {
		return strings.Contains(r.body, `"customer":""`) && r.fail(mcp.CodeInvalidParams)
	}).with(calling),
		faulty(nil).with(calling)},

	"invalid-tool":     {bad: listing(tool("annotations", `{"readOnlyHint":"yes"}`))},
	"duplicate-name":   {listing(goodTool, goodTool), listing(goodTool, otherTool)},
	"invalid-schema":   {amount(`"type":"int"`), amount(`"type":"string","pattern":"^(?!0)\\d+$"`)},
	"malformed-schema": {bad: takes(`{"type":"string"}`)},
	"exclusive-bound":  {amount(`"type":"integer","exclusiveMinimum":0`), has(`"exclusiveMinimum":{"type":"integer","description":"A name, and no keyword"}`)},
	"boolean-bound":    {amount(`"type":"integer","minimum":0,"exclusiveMinimum":true`), amount(`"type":"integer","minimum":1`)},
	"type-array":       {amount(`"type":["integer","null"]`), returns(`"type":["integer","null"]`)},
	"ref": {takes(`{"type":"object","properties":{"amount":{"$ref":"#/$defs/n"}},"$defs":{"n":{"type":"integer","description":"How many to buy"}}}`),
		amount(`"type":"string","default":"$ref"`)},
	"top-level-union": {takes(`{"type":"object","properties":{},"anyOf":[{"required":["a"]},{"required":["b"]}]}`),
		amount(`"anyOf":[{"type":"integer"},{"type":"string"}]`)},
	"no-items":      {amount(`"type":"array"`), returns(`"type":"array"`)},
	"no-properties": {takes(`{"type":"object"}`), amount(`"type":"object","additionalProperties":{"type":"string"}`)},
	"open-object":   {amount(`"type":"object","additionalProperties":{"type":"string"}`), amount(`"type":"object","properties":{}`)},
	"true-schema":   {amount(`"type":"array","items":true`), amount(`"type":"object","properties":{},"additionalProperties":true`)},
	"odd-name":      {named("find orders"), named(strings.Repeat("n", 64))},
	"risky-name":    {named(strings.Repeat("n", 49)), named(strings.Repeat("n", 48))},
	"unnamed-enum":  {amount(`"type":"string","enum":["few","lots"]`), amount(`"type":"string","enum":["many"]`)},
	"output-schema": {returns(`"type":["integer","null"]`), returns(`"type":"integer"`)},
	"no-tools":      {bad: listing(" ")},
	"tool-limit":    {many(129, 0), many(128, 0)},
	"tool-cutoff":   {many(71, 0), many(70, 0)},
	"reply-limit":   {resultOf(5_100_000), resultOf(460_000)},
	"large-reply":   {many(1, 460_000), resultOf(440_000)},

	"session-lost":    {bad: refusing(404, func(r *request) bool { return r.session() != "" && !r.is("initialize") && r.requests%2 == 0 })},
	"single-session":  {bad: refusing(400, func(r *request) bool { return r.is("initialize") && r.opened > 0 })},
	"buffered-stream": {faulty(func(r *request) bool { return r.Method == http.MethodGet && r.hang() }).with(impatient), faulty(flushes)},
	"any-origin": {bad: faulty(func(r *request) bool {
		r.Header.Del("Origin")
		return false
	})},
	"list-differs":  {alternating(goodTool, otherTool), alternating(goodTool+","+otherTool, otherTool+","+goodTool)},
	"order-differs": {alternating(goodTool+","+otherTool, otherTool+","+goodTool), listing(goodTool, otherTool)},
	"plain-http":    {bad: remote},

	"not-signed-in":        {oauth("", "").with(func(t *probe.Target) { t.Options.Header.Del("Authorization") }), oauth("", "")},
	"no-api-key":           {guarded("Bearer"), guarded("Bearer").with(withKey)},
	"credentials-refused":  {guarded("Bearer").with(func(t *probe.Target) { t.Options.Header.Set("Authorization", "Bearer another") }), guarded("Bearer")},
	"no-challenge":         {guarded("").with(withKey), guarded(`Bearer realm="shop"`).with(withKey)},
	"resource-metadata":    {oauth(`"resource":"~/other"`, ""), oauth("", "")},
	"no-resource-metadata": {guarded("Bearer", issuerPath, "{"+endpoints+pkce+registers+"}").with(withKey), oauth("", "")},
	"issuer-metadata":      {oauth("", `"issuer":"~/tenant"`), oauth("", "")},
	"no-pkce":              {oauth("", endpoints+registers), entraWith("api://1/read")},
	"no-code-grant":        {oauth("", endpoints+`,"grant_types_supported":["client_credentials"]`), oauth("", "")},
	"entra-scope":          {entraWith("read"), entraWith("api://1/read")},
	"entra-resource":       {entraWith("api://1/read"), entraWith("~/mcp/read")},
	"manual-registration":  {oauth("", endpoints+pkce), oauth("", endpoints+pkce+`,"client_id_metadata_document_supported":true`)},
	"bearer-prefix": {faulty(func(r *request) bool {
		r.w.Header().Set("WWW-Authenticate", "Bearer")
		return r.Header.Get("Authorization") != "Bearer "+key && r.refuse(http.StatusUnauthorized, "who?")
	}).with(withKey), guarded("Bearer").with(withKey)},

	"many-tools": {many(16, 0), many(15, 0)},
	"token-cost": {many(5, 9000), many(5, 7000)},
	"no-instructions": {serving("", `"capabilities":{"tools":{}},"serverInfo":{"name":"shop","version":"1"}`, nil),
		serving("", `"capabilities":{"tools":{}},"serverInfo":{"name":"shop","version":"1","description":"A shop's orders."}`, nil)},
	"no-description":    {bad: listing(tool("description", ""))},
	"vague-description": {described("A tool that finds the order data."), described("顧客の注文を日付で検索します")},
	"manual-as-description": {described("Find purchases: those of ${CUSTOMER}, by \"date\".\r\n\r\nArgs:\r\n  customer: who"),
		described("Find a customer's purchases. Returns: one line for each.")},
	"placeholder":           {described("TBD"), described("Todo lists of a customer, with their due dates.")},
	"undescribed-parameter": {has(`"sort by: a/b":{"type":"string","title":"Sort By"}`), has(`"amount":{"anyOf":[{"type":"integer","description":"How many"}]}`)},
	"cryptic-parameter":     {has(`"arg1":{"type":"string","description":"The value"}`), has(`"q":{"type":"string","description":"Words to search for"}`)},
	"no-annotations":        {listing(tool("annotations", `{"title":"Orders"}`)), listing(tool("annotations", `{"destructiveHint":false}`))},
	"should-be-resource": {listing(otherTool, tool("name", `"get_style_guide"`, "inputSchema", `{"type":"object","properties":{}}`)),
		named("search_docs")},
	"should-be-prompt": {described("Returns a detailed prompt for reviewing an order."), described("Generates a picture from a prompt that the user gives.")},
	"similar-tools":    {listing(otherTool, goodTool, tool("name", `"find_order"`)), listing(goodTool, otherTool)},
}

// flushes opens a stream at once.
func flushes(r *request) bool {
	if r.Method != http.MethodGet {
		return false
	}
	r.w.Header().Set("Content-Type", "text/event-stream")
	_ = http.NewResponseController(r.w).Flush()
	return r.hang()
}
