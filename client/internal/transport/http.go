package transport

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge/internal/header"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

// deleteTimeout bounds the request that ends a session.
const deleteTimeout = 2 * time.Second

// ErrSessionLost reports that the server no longer knows the session.
var ErrSessionLost = errors.New("the server has lost the session")

// HTTP speaks Streamable HTTP, within one session if the server starts one.
type HTTP struct {
	Config
	endpoint *Endpoint
	life     context.Context
	terms    atomic.Pointer[terms]
	lost     atomic.Bool
}

// terms are what has been agreed so far.
type terms struct {
	revision revision.Revision
	session  string
	header   http.Header
}

// NewHTTP returns a transport whose requests last no longer than life. They
// outlast its session, so that each learns for itself whether it was run.
func NewHTTP(life context.Context, endpoint *Endpoint, config Config) *HTTP {
	t := &HTTP{Config: config, endpoint: endpoint, life: life}
	t.agree("", "")
	return t
}

// Start implements [Transport]. Nothing arrives unasked until [HTTP.Watch].
func (*HTTP) Start() {}

// Speak sets the revision that requests declare; "" is none.
func (t *HTTP) Speak(r revision.Revision) { t.agree(r, t.terms.Load().session) }

func (t *HTTP) agree(r revision.Revision, session string) {
	h := maps.Clone(t.endpoint.header)
	if r != "" {
		h.Set(header.Version, string(r))
	}
	if session != "" {
		h.Set(header.Session, session)
	}
	t.terms.Store(&terms{r, session, h})
}

// Send implements [Transport].
func (t *HTTP) Send(ctx context.Context, out Outgoing) (*jsonrpc.Message, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if out.IsRequest() {
		defer context.AfterFunc(t.life, cancel)()
	}
	body := t.encode(make([]byte, 0, 512), out.Message)
	resp, err := t.endpoint.do(ctx, http.MethodPost, t.endpoint.url, t.header(out), body)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if !succeeded(resp) {
		return t.refused(resp, out)
	}
	if out.Method == revision.MethodInitialize {
		t.agree("", resp.Header.Get(header.Session))
	}
	r := reply{to: out}
	switch {
	case !out.IsRequest():
	case isEvents(resp):
		r.err = t.follow(ctx, cancel, resp.Body, &r)
	default:
		r.err = t.readWhole(resp, &r)
	}
	return r.response, r.err
}

func (t *HTTP) header(out Outgoing) http.Header {
	terms := t.terms.Load()
	h := maps.Clone(terms.header)
	if terms.revision.Stateless() {
		h[header.Method] = []string{out.Method}
		if name := (&mcp.Request{Method: out.Method, Params: out.Params}).Target(); name != "" {
			h[header.Name] = []string{header.Encode(name)}
		}
		for name, values := range out.Header {
			if strings.HasPrefix(name, header.ParamPrefix) {
				h[name] = values
			}
		}
	}
	return h
}

// A reply gathers what the server sends for one request.
type reply struct {
	to       Outgoing
	response *jsonrpc.Message
	err      error
}

func (r *reply) receive(m *jsonrpc.Message) {
	switch {
	case r.done():
	case m.Method != "":
		r.to.Related(m)
	case m.ID == nil || bytes.Equal(bytes.Trim(m.ID, `"`), r.to.ID):
		r.response = m
	}
}

func (r *reply) unreadable(_ json.RawMessage, err error) { r.err = err }

func (r *reply) done() bool { return r.response != nil || r.err != nil }

func (t *HTTP) readWhole(resp *http.Response, r *reply) error {
	body, err := t.readBody(resp)
	if err != nil {
		return err
	}
	if body = bytes.TrimSpace(body); len(body) > 0 {
		t.decode(body, r.receive, r.unreadable)
	}
	if !r.done() {
		return &Failure{Status: resp.StatusCode, Err: fmt.Errorf("%w: %w", ErrNoResponse, refusal(resp, body))}
	}
	return r.err
}

func (t *HTTP) readBody(resp *http.Response) ([]byte, error) {
	size, limit := resp.ContentLength, int64(t.MaxSize)
	if size > limit {
		return nil, t.tooLong()
	}
	if size > 0 {
		body := make([]byte, size)
		_, err := io.ReadFull(resp.Body, body)
		return body, err
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, limit+1))
	if len(body) > t.MaxSize {
		return nil, t.tooLong()
	}
	return body, err
}

// refused interprets a status other than success.
func (t *HTTP) refused(resp *http.Response, out Outgoing) (*jsonrpc.Message, error) {
	page := errorPage(resp)
	if t.Trace != nil && len(page) > 0 {
		t.Trace(false, page)
	}
	failure := refusal(resp, page)
	if err := t.checkSession(failure); err != nil {
		return nil, err
	}
	// The stateless era gives some ordinary errors these statuses.
	if failure.Status == http.StatusBadRequest || failure.Status == http.StatusNotFound {
		if m, _ := jsonrpc.Parse(page); m.Error != nil && m.ID != nil && bytes.Equal(m.ID, out.ID) && t.terms.Load().revision.Stateless() {
			return m, nil
		}
	}
	return nil, failure
}

// checkSession returns an error, and tells the Peer, if err means that the
// session is gone. Servers modelled on the TypeScript SDK's examples say so
// with a 400.
func (t *HTTP) checkSession(err error) error {
	status := Status(err)
	gone := status == http.StatusNotFound || status == http.StatusBadRequest && strings.Contains(strings.ToLower(err.Error()), "session")
	if coded, ok := errors.AsType[*mcp.Error](err); !gone || t.terms.Load().session == "" || ok && coded.Code == mcp.CodeMethodNotFound {
		return nil
	}
	t.lost.Store(true)
	t.Peer.Ended(ErrSessionLost)
	return &Failure{Status: status, NotRun: true, Err: ErrSessionLost}
}

// Close ends the session, if there is one.
func (t *HTTP) Close() error {
	terms := t.terms.Load()
	if t.lost.Swap(true) || terms.session == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.life), deleteTimeout)
	defer cancel()
	h := maps.Clone(terms.header)
	h.Del("Content-Type")
	resp, err := t.endpoint.do(ctx, http.MethodDelete, t.endpoint.url, h, nil)
	if err != nil {
		t.Logger.Debug("could not end the session, which is left to expire", "error", err)
		return nil
	}
	return resp.Body.Close()
}
