package transport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/lines"
)

const (
	// maxQueued is how many messages may wait for the stream before senders do.
	maxQueued = 256
	// batchSize is the size at which queued messages stop sharing one write.
	batchSize = 64 << 10
	// flushTimeout bounds how long Close tries to write what is queued.
	flushTimeout = time.Second
)

var errHungUp = errors.New("the server closed the connection")

// A Stream speaks one message a line over a byte stream, such as a child's
// standard input and output. It writes on a goroutine of its own, so that a
// server that stops reading cannot hold a sender past its deadline.
type Stream struct {
	Config
	conn    io.ReadWriteCloser
	queue   chan *jsonrpc.Message
	closing chan struct{}
	written chan struct{}
	close   func() error
}

// NewStream takes over conn.
func NewStream(conn io.ReadWriteCloser, config Config) *Stream {
	s := &Stream{
		Config: config, conn: conn, queue: make(chan *jsonrpc.Message, maxQueued),
		closing: make(chan struct{}), written: make(chan struct{}),
	}
	s.close = sync.OnceValue(s.shut)
	return s
}

// Start implements [Transport].
func (s *Stream) Start() {
	go s.read()
	go s.write()
}

// Send implements [Transport].
func (s *Stream) Send(ctx context.Context, out Outgoing) (*jsonrpc.Message, error) {
	select {
	case s.queue <- out.Message:
		return nil, nil // the response reaches the Peer
	case <-s.written:
		return nil, NotRun(errHungUp)
	case <-ctx.Done():
		return nil, NotRun(ctx.Err())
	}
}

// Close writes what is queued, and closes the stream.
func (s *Stream) Close() error { return s.close() }

func (s *Stream) shut() error {
	close(s.closing)
	select {
	case <-s.written:
	case <-time.After(flushTimeout):
	}
	return s.conn.Close()
}

func (s *Stream) read() {
	r := lines.NewReader(s.conn, s.MaxSize)
	receive, unreadable := s.Peer.Receive, s.Peer.Unreadable
	for {
		line, err := r.Next()
		switch {
		case err == nil:
			s.decode(line, receive, unreadable)
		case errors.Is(err, lines.ErrTooLong):
			s.skip(line)
		case errors.Is(err, io.EOF):
			s.Peer.Ended(errHungUp)
			return
		default:
			s.Peer.Ended(err)
			return
		}
	}
}

// skip gives up on a line, of which only the beginning is known.
func (s *Stream) skip(beginning []byte) {
	if m, _ := jsonrpc.Parse(beginning); m.Method == "" && bytes.HasPrefix(beginning, []byte("{")) {
		s.Peer.Unreadable(m.ID, s.tooLong())
		return
	}
	s.Logger.Warn("skipped a line", "reason", s.tooLong())
}

func (s *Stream) write() {
	defer close(s.written)
	var batch []byte
	for {
		select {
		case m := <-s.queue:
			batch = append(s.encode(batch, m), '\n')
			runtime.Gosched() // let other senders that are ready join this write
		case <-s.closing:
			if len(s.queue) == 0 {
				return
			}
		}
		for len(s.queue) > 0 && len(batch) < batchSize {
			batch = append(s.encode(batch, <-s.queue), '\n')
		}
		if _, err := s.conn.Write(batch); err != nil {
			s.writeFailed(err)
			return
		}
		if batch = batch[:0]; cap(batch) > 16*batchSize {
			batch = nil
		}
	}
}

// writeFailed lets the reader go first: responses may still be on their way,
// and it learns why a child exited.
func (s *Stream) writeFailed(err error) {
	select {
	case <-s.closing:
	case <-time.After(2 * flushTimeout):
		s.Peer.Ended(err)
	}
}
