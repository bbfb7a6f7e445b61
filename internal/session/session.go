package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	recordVersion = 1
	// maxRecord bounds a session's subscriptions and data together, in bytes.
	maxRecord = 256 << 10
	// maxRecords bounds the records that one replica adds to the store within the
	// maximum age, for which even an ended session keeps one.
	maxRecords = 1_000_000
	// spareRecords of them are not for ending a session that has none. That frees
	// nothing, so it is the first thing to be refused.
	spareRecords = 100_000
)

// A Session is one client's conversation. It implements [mcp.Session].
type Session struct {
	Terms
	// Owner has the caller's identity and no authority. It is nil for anonymous.
	Owner *mcp.Caller
	// Expires is zero for never.
	Expires time.Time

	manager   *Manager
	id, token string
	record    atomic.Pointer[record]
}

// A record is the part of a session that changes. Once shared it is not changed
// in place.
type record struct {
	Version int          `json:"v"`
	Ended   bool         `json:"ended,omitempty"`
	Level   mcp.LogLevel `json:"level,omitempty"`
	URIs    []string     `json:"uris,omitempty"`
	Data    mcp.Object   `json:"data,omitempty"`
	// Seen is when the session was last in use, in Unix milliseconds.
	Seen int64 `json:"seen,omitempty"`
}

// blank is the record of the many sessions that never change anything.
var blank = &record{Version: recordVersion}

// holds reports whether there is something for the idle timeout to free. A log
// level is not: hosts set one as they connect, and many never recover from a 404.
func (r *record) holds() bool { return len(r.URIs) > 0 || len(r.Data) > 0 }

// weight is how many sessions one with this record counts as.
func (r *record) weight() int {
	if !r.holds() {
		return 0
	}
	size := r.Data.Size()
	for _, uri := range r.URIs {
		size += len(uri) + len(`"",`)
	}
	return 1 + size/bytesPerHolder
}

func (r *record) seen() time.Time { return time.UnixMilli(r.Seen) }

// decode takes no data for a blank record only if the store has not been
// emptied, which a replica otherwise learns a moment later.
func (s *Session) decode(ctx context.Context, data []byte) (*record, error) {
	if data == nil {
		_, token, _ := strings.Cut(s.token, ".")
		if terms, err := s.manager.node.Reopen(ctx, token, purpose, s.id, s.Owner.Identity()); terms == nil {
			return nil, cmp.Or(err, ErrNotFound)
		}
		return blank, nil
	}
	r := new(record)
	if err := jsonx.Unmarshal(data, r); err != nil || r.Version != recordVersion {
		return nil, fmt.Errorf("the session's record is not in format %d; a newer Kedge may have written it", recordVersion)
	}
	return r, nil
}

// ID implements [mcp.Session].
func (s *Session) ID() string { return s.id }

// Get implements [mcp.Session].
func (s *Session) Get(key string) json.RawMessage { return s.record.Load().Data.Get(key) }

// Update implements [mcp.Session].
func (s *Session) Update(ctx context.Context, key string, change func(json.RawMessage) (json.RawMessage, error)) error {
	return s.change(ctx, func(r *record) error {
		value, err := change(r.Data.Get(key))
		if r.Data = r.Data.Without(key); value != nil {
			r.Data = r.Data.With(key, value)
		}
		return err
	})
}

// Level returns the log level that the client set, or "".
func (s *Session) Level() mcp.LogLevel { return s.record.Load().Level }

// SetLevel records the client's log level.
func (s *Session) SetLevel(ctx context.Context, level mcp.LogLevel) error {
	return s.change(ctx, func(r *record) error {
		r.Level = level
		return nil
	})
}

// Subscription returns the changes that the client is to be told of.
func (s *Session) Subscription() mcp.Subscription {
	sub := s.Lists
	sub.URIs = s.record.Load().URIs
	return sub
}

// SetSubscribed starts or stops the announcement of changes to a resource.
func (s *Session) SetSubscribed(ctx context.Context, uri string, subscribed bool) error {
	return s.change(ctx, func(r *record) error {
		r.URIs = slices.DeleteFunc(slices.Clone(r.URIs), func(u string) bool { return u == uri })
		if subscribed {
			r.URIs = append(r.URIs, uri)
		}
		return nil
	})
}

