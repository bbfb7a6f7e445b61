package session

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/mcp"
)

type indifferent struct{}

func (indifferent) Busy(string) bool     { return false }
func (indifferent) Changed(string, bool) {}
func (indifferent) Ended(*Session)       {}

func TestACallerHasAShareOfHoldingSessions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := cluster.New(nil, nil, slog.Default())
		defer node.Close()
		m := NewManager(node, Lifetime{Idle: time.Minute}, indifferent{})
		m.holders.quota = quota.New(4, "sessions")
		hold := func(subject string, want bool) {
			t.Helper()
			caller := &mcp.Caller{Subject: subject}
			token, _ := m.Start(Terms{}, caller)
			s, err := m.Find(t.Context(), token, caller)
			if err != nil {
				t.Fatal(err)
			}
			for _, uri := range []string{"shop://terms", "shop://stock"} {
				if err := s.SetSubscribed(t.Context(), uri, true); (err == nil) != want {
					t.Errorf("a session of %s: %v", subject, err)
				}
			}
		}
		for range 2 {
			hold("greedy", true)
			hold("greedy", true)
			hold("greedy", false)
			hold("other", true)
			time.Sleep(2 * time.Minute)
		}
	})
}
