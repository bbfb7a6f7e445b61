package cluster_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/store"
)

var oldKey, newKey = strings.Repeat("o", 32), strings.Repeat("n", 32)

func TestReplicasThatStartTogetherShareOneKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared, replicas := newBackend(), make([]*replica, 5)
		var starting sync.WaitGroup
		for i := range replicas {
			l := &link{backend: shared}
			l.after.Store(new(func(context.Context, string) error { // so that all find the store empty
				time.Sleep(time.Millisecond)
				return nil
			}))
			starting.Go(func() { replicas[i] = l.join(t, "") })
		}
		starting.Wait()
		for _, r := range replicas {
			expect.Equal(t, r.opens(t, replicas[0].seal(t)) && replicas[0].opens(t, r.seal(t)), true)
		}
		expect.Equal(t, newBackend().join(t, "").opens(t, replicas[0].seal(t)), false)
	})
}

func TestConfiguredKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := newBackend()
		token := shared.join(t, "", oldKey).seal(t)
		expect.Equal(t, shared.join(t, "", newKey, oldKey).opens(t, token), true)
		expect.Equal(t, shared.join(t, "", newKey).opens(t, token), false)
		expect.Equal(t, shared.join(t, "").opens(t, token), false)
		expect.Equal(t, newBackend().join(t, "", oldKey).opens(t, token), false)
	})
}

func TestWithoutStore(t *testing.T) {
	a := &replica{Node: cluster.New(store.None, []string{oldKey}, slog.Default())}
	b := &replica{Node: cluster.New(store.None, []string{oldKey}, slog.Default())}
	expect.Equal(t, b.opens(t, a.seal(t)), true)
	_, err := a.Get(t.Context(), "key")
	expect.Equal(t, err, store.ErrNone)
}

func TestEmptiedStoreEndsTokens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b, c := group(t)
		old := a.seal(t)
		a.link.empty()
		data, err := a.Reopen(t.Context(), old, "purpose")
		expect.Equal(t, data == nil && err == nil, true) // Reopen refuses at once
		expect.Equal(t, b.opens(t, a.seal(t)), true)     // a replica that has not noticed opens a new token
		time.Sleep(2 * time.Second)
		for _, r := range []*replica{a, b, c} {
			expect.Equal(t, r.resyncs.Load(), 1)
			expect.Equal(t, r.opens(t, old), false)
			expect.Equal(t, a.opens(t, r.seal(t)), true) // shares the key
		}
	})
}

func TestSlowReadDoesNotBringBackOldKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newBackend().join(t, "")
		old := a.seal(t)
		a.link.after.Store(new(func(context.Context, string) error {
			time.Sleep(time.Second)
			return nil
		}))
		go func() { _, _ = a.Reopen(t.Context(), old) }()
		synctest.Wait()
		a.link.heal()
		a.link.empty()
		a.opens(t, "forged")
		time.Sleep(1500 * time.Millisecond)
		expect.Equal(t, a.opens(t, old), false)
	})
}

func TestUnknownRootIsLeftAlone(t *testing.T) {
	for _, root := range []string{`{"v":2,"epoch":"e","secret":"` + oldKey + `"}`, `{"v":1,"epoch":"e"}`, "not JSON"} {
		synctest.Test(t, func(t *testing.T) {
			l := &link{backend: newBackend()}
			_, _ = l.Swap(t.Context(), "root", nil, []byte(root), 0)
			expect.Equal(t, l.join(t, "").Ready(), cluster.ErrUnavailable)
			kept, _ := l.Get(t.Context(), "root")
			expect.Equal(t, string(kept), root)
		})
	}
}

func TestMessagesReachEveryReplicaOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b, c := group(t)
		expect.Equal(t, a.topic.Tell(t.Context(), ""), nil)
		expect.Equal(t, [3]int32{a.heard.Load(), b.heard.Load(), c.heard.Load()}, [3]int32{1, 1, 1})
		expect.Equal(t, a.topic.Send(t.Context(), ""), nil)
		synctest.Wait()
		expect.Equal(t, [3]int32{a.heard.Load(), b.heard.Load(), c.heard.Load()}, [3]int32{1, 2, 2})
		a.find(t, "a", true, nil, 0)
		a.find(t, "c", true, nil, 0)
		a.find(t, "nobody's", false, nil, 0)
	})
}

func TestConcurrentCountsStayApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b, c := group(t)
		var counting sync.WaitGroup
		for i := range 300 {
			counting.Go(func() {
				found, err := []*replica{a, b, c}[i%3].topic.Count(t.Context(), []string{"nobody's", "b"}[i%2])
				expect.Equal(t, found == i%2 && err == nil, true) // the count is right
			})
		}
		counting.Wait()
	})
}

func TestNewcomerIsUnsure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newBackend().join(t, "")
		a.find(t, "nobody's", false, cluster.ErrUnsure, 100*time.Millisecond)
		time.Sleep(time.Second)
		a.find(t, "nobody's", false, nil, 0)
	})
}

func TestLoneReplicaStaysQuiet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newBackend().join(t, "")
		time.Sleep(time.Hour)
		a.link.mu.Lock()
		defer a.link.mu.Unlock()
		expect.Equal(t, a.link.published, 1)
	})
}

func TestNobodyWaitsForReplicaThatLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b, _ := group(t)
		b.Go(func(ctx context.Context) {
			<-ctx.Done()
			time.Sleep(time.Millisecond)
			_ = b.topic.Send(context.WithoutCancel(ctx), "last words")
		})
		b.Close()
		expect.Equal(t, b.topic.Send(t.Context(), "a straggler"), nil)
		synctest.Wait()
		a.find(t, "b", false, nil, 0)
		time.Sleep(time.Minute)
		expect.Equal(t, a.resyncs.Load(), 0)
		expect.Equal(t, b.Go(func(context.Context) {}), false)
	})
}

func TestSilentReplicaIsForgottenAndCanReturn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b, _ := group(t)
		b.link.disconnect()
		a.find(t, "b", false, cluster.ErrUnsure, time.Second)
		a.find(t, "c", true, nil, time.Second)
		expect.Equal(t, a.topic.Tell(t.Context(), ""), nil)
		time.Sleep(9 * time.Second)
		a.find(t, "b", false, nil, 0)
		expect.Equal(t, a.resyncs.Load(), 1)

		b.link.heal()
		time.Sleep(2 * time.Second)
		a.find(t, "b", true, nil, 0)
		b.find(t, "a", true, nil, 0)
	})
}

func TestOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b, c := group(t)
		token := a.seal(t)
		for _, r := range []*replica{a, b, c} {
			r.link.disconnect()
		}
		time.Sleep(time.Minute)
		_, sealErr := a.Seal(nil)
		_, openErr := a.Open(t.Context(), token, "purpose")
		_, getErr := a.Get(t.Context(), "key")
		for _, err := range []error{a.Ready(), sealErr, openErr, getErr, a.topic.Tell(t.Context(), "")} {
			expect.Equal(t, err, cluster.ErrUnavailable)
		}

		a.link.heal()
		time.Sleep(2 * time.Second)
		expect.Equal(t, a.resyncs.Load(), 1)
		expect.Equal(t, a.opens(t, token), true)
		a.find(t, "b", false, cluster.ErrUnsure, time.Second) // the outage does not count against b
	})
}

func TestStoreThatHangsOrStartsLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &link{backend: newBackend()}
		l.before.Store(failing(""))
		a := l.join(t, "")
		expect.Equal(t, a.Ready(), cluster.ErrUnavailable)
		l.heal()
		time.Sleep(time.Second)
		expect.Equal(t, a.Ready(), nil)

		l.before.Store(new(func(ctx context.Context, _ string) error {
			<-ctx.Done()
			return errLink
		}))
		start := time.Now()
		_, err := a.Get(t.Context(), "key")
		expect.Equal(t, err, cluster.ErrUnavailable) // the error must name no address
		expect.Equal(t, time.Since(start), 3*time.Second)
		time.Sleep(2 * time.Second)
		expect.Equal(t, a.Ready(), cluster.ErrUnavailable)
	})
}

func appendDot(old []byte) ([]byte, error) { return []byte(string(old) + "."), nil }

func TestUnannouncedChangeResyncsEveryone(t *testing.T) {
	for name, change := range map[string]func(context.Context, *replica) error{
		"the write's reply is lost": func(ctx context.Context, r *replica) error {
			r.link.after.Store(failing("swap"))
			return r.Update(ctx, "key", 0, appendDot)
		},
		"the announcement fails": func(ctx context.Context, r *replica) error {
			r.link.before.Store(failing("publish"))
			return r.topic.Announce(ctx, "")
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a, b, c := group(t)
				fail := func(r *replica) {
					expect.Equal(t, change(t.Context(), r), cluster.ErrUnavailable)
					r.link.heal()
				}
				for range 4 {
					fail(a)
					time.Sleep(2 * time.Second)
					expect.Equal(t, [2]int32{a.resyncs.Load(), b.resyncs.Load()}, [2]int32{1, 1})
				}
				time.Sleep(time.Minute)
				expect.Equal(t, b.resyncs.Load(), 2) // resyncs for the later failures
				fail(c)
				c.Close()
				synctest.Wait()
				expect.Equal(t, b.resyncs.Load(), 3) // resyncs after a failure just before leaving
			})
		})
	}
}

func TestUpdateLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b, c := group(t)
		var writing sync.WaitGroup
		for i := range 90 {
			writing.Go(func() { expect.Equal(t, []*replica{a, b, c}[i%3].Update(t.Context(), "key", 0, appendDot), nil) })
		}
		writing.Wait()
		value, _ := a.Get(t.Context(), "key")
		expect.Equal(t, len(value), 90)
	})
}

func TestCancellationLeavesNoSwapInDoubt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newBackend().join(t, "")
		ctx, cancel := context.WithCancel(t.Context())
		a.link.after.Store(new(func(ctx context.Context, _ string) error {
			cancel()
			return ctx.Err()
		}))
		swapped, err := a.Swap(ctx, "key", nil, []byte("1"), 0)
		expect.Equal(t, swapped && err == nil, true) // cancelled on the way, it swapped
		swapped, err = a.Swap(ctx, "key", []byte("1"), nil, 0)
		expect.Equal(t, !swapped && errors.Is(err, context.Canceled), true) // cancelled before, it did not
	})
}

func TestIdleWaitsForWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := cluster.New(nil, nil, slog.Default())
		n.Begin()
		time.AfterFunc(2*time.Second, n.End)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		expect.Equal(t, n.Idle(ctx), context.DeadlineExceeded)
		expect.Equal(t, n.Idle(t.Context()), nil)
	})
}
