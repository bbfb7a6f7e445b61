// Package stdioserver carries an [adapter.Endpoint]'s messages as lines on a
// pair of byte streams.
package stdioserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/adapter"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/lines"
	"github.com/kedge-mcp/kedge/mcp"
)

// drainTime is how long calls may go on after the input has ended.
const drainTime = 30 * time.Second

// Serve answers the messages in r on w until r ends, w fails or ctx ends. In
// the last two cases a read of r may be left pending, until r is closed.
func Serve(ctx context.Context, endpoint *adapter.Endpoint, r io.Reader, w io.Writer) error {
	live, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := &server{out: lines.NewWriter(w), stop: stop}
	conn := endpoint.Connect(live, adapter.Peer{Local: true, Out: s})
	s.conn = conn

	ended := make(chan error, 1)
	go func() { ended <- s.read(lines.NewReader(r, jsonrpc.MaxSize)) }()
	var err error
	select {
	case err = <-ended:
	case <-live.Done():
	}

	s.mu.Lock()
	s.conn = nil
	s.mu.Unlock()
	drain, cancel := context.WithTimeout(live, drainTime)
	defer cancel()
	conn.Close(drain)
	if ctx.Err() != nil {
		return nil
	}
	return errors.Join(err, context.Cause(live))
}

type server struct {
	out  *lines.Writer
	stop context.CancelCauseFunc

	mu   sync.Mutex
	conn *adapter.Conn // nil once closing
}

func (s *server) Send(f jsonrpc.Frame) error {
	err := s.out.Write(f)
	if err != nil {
		s.stop(fmt.Errorf("writing to the client: %w", err))
	}
	return err
}

func (s *server) read(in *lines.Reader) error {
	for {
		line, err := in.Next()
		tooLong := errors.Is(err, lines.ErrTooLong)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !tooLong:
			return fmt.Errorf("reading from the client: %w", err)
		case !s.receive(line, tooLong):
			return nil
		}
	}
}

// receive reports false once the connection is closing. A cut line was too long.
func (s *server) receive(line []byte, cut bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.conn == nil:
		return false
	case cut:
		msg, _ := jsonrpc.Parse(line) // the id often comes early enough
		s.conn.Refuse(msg.ID, mcp.Errorf(mcp.CodeInvalidRequest, "the message is over the limit of %d MiB", jsonrpc.MaxSize>>20))
	default:
		s.conn.Receive(line)
	}
	return true
}
