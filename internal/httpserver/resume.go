package httpserver

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/pace"
	"github.com/kedge-mcp/kedge/internal/sse"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// A resumed stream looks for new events this often, and at every tenth look
	// asks whether the request is still running.
	pollEvery = 100 * time.Millisecond

	// changesID is the id of every event on a session's stream of changes. They
	// say only that something is stale, so saying it again replaces a replay.
	changesID = "changes"
)

// resume sends what follows the event with the given id, as it is recorded.
func (x *exchange) resume(id string) error {
	s, err := x.endpoint.Session(x.r.Context(), &x.peer)
	if err != nil {
		return err
	}
	at, ok := parseCursor(s.ID(), id)
	if !ok || !x.node.HasStore() {
		return refuse(http.StatusBadRequest, "Last-Event-ID is not the id of an event from this server")
	}
	// Some clients come back after an error or a cancellation, until they get this status.
	if end, _ := x.node.Get(x.r.Context(), at.endKey()); at.number == finished || string(end) == noResponse {
		x.w.WriteHeader(http.StatusNoContent)
		return nil
	}
	ctx, stop, err := x.endpoint.WhileWanted(x.r.Context(), &x.peer)
	if err != nil {
		return err
	}
	defer stop(nil)
	x.position = id
	x.begin()
	for look := 0; ; look++ {
		running := true
		if look%10 == 0 { // asked first, since a request records its end before it stops
			running, err = x.journal.running.Find(ctx, at.prefix())
			running = running || errors.Is(err, cluster.ErrUnavailable)
		}
		if ended, err := x.replay(ctx, at); ended || err != nil {
			return nil //nolint:nilerr // the stream has begun; ending it tells the client to come back
		}
		if !running {
			lost := mcp.Errorf(mcp.CodeInternal, "the response is lost: the replica that ran this request stopped, or more than %v have passed; it may have had its effect", replayAge)
			at.number = finished
			x.position = at.position()
			x.respond(http.StatusOK, jsonrpc.Response(at.request, nil, lost).Append)
			return nil
		}
		if pace.Sleep(ctx, pollEvery) != nil {
			return nil
		}
	}
}

// replay sends the events recorded so far, and reports whether the response was among them.
func (x *exchange) replay(ctx context.Context, at *cursor) (ended bool, err error) {
	end, err := x.node.Get(ctx, at.endKey()) // read first, so that nothing before it is skipped
	for err == nil {
		var data []byte
		if data, err = x.node.Get(ctx, at.nextKey()); data == nil {
			break
		}
		at.number++
		err = x.emit(sse.Event{ID: at.position(), Name: "message", Data: data})
	}
	if err == nil && end != nil && string(end) != noResponse {
		at.number = finished
		err = x.emit(sse.Event{ID: at.position(), Name: "message", Data: end})
	}
	return end != nil, err
}