// End ends the session on every replica.
func (s *Session) End(ctx context.Context) error {
	return s.change(ctx, func(r *record) error {
		r.Ended = true
		return nil
	})
}

func (s *Session) belongsTo(caller *mcp.Caller) bool {
	if s.Owner == nil || caller == nil {
		return s.Owner == caller
	}
	return s.Owner.Issuer == caller.Issuer && s.Owner.Subject == caller.Subject
}

func (s *Session) expired() bool { return !s.Expires.IsZero() && time.Until(s.Expires) <= 0 }

func (s *Session) key() string { return "session/" + s.id }

func (s *Session) load(ctx context.Context) (*record, error) {
	var data []byte
	if node := s.manager.node; node.HasStore() {
		var err error
		if data, err = node.Get(ctx, s.key()); err != nil {
			return nil, err
		}
	}
	r, err := s.decode(ctx, data)
	if err == nil && s.record.CompareAndSwap(nil, r) && r.holds() {
		s.manager.watch(s)
	}
	return r, err
}

// change edits the record, and returns once every replica knows.
func (s *Session) change(ctx context.Context, edit func(*record) error) error {
	r, err := s.write(ctx, edit)
	if err != nil || r.Ended {
		return err
	}
	return s.manager.changes.Announce(ctx, change{ID: s.id})
}

// touch records that the session is in use.
func (s *Session) touch(ctx context.Context) error {
	_, err := s.write(ctx, func(*record) error { return nil })
	return err
}

// write edits the stored record and notes the time. If the session turns out to
// have lapsed, it ends the session instead, and returns [ErrNotFound].
func (s *Session) write(ctx context.Context, edit func(*record) error) (*record, error) {
	m := s.manager
	var next record
	var lapsed, first bool
	err := m.node.Update(ctx, s.key(), s.ttl(), func(data []byte) ([]byte, error) {
		old, err := s.decode(ctx, data)
		if err != nil {
			return nil, err
		}
		if old.Ended {
			return nil, ErrNotFound
		}
		next, lapsed, first = *old, m.lapsed(s, old), data == nil
		next.Ended, next.Seen = lapsed, time.Now().UnixMilli()
		if !lapsed {
			if err := edit(&next); err != nil {
				return nil, err
			}
		}
		return s.encode(old, &next)
	})
	if errors.Is(err, ErrNotFound) {
		m.cache.Delete(s.id)
		m.holders.remove(s.id)
	}
	if err != nil {
		return nil, err
	}
	if s.record.Store(&next); first {
		m.records.Charge(s.Owner, 1)
	}
	if next.Ended {
		err = m.changes.Announce(ctx, change{ID: s.id, Ended: true})
		m.observer.Ended(s)
	} else if next.holds() {
		m.watch(s)
	} else {
		m.holders.refund(s.id)
	}
	if lapsed {
		return nil, ErrNotFound
	}
	return &next, err
}

func (s *Session) encode(old, next *record) ([]byte, error) {
	if next.Ended {
		next = &record{Version: recordVersion, Ended: true}
	}
	data, err := jsonx.Marshal(next)
	if len(data) > maxRecord {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "a session holds at most %d KiB of subscriptions and data; remove some first", maxRecord>>10)
	}
	return data, cmp.Or(err, s.afford(old, next))
}

// afford returns an error if the change would take the owner past a share.
func (s *Session) afford(old, next *record) error {
	if more := next.weight() - old.weight(); more > 0 {
		if err := s.manager.holders.quota.Check(s.Owner, more); err != nil {
			return fmt.Errorf("%w: %w; end one, or try again later", ErrFull, err)
		}
	}
	if old != blank {
		return nil
	}
	need := 1
	if next.Ended {
		need += spareRecords
	}
	if err := s.manager.records.Check(s.Owner, need); err != nil {
		return fmt.Errorf("%w: %w; try again later, or have the maximum age of sessions lowered", ErrFull, err)
	}
	return nil
}

// ttl keeps the record a little longer than the token lasts, so that an ended
// session stays ended where clocks differ.
func (s *Session) ttl() time.Duration {
	if s.Expires.IsZero() {
		return 0
	}
	return max(time.Until(s.Expires), 0) + 10*time.Minute
}
