package session

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/expect"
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

func begin(t *testing.T, m *Manager, caller *mcp.Caller) *Session {
	return expect.Must(m.Find(t.Context(), expect.Must(m.Start(Terms{}, caller)), caller))
}

func TestAHoldingSessionCountsByItsSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := cluster.New(nil, nil, slog.Default())
		defer node.Close()
		m := NewManager(node, Lifetime{Idle: time.Minute}, indifferent{})
		m.holders.quota = quota.New(20, "sessions")
		s, long := begin(t, m, &mcp.Caller{Subject: "greedy"}), strings.Repeat("a", 6*bytesPerHolder)
		expect.Equal(t, s.SetSubscribed(t.Context(), long+"1", true), nil)
		expect.Error(t, s.SetSubscribed(t.Context(), long+"2", true), "its share")
		expect.Error(t, s.SetSubscribed(t.Context(), strings.Repeat("a", maxRecord), true), "at most 256 KiB")
		expect.Equal(t, s.SetSubscribed(t.Context(), long+"1", false), nil)
		expect.Equal(t, s.SetSubscribed(t.Context(), long+"2", true), nil)
	})
}

func TestEndedSessionsCountUntilTheMaximumAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := cluster.New(nil, nil, slog.Default())
		defer node.Close()
		m, greedy := NewManager(node, Lifetime{MaxAge: time.Hour}, indifferent{}), &mcp.Caller{Subject: "greedy"}
		for range 2 {
			m.records.Charge(greedy, maxRecords/2-spareRecords-1)
			expect.Equal(t, begin(t, m, greedy).End(t.Context()), nil)
			s := begin(t, m, greedy)
			expect.Error(t, s.End(t.Context()), "its share of a replica's 1000000 records")
			expect.Equal(t, begin(t, m, &mcp.Caller{Subject: "other"}).End(t.Context()), nil)

			// One that holds something can still begin to, and can always end.
			expect.Equal(t, s.SetSubscribed(t.Context(), "shop://stock", true), nil)
			m.records.Charge(greedy, spareRecords)
			expect.Error(t, begin(t, m, greedy).SetLevel(t.Context(), mcp.LevelInfo), "its share")
			expect.Equal(t, s.End(t.Context()), nil)
			synctest.Sleep(61 * time.Minute)
		}
	})
}

func TestLongDeclarationsAreDropped(t *testing.T) {
	node := cluster.New(nil, nil, slog.Default())
	defer node.Close()
	m := NewManager(node, Lifetime{}, indifferent{})
	for size, kept := range map[int]int{maxTerms / 2: 1, maxTerms: 0} {
		var terms Terms
		terms.Client.Capabilities.Extensions = mcp.Object{{Name: strings.Repeat("a", size), Value: []byte("{}")}}
		s := expect.Must(m.Find(t.Context(), expect.Must(m.Start(terms, nil)), nil))
		expect.Equal(t, len(s.Client.Capabilities.Extensions), kept)
	}
}
