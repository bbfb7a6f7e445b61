package httpserver

import (
	"errors"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/kedge-mcp/kedge/internal/adapter"
	"github.com/kedge-mcp/kedge/internal/header"
	"github.com/kedge-mcp/kedge/internal/quota"
)

const (
	// A replica holds at once this many bytes of requests and replies, or this
	// many of the largest body if that is more.
	leastMemory, largestBodies = 256 << 20, 16
	// smallBody is not counted: its connection costs more.
	smallBody = 4 << 10
	// trustedLength is the largest claim that memory is set aside for. Beyond
	// it, memory follows the bytes.
	trustedLength = 1 << 20
)

func newMemory(maxBody int64) *quota.Quota {
	return quota.New(max(leastMemory, largestBodies*min(maxBody, 1<<50)), "bytes of requests and unread replies")
}

// body reads the request's body into memory of its own, which a Handler may keep.
func (x *exchange) body() ([]byte, error) {
	r := x.r
	if kind, _, _ := strings.Cut(header.First(r.Header, "Content-Type"), ";"); kind != "" && !strings.EqualFold(strings.TrimSpace(kind), jsonType) {
		return nil, refuse(http.StatusUnsupportedMediaType, "send the header Content-Type: %s", jsonType)
	}
	body, err := x.readInTime()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the body is over the limit of %d bytes (MaxBodyBytes)", x.MaxBody)
	}
	if errors.Is(err, adapter.ErrBusy) {
		x.w.Header().Set("Connection", "close") // or net/http waits for the rest before it answers
		return nil, err
	}
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the body did not arrive whole within %v", readTimeout)
	}
	return body, nil
}

func (x *exchange) readInTime() (body []byte, err error) {
	x.stopwatch.start(x)
	defer func() {
		if !x.stopwatch.stop(x) {
			err = os.ErrDeadlineExceeded
		}
	}()
	return x.read()
}

func (x *exchange) read() ([]byte, error) {
	switch length := x.r.ContentLength; {
	case length > x.MaxBody:
		return nil, &http.MaxBytesError{}
	case length <= 0 || length > trustedLength:
		return io.ReadAll(&meter{x: x, r: http.MaxBytesReader(x.w, x.r.Body, x.MaxBody)})
	}
	if err := x.hold(int(x.r.ContentLength)); err != nil {
		return nil, err
	}
	body := make([]byte, x.r.ContentLength)
	_, err := io.ReadFull(x.r.Body, body)
	return body, err
}

// hold counts the body, which has reached size, until the exchange closes.
func (x *exchange) hold(size int) error {
	if size <= smallBody {
		return nil
	}
	err := x.memory.Take(x.peer.Caller, size-x.held)
	if err == nil {
		x.held = size
	}
	return adapter.Busy(err)
}

// A meter holds a body as it arrives.
type meter struct {
	x    *exchange
	r    io.Reader
	size int
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	m.size += n
	if busy := m.x.hold(m.size); busy != nil {
		return n, busy
	}
	return n, err
}

// admit refuses new work to a caller that leaves too many replies unread. Its
// cancellations and answers are still welcome.
func (x *exchange) admit() error { return adapter.Busy(x.memory.Check(x.peer.Caller, 0)) }

// deliver writes data, and counts it for as long as the client takes to read.
// The work is done by now, so it is never refused.
func (x *exchange) deliver(data []byte) error {
	if len(data) > smallBody {
		x.memory.Charge(x.peer.Caller, len(data))
		defer x.memory.Release(x.peer.Caller, len(data))
	}
	_, err := x.w.Write(data)
	return err
}
