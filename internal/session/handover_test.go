package session

import (
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/mcp"
	"github.com/kedge-mcp/kedge/store"
)

// A mourner counts the sessions that end with what they held.
type mourner struct {
	indifferent
	ended atomic.Int64
}

func (m *mourner) Ended(s *Session) { m.ended.Add(int64(len(s.Subscription().URIs))) }

func TestAbandonedSessionsEndAfterADeploy(t *testing.T) {
	for name, overlap := range map[string]bool{"rolling": true, "stop, then start": false} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const sessions = batchSize + 1
				shared, seen := store.NewMemory(), new(mourner)
				start := func() *Manager {
					m := NewManager(cluster.New(shared, nil, slog.Default()), Lifetime{Idle: time.Minute, MaxAge: time.Hour}, seen)
					synctest.Sleep(time.Second)
					return m
				}
				stop := func(m *Manager) {
					m.HandOver(t.Context())
					m.node.Close()
				}
				m := start()
				for i := range sessions {
					s := begin(t, m, []*mcp.Caller{nil, {Issuer: "shop", Subject: "ada"}}[i%2])
					expect.Equal(t, s.SetSubscribed(t.Context(), "shop://stock", true), nil)
				}
				for range 2 {
					if old := m; overlap {
						m = start()
						stop(old)
					} else {
						stop(old)
						m = start()
					}
				}
				defer stop(m)
				defer stop(start()) // however many watch a session, it ends once
				expect.Equal(t, seen.ended.Load(), 0)
				synctest.Sleep(2 * time.Minute)
				expect.Equal(t, seen.ended.Load(), sessions)
				expect.Equal(t, string(expect.Must(shared.Get(t.Context(), unwatchedKey))), "")
			})
		})
	}
}
