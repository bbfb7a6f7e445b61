package sqlite

import (
	"context"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"
)

const (
	// messageAge is how long a message waits for a subscriber that is behind.
	messageAge = time.Minute
	// Nothing tells us when another process writes, so a subscriber looks: soon
	// after a message, which is often answered, and then less and less often.
	firstLook, lastLook = 2 * time.Millisecond, 200 * time.Millisecond
)

// A signal wakes all who wait for it.
type signal struct {
	mu   sync.Mutex
	next chan struct{}
}

func (s *signal) wait() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *signal) raise() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

func (s *fileStore) Publish(ctx context.Context, message []byte) error {
	defer s.published.raise()
	_, err := s.run(ctx, nil, `INSERT INTO messages (sent, body) VALUES (?, ?)`, time.Now().UnixMilli(), message)
	return err
}

func (s *fileStore) Subscribe(ctx context.Context) (<-chan []byte, error) {
	var last int64
	if _, err := s.run(ctx, func(row *sqlite3.Stmt) { last = row.ColumnInt64(0) }, `SELECT max(id) FROM messages`); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.open, cancel)
	messages := make(chan []byte)
	go func() {
		defer close(messages)
		defer cancel()
		defer stop()
		s.follow(ctx, last, messages)
	}()
	return messages, nil
}

// follow sends the messages after the given one, until ctx ends or one is missing.
func (s *fileStore) follow(ctx context.Context, last int64, messages chan<- []byte) {
	for pause := firstLook; ; {
		published := s.published.wait()
		var id int64
		var body []byte
		_, err := s.run(ctx, func(row *sqlite3.Stmt) { id, body = row.ColumnInt64(0), row.ColumnBlob(1, nil) },
			`SELECT id, body FROM messages WHERE id > ? ORDER BY id LIMIT 1`, last)
		switch {
		case err != nil || id > last+1:
			return
		case id == 0:
			select {
			case <-published:
			case <-time.After(pause):
				pause = min(2*pause, lastLook)
			case <-ctx.Done():
				return
			}
		default:
			select {
			case messages <- body:
				last, pause = id, firstLook
			case <-ctx.Done():
				return
			}
		}
	}
}
