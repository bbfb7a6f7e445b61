package check

import (
	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/internal/check/probe"
)

var deploymentRules = []Rule{
	{"session-lost", Error, nil,
		"A session is known only to the replica that opened it, and a balancer sends its requests to the others. Hosts then fail at random, and Copilot Studio does not recover.",
		"Run the server without sessions (Stateless in the official Go SDK), keep them in a shared store, or run one replica. Affinity by cookie does not help a host that keeps none.",
		seen(probe.SessionLost)},
	{"single-session", Error, nil,
		"The server takes only one session, and Copilot Studio opens a new one on every turn.",
		"Make a new transport for each initialize, or run without sessions.",
		seen(probe.SingleSession)},
	{"buffered-stream", Warning, nil,
		"Something holds back the start of a stream, so progress, questions and changes arrive late or never.",
		"Flush each event, send X-Accel-Buffering: no, and turn off the proxy's buffering and compression for this path.",
		seen(probe.Buffered)},
	{"any-origin", Warning, nil,
		"A web page can use the server through its visitor's browser, by DNS rebinding. The specification requires a check.",
		"Answer 403 to an Origin that you do not know.",
		seen(probe.AnyOrigin).curedBy(byGateway)},
	{"list-differs", Warning, nil,
		"Two requests in a row got different tools, so a call may reach a replica that lacks its tool or has another shape of it.",
		"Deploy one version to every replica, and keep times and counts out of descriptions.",
		seen(probe.ListDiffers)},
	{"order-differs", Advice, nil,
		"Tools in a changing order defeat the host's prompt cache, and move tools past any limit on their number.",
		"Sort them.",
		seen(probe.OrderDiffers)},
	{"plain-http", Warning, copilot,
		"A custom connector reaches a server only over HTTPS.",
		"Serve it over TLS, and check it at its public URL.",
		when(func(s *subject) string {
			if s.URL == nil || s.URL.Scheme == "https" || authmeta.OnLoopback(s.URL) {
				return ""
			}
			return "the URL starts with http://"
		})},
}
