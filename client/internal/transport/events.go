package transport

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"time"

	"github.com/kedge-mcp/kedge/internal/header"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/pace"
	"github.com/kedge-mcp/kedge/internal/sse"
)

const (
	// maxResumes bounds the attempts in a row to resume a call's stream that
	// bring nothing.
	maxResumes = 10
	// maxRetry bounds the wait that a server can ask for.
	maxRetry = 5 * time.Minute
	// linger is how long a stream may take to end after its response. Only one
	// that ends leaves its connection fit for reuse.
	linger = 20 * time.Millisecond
)

// nextEvent reads one event, and passes on the messages in it.
func (c *Config) nextEvent(events *sse.Reader, receive func(*jsonrpc.Message), unreadable func(json.RawMessage, error)) error {
	event, err := events.Next()
	if errors.Is(err, sse.ErrTooLong) {
		unreadable(nil, c.tooLong())
	}
	if data := bytes.TrimSpace(event.Data); len(data) > 0 && (event.Name == "" || event.Name == "message") {
		c.decode(data, receive, unreadable)
	}
	return err
}

// follow reads a request's stream up to the response, across connections if
// the server lets it be resumed.
func (t *HTTP) follow(ctx context.Context, cancel func(), body io.ReadCloser, r *reply) error {
	events := sse.NewReader(body, t.MaxSize)
	for failures := 0; ; failures++ {
		var err error
		for seen := events.LastID; err == nil && !r.done(); {
			if err = t.nextEvent(events, r.receive, r.unreadable); err == nil || events.LastID != seen {
				failures = 0
			}
		}
		if r.response != nil {
			timer := time.AfterFunc(linger, cancel)
			_, _ = io.CopyN(io.Discard, body, maxErrorPage)
			timer.Stop()
		}
		_ = body.Close() // it has been read as far as it matters
		switch {
		case r.done():
			return r.err
		case events.LastID == "" || t.terms.Load().revision.Stateless() || failures >= maxResumes:
			return ErrNoResponse
		}
		if body, err = t.resume(ctx, events, &failures); err != nil {
			// Not wrapped: whatever became of the resumption, the call may have run.
			return fmt.Errorf("%w, and cannot be resumed: %s", ErrNoResponse, err.Error())
		}
	}
}

func (t *HTTP) resume(ctx context.Context, events *sse.Reader, failures *int) (io.ReadCloser, error) {
	for ; ; *failures++ {
		wait := min(events.Retry, maxRetry)
		if wait == 0 || *failures > 0 {
			wait = max(wait, pace.Backoff(*failures))
		}
		if err := pace.Sleep(ctx, wait); err != nil {
			return nil, err
		}
		body, err := t.reopen(ctx, events)
		if lost := t.checkSession(err); lost != nil {
			return nil, lost
		}
		if err == nil || !Transient(err) || *failures >= maxResumes {
			return body, err
		}
	}
}

// reopen points events at a new connection, which starts after its last event.
func (t *HTTP) reopen(ctx context.Context, events *sse.Reader) (io.ReadCloser, error) {
	h := t.terms.Load().header
	if events.LastID != "" {
		h = maps.Clone(h)
		h.Set(header.LastEventID, events.LastID)
	}
	body, err := t.endpoint.openEvents(ctx, h)
	if err == nil {
		events.Reset(body)
	}
	return body, err
}

// Watch keeps the session's own stream open until ctx ends, and gives the Peer
// what arrives. Each time the stream opens it calls opened, saying whether the
// server took up where it had left off, and each time the server will not open
// it again, refused. It returns an error if the server offers no such stream.
func (t *HTTP) Watch(ctx context.Context, opened func(resumed bool), refused func(error)) error {
	events := sse.NewReader(nil, t.MaxSize)
	skip := func(_ json.RawMessage, err error) { t.Logger.Warn("skipped an event", "reason", err) }
	var streak pace.Streak
	for offered := false; ; {
		if err := pace.Sleep(ctx, max(streak.Next(), min(events.Retry, maxRetry))); err != nil {
			return err
		}
		body, err := t.reopen(ctx, events)
		switch {
		case err == nil:
			offered = true
			opened(events.LastID != "")
			for err == nil {
				err = t.nextEvent(events, t.Peer.Receive, skip)
			}
			if _ = body.Close(); errors.Is(err, sse.ErrTooLong) {
				events.LastID = "" // or it would be sent again
			}
		case Transient(err):
		case events.LastID != "":
			events.LastID = "" // it may be only the event that is gone
		case !offered:
			return err
		case t.checkSession(err) == nil:
			refused(err)
		}
	}
}
