package probe

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/sse"
	"github.com/kedge-mcp/kedge/mcp"
)

func hasType(h http.Header, mediaType string) bool {
	return strings.HasPrefix(strings.ToLower(h.Get("Content-Type")), mediaType)
}

func (s *session) read(resp *http.Response, x *exchange, id []byte) (mcp.Object, error) {
	if resp.StatusCode/100 != 2 {
		page := readPage(resp)
		s.trace(false, page)
		x.lost = s.id != "" && isLost(resp.StatusCode, page)
		return nil, refusal(resp, page)
	}
	if mcp.IsNotification(x.method) {
		if x.streamed {
			return nil, nil // it may never end
		}
		if m, _ := jsonrpc.Parse(readPage(resp)); m.Error != nil {
			return nil, m.Error
		}
		return nil, nil
	}
	m, err := s.response(resp)
	switch {
	case err != nil:
		return nil, err
	case m.Error != nil:
		return nil, m.Error
	case !bytes.Equal(m.ID, id):
		return nil, fmt.Errorf("the reply has the id %.40s, and the request had %s", cmp.Or(string(m.ID), "null"), id)
	}
	return m.Result, nil
}

// response reads a body up to the first message that is a response.
func (s *session) response(resp *http.Response) (*jsonrpc.Message, error) {
	if !hasType(resp.Header, sse.MediaType) {
		body, err := io.ReadAll(io.LimitReader(resp.Body, jsonrpc.MaxSize+1))
		if err != nil || len(body) > jsonrpc.MaxSize {
			return nil, cmp.Or(err, errTooLong)
		}
		return s.parse(body)
	}
	for events := sse.NewReader(resp.Body, jsonrpc.MaxSize); ; {
		event, err := events.Next()
		switch {
		case errors.Is(err, sse.ErrTooLong):
			return nil, errTooLong
		case err != nil:
			return nil, errors.New("the stream ended without a response")
		case len(event.Data) == 0 || event.Name != "" && event.Name != "message":
			continue
		}
		if m, err := s.parse(event.Data); err != nil || m.Method == "" {
			return m, err
		}
	}
}

var errTooLong = fmt.Errorf("the reply has more than %d MiB", jsonrpc.MaxSize>>20)

func (s *session) parse(data []byte) (*jsonrpc.Message, error) {
	s.trace(false, data)
	m, problem := jsonrpc.Parse(data)
	if problem != nil {
		return nil, fmt.Errorf("the reply %.80q is not JSON-RPC: %s", data, problem.Message)
	}
	return m, nil
}

// A statusError is an HTTP refusal.
type statusError struct {
	status int
	error
}

func (e statusError) Unwrap() error { return e.error }

func refusal(resp *http.Response, page []byte) error {
	err := fmt.Errorf("HTTP %d", resp.StatusCode)
	m, _ := jsonrpc.Parse(page)
	switch to, noLocation := resp.Location(); {
	case noLocation == nil:
		err = fmt.Errorf("%w, a redirect to %s://%s%s", err, to.Scheme, to.Host, to.EscapedPath())
	case m.Error != nil:
		err = fmt.Errorf("%w: %w", err, m.Error)
	case len(page) > 0 && page[0] != '<':
		err = fmt.Errorf("%w: %.160s", err, page)
	}
	return statusError{resp.StatusCode, err}
}

// isBusy reports whether err says nothing of what was asked.
func isBusy(err error) bool {
	refused, _ := errors.AsType[statusError](err)
	if failed, ok := errors.AsType[*client.Error](err); ok {
		refused.status = failed.Status
	}
	return refused.status == http.StatusTooManyRequests || refused.status == http.StatusServiceUnavailable
}
