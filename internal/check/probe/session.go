package probe

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/header"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/internal/sse"
	"github.com/kedge-mcp/kedge/mcp"
)

// endTimeout bounds the request that ends a session.
const endTimeout = 2 * time.Second

// A session is a handshake-era conversation over HTTP, written by hand, since a
// [client.Client] is correct and forgiving, and a host may be neither.
type session struct {
	*prober
	url       *url.URL
	header    http.Header
	transport route
	wait      time.Duration

	// hello is the parameters of initialize.
	hello                        mcp.Object
	stringIDs, nullID, noVersion bool
	// stale is a session id to send with initialize.
	stale string

	id, agreed string
	requests   int
	log        []*exchange
}

// An exchange is what came of one request.
type exchange struct {
	method string
	// status is 0 if there was no response.
	status   int
	header   http.Header
	streamed bool
	lost     bool
	result   mcp.Object
	err      error
}

// newSession returns one that follows the specification to the letter.
func (p *prober) newSession() *session {
	h := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, " + sse.MediaType}}
	maps.Copy(h, p.Options.Header)
	info, _ := jsonx.Marshal(p.Options.Info) // it is all strings
	return &session{prober: p, url: p.wire.url.Clone(), header: h, transport: p.wire.signedIn(), wait: p.Wait, hello: mcp.Object{
		{Name: "protocolVersion", Value: jsonx.Quote(string(revision.LatestHandshake))},
		{Name: "capabilities", Value: []byte("{}")},
		{Name: "clientInfo", Value: info},
	}}
}

func (s *session) initialize(ctx context.Context) *exchange {
	s.id = s.stale
	x := s.post(ctx, revision.MethodInitialize, s.hello)
	s.id, s.agreed = x.header.Get(header.Session), x.result.Text("protocolVersion")
	return x
}

// turn runs the handshake and lists the tools. It returns the last exchange.
func (s *session) turn(ctx context.Context) *exchange {
	hello := s.initialize(ctx)
	if hello.err != nil {
		return hello
	}
	if x := s.post(ctx, revision.NotifyInitialized, nil); x.err != nil {
		return x
	}
	x := s.post(ctx, mcp.MethodListTools, mcp.Object{})
	if _, refused := errors.AsType[*mcp.Error](x.err); refused && hello.result.Object("capabilities").Get("tools") == nil {
		x.err = nil // it never claimed to have any
	}
	return x
}

// Handle makes s a [mcp.Handler].
func (s *session) Handle(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	x := s.post(ctx, req.Method, req.Params)
	return x.result, x.err
}

func (s *session) end(ctx context.Context) {
	if s.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endTimeout)
	defer cancel()
	s.noVersion, s.transport.once = false, false
	if resp, err := s.do(ctx, http.MethodDelete, nil); err == nil {
		resp.Body.Close()
	}
}

// do sends one request, and follows no redirect.
func (s *session) do(ctx context.Context, method string, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, s.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the URL is not valid") // it may hold a key
	}
	req.Header, req.Close = s.header.Clone(), true
	if s.id != "" {
		req.Header.Set(header.Session, s.id)
	}
	if s.agreed != "" && !s.noVersion {
		req.Header.Set(header.Version, s.agreed)
	}
	if method == http.MethodGet {
		req.Header.Set("Accept", sse.MediaType)
	}
	if body == nil {
		req.Header.Del("Content-Type")
	}
	c := http.Client{Transport: s.transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := c.Do(req)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return resp, err
}

func (s *session) post(ctx context.Context, method string, params mcp.Object) *exchange {
	ctx, cancel := context.WithTimeout(ctx, s.wait)
	defer cancel()
	x, id, began := &exchange{method: method}, s.nextID(method), time.Now()
	s.log = append(s.log, x)
	message := mcp.Object{{Name: "jsonrpc", Value: []byte(`"2.0"`)}, {Name: "method", Value: jsonx.Quote(method)}}
	if id != nil {
		message = message.With("id", id)
	}
	if params != nil {
		message = message.With("params", params.JSON())
	}
	s.trace(true, message.JSON())
	resp, err := s.do(ctx, http.MethodPost, message.JSON())
	if x.err = err; err == nil {
		defer resp.Body.Close()
		x.status, x.header, x.streamed = resp.StatusCode, resp.Header, hasType(resp.Header, sse.MediaType)
		x.result, x.err = s.read(resp, x, id)
	}
	if x.err == nil {
		s.slowest = max(s.slowest, time.Since(began))
	} else if ctx.Err() != nil {
		x.err = silence(s.wait)
	}
	return x
}

func (s *session) nextID(method string) []byte {
	switch {
	case mcp.IsNotification(method) && s.nullID:
		return []byte("null")
	case mcp.IsNotification(method):
		return nil
	}
	if s.requests++; s.stringIDs {
		return jsonx.Quote(strconv.Itoa(s.requests))
	}
	return []byte(strconv.Itoa(s.requests))
}

func (s *session) trace(sent bool, data []byte) {
	if s.Options.Trace != nil && len(data) > 0 {
		s.Options.Trace(client.Frame{Time: time.Now(), Sent: sent, Data: data})
	}
}
