package load

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
)

// A Handle answers a message. It appends each of its own to events, with [AppendEvent].
type Handle func(events, message []byte) ([]byte, error)

// AppendEvent appends a message to an event stream.
func AppendEvent(events, message []byte) []byte {
	return append(append(append(events, "data:"...), message...), '\n')
}

// Direct returns n callers, each of which calls a function of its own.
func Direct(n int, newHandle func() Handle) *Pool {
	p := new(Pool)
	for range n {
		p.wires = append(p.wires, &direct{handle: newHandle()})
	}
	return p
}

type direct struct {
	handle Handle
	events []byte
}

func (d *direct) exchange(r *request) (_ []byte, err error) {
	d.events, err = d.handle(d.events[:0], bytes.Clone(r.body)) // a library may keep what it is given
	return d.events, err
}

// Handler returns n callers that call h without a socket, in the stateless era.
func Handler(h http.Handler, n int) *Pool {
	p := new(Pool)
	for range n {
		p.wires = append(p.wires, &handlerCaller{handler: h, blank: httptest.NewRequest(http.MethodPost, "http://127.0.0.1/mcp", nil)})
	}
	return p
}

type handlerCaller struct {
	handler http.Handler
	blank   *http.Request
	body    bytes.Buffer
}

func (c *handlerCaller) exchange(r *request) ([]byte, error) {
	req := *c.blank
	req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(r.body)), int64(len(r.body))
	req.Header = r.header("")
	c.body.Reset()
	w := &httptest.ResponseRecorder{Body: &c.body, Code: http.StatusOK}
	if c.handler.ServeHTTP(w, &req); w.Code != http.StatusOK {
		return nil, fmt.Errorf("got HTTP %d: %.400q", w.Code, c.body.Bytes())
	}
	return c.body.Bytes(), nil
}
