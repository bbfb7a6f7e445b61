package httpserver

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/adapter"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/session"
	"github.com/kedge-mcp/kedge/internal/sse"
)

const (
	keepAliveEvery = 15 * time.Second
	// flushAfter is how long an event waits for others to share its system call.
	flushAfter = time.Millisecond
	// reconnectAfter is how soon a client should continue a broken stream.
	reconnectAfter = 500 * time.Millisecond
)

var errClosed = errors.New("the HTTP response has ended")

// An exchange is one HTTP request and its response. The response is plain JSON
// unless something must be sent ahead of it; then it becomes an event stream.
type exchange struct {
	*Handler
	w    http.ResponseWriter
	r    *http.Request
	peer adapter.Peer

	acceptsJSON, acceptsSSE bool
	stateless               bool
	// With a session and a request's id, a stream can be resumed.
	session   *session.Session
	requestID json.RawMessage
	// position is the event id that the stream opens with, if it has no recording.
	position string
	// held is how many bytes of the request count against its caller.
	held int

	mu        sync.Mutex
	streaming bool
	recording *recording
	timer     *time.Timer // for the next flush or, with nothing to flush, the next comment
	unflushed bool
	err       error // sticks
}

// Send implements [adapter.Outlet].
func (x *exchange) Send(f jsonrpc.Frame) error {
	buffer := getBuffer()
	defer putBuffer(buffer)
	*buffer = f.Append(*buffer)
	if m, ok := f.(*jsonrpc.Message); ok && m.IsRequest() {
		return x.send(*buffer, question)
	}
	return x.send(*buffer, notification)
}

// A part is what an event is to its request.
type part int

const (
	notification part = iota // may go unrecorded
	question
	response
)

// respond ends the exchange with the frame that encode appends.
func (x *exchange) respond(status int, encode func([]byte) []byte) {
	buffer := getBuffer()
	defer putBuffer(buffer)
	*buffer = encode(*buffer)
	if x.streaming || status == http.StatusOK && !x.acceptsJSON {
		_ = x.send(*buffer, response) // nothing more can be done for a client that has gone
		return
	}
	h := x.w.Header()
	h["Content-Type"] = jsonTypeValue
	if size := len(*buffer); size > 1024 { // net/http sizes a small body itself, and its write cannot block
		h["Content-Length"] = []string{strconv.Itoa(size)}
		_ = http.NewResponseController(x.w).SetWriteDeadline(time.Now().Add(writeTimeout + time.Duration(size>>20)*10*time.Second))
	}
	x.w.WriteHeader(status)
	_ = x.deliver(*buffer)
}

var jsonTypeValue = []string{jsonType}

// silence ends the exchange of a cancelled request, which gets no response.
func (x *exchange) silence() {
	if !x.acceptsSSE {
		x.w.WriteHeader(http.StatusNoContent)
		return
	}
	x.session = nil // there will be nothing to come back for
	x.begin()
	if x.recording != nil {
		x.recording.add(nil, true)
	}
}

// begin makes the response a stream.
func (x *exchange) begin() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.beginLocked()
}

func (x *exchange) beginLocked() {
	if x.streaming || x.err != nil {
		return
	}
	x.streaming = true
	if x.err = x.r.Context().Err(); x.err != nil {
		return
	}
	h := x.w.Header()
	h.Set("Content-Type", sse.MediaType)
	h.Set("Cache-Control", "no-cache, no-transform")
	h.Set("X-Accel-Buffering", "no")
	opening := sse.Event{ID: x.position, Retry: reconnectAfter}
	if x.session != nil {
		if x.recording = x.journal.record(x.peer.Caller, x.session.ID(), x.requestID); x.recording != nil {
			opening.ID = x.recording.position()
		}
		if x.peer.ExpectsPriming(x.session) {
			opening.Data = []byte{}
		}
	} else if x.peer.ExpectsPriming(nil) && x.position != "" {
		opening.Data = []byte{} // the official TypeScript client takes an id only from an event with data
	}
	first := []byte(sse.Comment)
	if opening.ID != "" {
		first = opening.Append(first)
	}
	x.timer = time.AfterFunc(keepAliveEvery, x.flush)
	x.write(first)
}

// flush sends what has been written or, on a quiet stream, a comment.
func (x *exchange) flush() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.unflushed {
		x.write([]byte(sse.Comment))
	}
	if x.err != nil {
		return
	}
	if x.err = http.NewResponseController(x.w).Flush(); errors.Is(x.err, http.ErrNotSupported) {
		x.node.Log.Warn("events are held back: HTTP middleware wraps the ResponseWriter without an Unwrap method")
		x.err = nil
	}
	x.unflushed = false
	x.timer.Reset(keepAliveEvery)
}

func (x *exchange) send(data []byte, p part) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.beginLocked()
	event := sse.Event{ID: x.position, Name: "message", Data: data}
	if x.recording != nil && (p != notification || x.recording.hasRoom()) {
		if event.ID = x.recording.add(data, p == response); event.ID != "" {
			x.writeEvent(event)
			return nil // a client that missed it can come back for it
		}
	}
	x.writeEvent(event)
	return x.err
}

// emit sends an event that is complete already.
func (x *exchange) emit(event sse.Event) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.beginLocked()
	x.writeEvent(event)
	return x.err
}

func (x *exchange) writeEvent(event sse.Event) {
	buffer := getBuffer()
	defer putBuffer(buffer)
	*buffer = event.Append(*buffer)
	x.write(*buffer)
}

func (x *exchange) write(data []byte) {
	if x.err != nil {
		return
	}
	if !x.unflushed {
		x.unflushed = true
		x.timer.Reset(flushAfter)
		_ = http.NewResponseController(x.w).SetWriteDeadline(time.Now().Add(writeTimeout)) // not every writer has one
	}
	x.err = x.deliver(data)
}

// close keeps anything from writing once ServeHTTP has returned.
func (x *exchange) close() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.err = errClosed
	if x.held > 0 {
		x.memory.Release(x.peer.Caller, x.held)
	}
	if x.timer != nil {
		x.timer.Stop()
	}
	if x.recording != nil {
		x.recording.close()
	}
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func getBuffer() *[]byte { return buffers.Get().(*[]byte) }

func putBuffer(b *[]byte) {
	if cap(*b) <= 2<<20 { // one huge reply should not stay in memory
		*b = (*b)[:0]
		buffers.Put(b)
	}
}
