package load

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Streams are connections that wait to hear that the list of tools has changed.
type Streams []*stream

type stream struct {
	*conn
	lines *bufio.Scanner
}

// Listen opens n streams: each the GET of a session of its own or, without
// sessions, a subscriptions/listen.
func Listen(address string, n int, sessions bool) (Streams, error) {
	streams := make(Streams, n)
	err := share(InFlight, n, func(_, i int) error {
		c, err := dial(address)
		if err != nil {
			return err
		}
		streams[i] = &stream{conn: c}
		if sessions {
			return streams[i].get()
		}
		return streams[i].listen()
	})
	if err != nil {
		streams.Close()
		return nil, err
	}
	return streams, nil
}

// Changed returns once every stream has been told.
func (s Streams) Changed() error {
	deadline := time.Now().Add(patience)
	for i, stream := range s {
		if err := cmp.Or(stream.SetDeadline(deadline), stream.await("notifications/tools/list_changed")); err != nil {
			return fmt.Errorf("stream %d of %d: %w", i+1, len(s), err)
		}
	}
	return nil
}

// Close closes the connections.
func (s Streams) Close() {
	for _, stream := range s {
		if stream != nil {
			stream.Close()
		}
	}
}

func (s *stream) get() error {
	if err := handshake(s.conn, Call{}); err != nil {
		return err
	}
	return s.open(fmt.Appendf(nil, "GET /mcp HTTP/1.1\r\nHost: %s\r\nAccept: text/event-stream\r\n%s\r\n", s.address, s.session))
}

func (s *stream) listen() error {
	call := Call{Method: "subscriptions/listen", Params: Object{"notifications": Object{"toolsListChanged": true}}}
	if err := s.open(s.post(newRequest(call, true).stamp(NextSerial(nil)))); err != nil {
		return err
	}
	return s.await("notifications/subscriptions/acknowledged")
}

func (s *stream) open(request []byte) error {
	resp, err := s.send(request) //nolint:bodyclose // it never ends, so the connection is closed instead
	if err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("got HTTP %s for a stream", resp.Status)
	}
	s.lines = bufio.NewScanner(resp.Body)
	return nil
}

func (s *stream) await(method string) error {
	for s.lines.Scan() {
		if bytes.Contains(s.lines.Bytes(), []byte(`"method":"`+method+`"`)) {
			return nil
		}
	}
	return fmt.Errorf("waiting for %s: %w", method, cmp.Or(s.lines.Err(), io.ErrUnexpectedEOF))
}
