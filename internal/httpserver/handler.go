// Package httpserver carries an [adapter.Endpoint]'s messages over Streamable
// HTTP and, if asked, over the older HTTP+SSE transport.
package httpserver

import (
	"cmp"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/auth"
	"github.com/kedge-mcp/kedge/internal/adapter"
	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/header"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/internal/sse"
)

const (
	jsonType = "application/json"
	// readTimeout bounds the sending of a body, and writeTimeout a client's
	// reading of one reply or event.
	readTimeout, writeTimeout = time.Minute, 30 * time.Second
)

// Config is the part of kedge.HTTPOptions that concerns HTTP itself.
type Config struct {
	Guard     *Guard
	Auth      auth.Authenticator
	RateLimit int
	MaxBody   int64
	LegacySSE bool
}

// A Handler serves the MCP endpoint, at whatever path it is mounted.
type Handler struct {
	Config
	endpoint  *adapter.Endpoint
	node      *cluster.Node
	journal   journal
	legacy    legacyStreams
	limiter   *quota.Rate // or nil
	memory    *quota.Quota
	stopwatch stopwatch
}

// New returns a Handler for endpoint, whose Node is node.
func New(endpoint *adapter.Endpoint, node *cluster.Node, config Config) *Handler {
	h := &Handler{Config: config, endpoint: endpoint, node: node, memory: newMemory(config.MaxBody)}
	if config.RateLimit > 0 {
		h.limiter = quota.NewRate(config.RateLimit)
	}
	h.journal.join(node)
	h.legacy.join(node)
	return h
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{Handler: h, w: w, r: r}
	x.peer = adapter.Peer{Token: header.First(r.Header, header.Session), Header: r.Header}
	x.acceptsJSON, x.acceptsSSE = accepted(r.Header["Accept"])
	if x.acceptsSSE {
		x.peer.Out = x
	}
	defer x.close()
	if err := x.serve(); err != nil {
		x.fail(nil, err)
	}
}

func (x *exchange) serve() error {
	preflight, err := false, x.Guard.check(x.r)
	if err == nil {
		preflight, err = x.cors()
	}
	switch {
	case err != nil:
		x.logRefusal(err)
		return err
	case preflight:
		return nil
	case x.wantsMetadata():
		return x.metadata()
	}
	if err := x.authenticate(); err != nil {
		return err
	}
	if x.r.Method == http.MethodPost {
		return x.post()
	}
	if err := x.limit(nil); err != nil {
		return err
	}
	switch x.r.Method {
	case http.MethodGet:
		return x.get()
	case http.MethodDelete:
		return x.delete()
	}
	return x.notAllowed("this is an MCP endpoint; send it JSON-RPC by POST")
}

func (x *exchange) notAllowed(why string) error {
	x.w.Header().Set("Allow", "POST")
	return refuse(http.StatusMethodNotAllowed, "%s", why)
}

func (x *exchange) post() error {
	if !x.acceptsJSON && !x.acceptsSSE {
		return refuse(http.StatusNotAcceptable, "the Accept header must allow %s or %s", jsonType, sse.MediaType)
	}
	body, err := x.body()
	if err = cmp.Or(x.limit(body), err); err != nil {
		return err
	}
	if x.LegacySSE && x.r.URL.Query().Has(legacyParam) {
		return x.postLegacy(body)
	}
	if jsonrpc.IsBatch(body) {
		return x.postBatch(body)
	}
	msg, problem := jsonrpc.Parse(body)
	if problem != nil {
		x.fail(msg.ID, adapter.Malformed{Err: problem})
		return nil
	}
	if err := x.admit(); err != nil && msg.IsRequest() {
		x.fail(msg.ID, err)
		return nil
	}
	call, err := x.endpoint.Accept(x.r.Context(), msg, &x.peer)
	if err != nil {
		x.fail(msg.ID, err)
		return nil
	}
	x.session, x.requestID, x.stateless = call.Session, msg.ID, call.Stateless
	result, err := call.Run()
	switch {
	case errors.Is(err, adapter.ErrCancelled):
		x.silence()
	case err != nil:
		x.fail(msg.ID, err)
	case !msg.IsRequest():
		x.w.WriteHeader(http.StatusAccepted)
	default:
		if call.StartsSession() {
			x.w.Header().Set(header.Session, x.peer.Token)
		}
		x.respond(http.StatusOK, (&jsonrpc.Message{ID: msg.ID, Result: result}).Append)
	}
	return nil
}

func (x *exchange) postBatch(body []byte) error {
	if err := x.admit(); err != nil {
		return err
	}
	responses, err := x.endpoint.Batch(x.r.Context(), body, &x.peer)
	switch {
	case err != nil:
		return err
	case len(responses) > 0:
		x.respond(http.StatusOK, responses.Append)
	case !x.streaming:
		x.w.WriteHeader(http.StatusAccepted)
	}
	return nil
}

// get opens a session's stream of changes, or continues a stream that broke.
func (x *exchange) get() error {
	switch {
	case x.peer.Token == "" && x.LegacySSE && x.acceptsSSE && x.r.Header.Get(header.Version) == "":
		return x.getLegacy()
	case x.peer.Token == "":
		return x.notAllowed("this is an MCP endpoint; send it JSON-RPC by POST, or try `kedge list` with its URL")
	case !x.acceptsSSE:
		return refuse(http.StatusNotAcceptable, "GET opens a stream, so the Accept header must allow %s", sse.MediaType)
	}
	last := x.r.Header.Get(header.LastEventID)
	if last != "" && last != changesID {
		return x.resume(last)
	}
	x.position = changesID
	stream, err := x.endpoint.OpenStream(x.r.Context(), &x.peer, last != "")
	if err != nil {
		return err
	}
	x.begin()
	stream.Wait()
	return nil
}

func (x *exchange) delete() error {
	if x.peer.Token == "" || !x.node.HasStore() {
		return x.notAllowed("DELETE ends a session, and needs its " + header.Session + " header and a server with a store")
	}
	s, err := x.endpoint.Session(x.r.Context(), &x.peer)
	if err == nil {
		err = s.End(x.r.Context())
	}
	if err == nil {
		x.w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// accepted reads Accept headers. None at all accepts anything.
func accepted(values []string) (json, stream bool) {
	const usual = jsonType + ", " + sse.MediaType
	if len(values) == 0 || values[0] == "" || len(values) == 1 && values[0] == usual {
		return true, true
	}
	var jsonRank, streamRank int // the most specific range decides
	for _, value := range values {
		for item := range strings.SplitSeq(value, ",") {
			kind, params, _ := strings.Cut(item, ";")
			kind = strings.ToLower(strings.TrimSpace(kind))
			_, weight, weighted := strings.Cut(params, "q=")
			allowed := !weighted || strings.Trim(weight, "0. ") != ""
			if rank := specificity(kind, "application/*", jsonType); rank > jsonRank {
				json, jsonRank = allowed, rank
			}
			if rank := specificity(kind, "text/*", sse.MediaType); rank > streamRank {
				stream, streamRank = allowed, rank
			}
		}
	}
	return json, stream
}

func specificity(kind, family, exact string) int {
	switch kind {
	case exact:
		return 3
	case family:
		return 2
	case "*/*":
		return 1
	}
	return 0
}
