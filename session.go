package kedge

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// ErrNoSession means that the client is of the stateless era, which has no
// sessions. To serve both eras, have a tool return a handle that others take.
var ErrNoSession = errors.New("this client's revision of the protocol has no sessions")

// SessionValue returns what the session held under key when the request began,
// or the zero T. In the stateless era the error is [ErrNoSession].
func SessionValue[T any](ctx context.Context, key string) (T, error) {
	session := RequestFrom(ctx).Session
	if session == nil {
		return *new(T), ErrNoSession
	}
	return decodeValue[T](session.Get(key))
}

// UpdateSessionValue keeps what change makes of the session's value under key,
// and returns it. No update is lost, on any replica: change runs again if
// another came first. A session holds at most 256 KiB, as JSON.
func UpdateSessionValue[T any](ctx context.Context, key string, change func(T) T) (T, error) {
	var value T
	session := RequestFrom(ctx).Session
	if session == nil {
		return value, ErrNoSession
	}
	err := session.Update(ctx, key, func(raw json.RawMessage) (json.RawMessage, error) {
		old, err := decodeValue[T](raw)
		if err != nil {
			return nil, err
		}
		value = change(old)
		return jsonx.Marshal(value)
	})
	return value, err
}

func decodeValue[T any](raw json.RawMessage) (value T, err error) {
	if raw != nil {
		err = jsonx.Unmarshal(raw, &value)
	}
	return value, err
}

// OnSessionEnd has fn called once, on one replica, when a client ends its
// session or a session that holds something lapses. [RequestFrom] and
// [SessionValue] work on its context.
func (s *Server) OnSessionEnd(fn func(ctx context.Context)) {
	AddMethod(s, mcp.NotifySessionEnded, func(ctx context.Context, _ struct{}) (struct{}, error) {
		fn(ctx)
		return struct{}{}, nil
	})
}
