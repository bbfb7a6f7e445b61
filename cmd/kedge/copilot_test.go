package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/testenv"
)

// TestCopilotStudio replays what that host is reported to send on every turn.
func TestCopilotStudio(t *testing.T) {
	t.Parallel()
	s := serveDemo(t)
	session := "stale-id-from-an-earlier-deploy"
	for _, url := range []string{s.URL, s.URL + "/"} {
		post := func(body string) reply {
			r := send(http.MethodPost, url, body,
				"Accept", "application/json,text/event-stream",
				"Content-Type", "application/json; charset=utf-8",
				"User-Agent", "CopilotStudio PowerFx/1.99.0-local",
				"x-ms-client-principal-name", "someone@example.com",
				"x-ms-correlation-id", "0f8fad5b-d9cb-469f-a165-70867728950e",
				sessionHeader, session)
			if kind := r.header.Get("Content-Type"); r.body != "" && !strings.HasPrefix(kind, "application/json") {
				t.Errorf("the reply to %s is %q, not plain JSON", body, kind)
			}
			return r
		}
		call := func(params string) reply {
			return post(`{"jsonrpc":"2.0","id":"3","method":"tools/call","params":` + params + `}`)
		}

		session = post(`{"jsonrpc":"2.0","id":"1","method":"initialize","params":{"protocolVersion":"2024-11-05","capabilities":{},
			"clientInfo":{"name":"mcs","version":"1.0.0","agentName":"Sales","channelId":"pva-studio"},"sessionContext":{}}}`).
			expect(t, http.StatusOK, `"id":"1"`, `"protocolVersion":"2024-11-05"`).header.Get(sessionHeader)
		for _, id := range []string{``, `"id":null,`} {
			if r := post(`{"jsonrpc":"2.0",`+id+`"method":"notifications/initialized"}`).expect(t, http.StatusAccepted); r.body != "" {
				t.Errorf("a notification got the body %s", r.body)
			}
		}
		tools := post(`{"jsonrpc":"2.0","id":"2","method":"tools/list","params":{}}`).
			expect(t, http.StatusOK, `"id":"2"`, `"describe_tables"`, `"run_query"`, `"search_records"`)
		for _, breaks := range []string{`"$ref"`, `"exclusiveM`, `"type":[`, `"anyOf"`, `"oneOf"`, `"allOf"`, `"nextCursor"`} {
			if strings.Contains(tools.body, breaks) {
				t.Errorf("the list has %s: %s", breaks, tools.body)
			}
		}
		for _, blank := range []string{`{}`, `{"tables":null}`, `{"tables":""}`, `{"tables":[]}`} {
			if r := call(`{"name":"describe_tables","arguments":`+blank+`}`).expect(t, http.StatusOK, `"id":"3"`, "accounts"); strings.Contains(r.body, `"isError":true`) {
				t.Errorf("%s was refused: %s", blank, r.body)
			}
		}
		call(`{"name":"search_records","arguments":{"text":"goncalves"}}`).expect(t, http.StatusOK, "Gonçalves")
		call(`{"name":"run_query","arguments":{"sql":"DROP TABLE accounts"}}`).expect(t, http.StatusOK, `"isError":true`)
	}

	testenv.Eventually(t, "the correlation id is logged", func() bool {
		return strings.Contains(s.Output(), "correlation_id=0f8fad5b-d9cb-469f-a165-70867728950e status=202")
	})
	if strings.Contains(s.Output(), "someone@") || strings.Contains(s.Output(), session) {
		t.Error("the log holds a name that nothing vouches for, or a session's id")
	}
}
