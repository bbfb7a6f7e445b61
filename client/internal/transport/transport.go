// Package transport carries a client's messages to a server and back: over a
// byte stream, over Streamable HTTP, or over the HTTP+SSE that came before it.
package transport

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"time"

	"github.com/kedge-mcp/kedge/internal/jsonrpc"
)

// A Transport is one connection or session. It is safe for concurrent use.
type Transport interface {
	// Start lets the [Peer] hear from the server.
	Start()
	// Send delivers a message. Where a request has a stream of its own, Send
	// reads it and returns the response. Otherwise it returns none, and the
	// response reaches the [Peer].
	Send(ctx context.Context, out Outgoing) (*jsonrpc.Message, error)
	Close() error
}

// Outgoing is a message to send.
type Outgoing struct {
	*jsonrpc.Message
	// Header holds the request's own HTTP headers.
	Header http.Header
	// Related receives what precedes the response on the request's own stream.
	Related func(*jsonrpc.Message)
}

// A Peer hears what belongs to no request's own stream. It must not block.
type Peer interface {
	Receive(m *jsonrpc.Message)
	// Unreadable reports a response that could not be read. The id is nil if
	// that could not be read either.
	Unreadable(id json.RawMessage, err error)
	// Ended reports that the connection or the session is over.
	Ended(err error)
}

// Config is what every transport needs.
type Config struct {
	Peer    Peer
	MaxSize int
	Logger  *slog.Logger
	// Trace, if not nil, sees each message, and may keep it.
	Trace func(sent bool, data []byte)
}

// A Failure is an exchange that went wrong below JSON-RPC.
type Failure struct {
	// Status is the HTTP status, if the server sent one.
	Status     int
	RetryAfter time.Duration
	// NotRun says that the server certainly did not act on the message.
	NotRun bool
	Err    error
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

// Status returns the HTTP status behind err, or 0.
func Status(err error) int {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f.Status
	}
	return 0
}

// NotRun marks err as having come before the server could act.
func NotRun(err error) error {
	marked := &Failure{NotRun: true, Err: err}
	if f, ok := errors.AsType[*Failure](err); ok {
		marked.Status, marked.RetryAfter = f.Status, f.RetryAfter
	}
	return marked
}

// ErrNoResponse reports a request that the server accepted and never answered.
var ErrNoResponse = errors.New("the server's reply ended without a response")

func (c *Config) tooLong() error {
	return fmt.Errorf("the server sent a message of more than %d bytes; Options.MaxSize raises the limit", c.MaxSize)
}

func (c *Config) encode(dst []byte, m *jsonrpc.Message) []byte {
	start := len(dst)
	if dst = m.Append(dst); c.Trace != nil {
		c.Trace(true, bytes.Clone(dst[start:]))
	}
	return dst
}

// lastID finds the id of a broken response from a server that writes it last.
var lastID = regexp.MustCompile(`"id":\s*(\d+)\s*(?:,\s*"jsonrpc":\s*"2.0"\s*)?}\s*$`)

// decode passes on the messages in data. What it cannot read it logs and
// skips, unless it looks like a response, for which someone is waiting.
func (c *Config) decode(data []byte, receive func(*jsonrpc.Message), unreadable func(json.RawMessage, error)) {
	if c.Trace != nil {
		c.Trace(false, data)
	}
	members := []json.RawMessage{data}
	if jsonrpc.IsBatch(data) {
		if batch, problem := jsonrpc.SplitBatch(data); problem == nil {
			members = batch
		}
	}
	for _, member := range members {
		m, problem := jsonrpc.Parse(member)
		switch {
		case problem == nil:
			receive(m)
		case m.Method == "" && resemblesResponse(member):
			if match := lastID.FindSubmatch(member[max(0, len(member)-64):]); m.ID == nil && match != nil {
				m.ID = match[1]
			}
			unreadable(m.ID, fmt.Errorf("the server's response cannot be read: %s", problem.Message))
		default:
			c.Logger.Warn("skipped output of the server that is not a message", "text", fmt.Sprintf("%.200s", member))
		}
	}
}

func resemblesResponse(data []byte) bool {
	has := func(name string) bool { return bytes.Contains(data, []byte(name)) }
	return bytes.HasPrefix(data, []byte("{")) && has(`"jsonrpc"`) && (has(`"result"`) || has(`"error"`))
}
