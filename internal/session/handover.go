package session

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// unwatchedKey lists, with a space after each, the names of the batches of
	// sessions that stopped replicas have left.
	unwatchedKey = "unwatched/1"
	batchSize    = 1000
)

// A handover keeps every session that holds something watched by some replica,
// so that it ends on time even if its client never returns.
type handover struct {
	left    *cluster.Topic[struct{}]
	leaving atomic.Bool
	mu      sync.Mutex // held while taking over
}

// An orphan is all that it takes to find a session again. A batch is sealed,
// since a token is a secret.
type orphan struct {
	Token string `json:"token"`
	// Owner is the issuer and subject, unless the session is anonymous.
	Owner *[2]string `json:"owner,omitempty"`
}

func batchKey(name string) string { return unwatchedKey + "/" + name }

// awaitHandovers takes over what was left before this replica began, and what is left later.
func (m *Manager) awaitHandovers() {
	if !m.node.Shared() || m.lifetime.Idle == 0 {
		return
	}
	look := func() { m.node.Go(m.takeOver) }
	m.handover.left = m.node.NewTopic("unwatched", func(struct{}) int {
		look()
		return 0
	})
	m.node.OnResync(look)
	look()
}

// HandOver leaves the sessions that this replica watches to the others, or to
// the next one that starts. It is called before the Node closes.
func (m *Manager) HandOver(ctx context.Context) {
	h := &m.handover
	if h.left == nil || h.leaving.Swap(true) {
		return
	}
	h.mu.Lock() // what is being taken over must be handed on too
	defer h.mu.Unlock()
	sessions := m.holders.all()
	for batch := range slices.Chunk(sessions, batchSize) {
		if err := m.leave(ctx, batch); err != nil {
			m.node.Log.Warn("sessions that hold data were not handed over, so some may last until their maximum age", "error", err)
			break
		}
	}
	if len(sessions) > 0 {
		_ = h.left.Send(ctx, struct{}{}) // otherwise the next replica to start finds them
	}
}

func (m *Manager) leave(ctx context.Context, batch []holder) error {
	orphans := make([]orphan, len(batch))
	for i, s := range batch {
		if orphans[i].Token = s.token; s.Owner != nil {
			orphans[i].Owner = &[2]string{s.Owner.Issuer, s.Owner.Subject}
		}
	}
	data, err := jsonx.Marshal(orphans)
	if err != nil {
		return err
	}
	name := rand.Text()
	sealed, err := m.node.Seal(data, batchKey(name))
	if err != nil {
		return err
	}
	if _, err := m.node.Swap(ctx, batchKey(name), nil, []byte(sealed), m.lifetime.MaxAge); err != nil {
		return err
	}
	return m.node.Update(ctx, unwatchedKey, m.lifetime.MaxAge, func(names []byte) ([]byte, error) {
		return slices.Concat(names, []byte(name+" ")), nil
	})
}

// takeOver removes a batch only once it is watched here, so a failure loses
// nothing. Two replicas may thus watch one session, as when both have served it.
func (m *Manager) takeOver(ctx context.Context) {
	m.handover.mu.Lock()
	defer m.handover.mu.Unlock()
	names, _ := m.node.Get(ctx, unwatchedKey) // it is looked at again when the store is back
	for name := range strings.FieldsSeq(string(names)) {
		sealed, err := m.node.Get(ctx, batchKey(name))
		if err != nil || m.handover.leaving.Load() || m.adopt(ctx, name, sealed) != nil {
			return
		}
		_, _ = m.node.Swap(ctx, batchKey(name), sealed, nil, 0) // otherwise it expires
		_ = m.node.Update(ctx, unwatchedKey, m.lifetime.MaxAge, func(names []byte) ([]byte, error) {
			if rest := strings.Replace(string(names), name+" ", "", 1); rest != "" {
				return []byte(rest), nil
			}
			return nil, nil
		})
	}
}

// adopt watches the sessions of a batch, which is nil if another replica has.
func (m *Manager) adopt(ctx context.Context, name string, sealed []byte) error {
	data, err := m.node.Open(ctx, string(sealed), batchKey(name))
	if data == nil {
		return err
	}
	var orphans []orphan
	if err := jsonx.Unmarshal(data, &orphans); err != nil {
		return err
	}
	for _, o := range orphans {
		var owner *mcp.Caller
		if o.Owner != nil {
			owner = &mcp.Caller{Issuer: o.Owner[0], Subject: o.Owner[1]}
		}
		s, err := m.open(ctx, o.Token, owner)
		if err == nil {
			_, err = s.load(ctx) // which watches it, if it still holds anything
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return nil
}
