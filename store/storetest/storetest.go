// Package storetest checks that a [store.Store] keeps the interface's contract.
// Kedge's own stores pass it, and yours should too.
package storetest

import (
	"bytes"
	"crypto/rand"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge/store"
)

// patience bounds the wait for anything that must happen.
const patience = 20 * time.Second

// Run tests the store behind open, in about a second. Each call of open returns
// a way into the same store, as another replica would have, and Run closes it.
// Nothing else may publish there meanwhile. Run writes only keys that begin with
// "storetest/".
func Run(t *testing.T, open func(*testing.T) store.Store) {
	for _, c := range []struct {
		name string
		test func(*pair)
	}{
		{"Swap", testSwap},
		{"AnyBytes", testAnyBytes},
		{"Expiry", testExpiry},
		{"OneWinner", testOneWinner},
		{"NoLostUpdate", testNoLostUpdate},
		{"CloseKeepsValues", testCloseKeepsValues},
		{"Messages", testMessages},
		{"OneOrder", testOneOrder},
		{"Unsubscribe", testUnsubscribe},
		{"SlowSubscriber", testSlowSubscriber},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := &pair{T: t, open: open, key: "storetest/" + rand.Text()}
			p.a, p.b = p.connect(), p.connect()
			c.test(p)
		})
	}
}

// A pair is two replicas' ways into one store, and a key that has no value yet.
type pair struct {
	*testing.T
	open func(*testing.T) store.Store
	a, b store.Store
	key  string
}

func (p *pair) connect() store.Store {
	s := p.open(p.T)
	p.Cleanup(func() { p.check("Close", s.Close()) })
	return s
}

func (p *pair) check(operation string, err error) bool {
	p.Helper()
	if err != nil {
		p.Errorf("%s: %v", operation, err)
	}
	return err == nil
}

// bytesOf gives nil for "".
func bytesOf(s string) []byte { return append([]byte(nil), s...) }

// swap writes through one replica, and expect reads through the other.
func (p *pair) swap(key, old, value string, ttl time.Duration, want bool) {
	p.Helper()
	if got, err := p.a.Swap(p.Context(), key, bytesOf(old), bytesOf(value), ttl); got != want || err != nil {
		p.Fatalf("Swap(%.60q, %.20q, %.20q) = %v, %v; want %v", key, old, value, got, err, want)
	}
}

func (p *pair) expect(key, want string) {
	p.Helper()
	if got, err := p.b.Get(p.Context(), key); string(got) != want || (got == nil) != (want == "") || err != nil {
		p.Fatalf("Get(%.60q) = %.20q (nil: %v), %v; want %.20q", key, got, got == nil, err, want)
	}
}

// together runs f on several goroutines for each replica.
func (p *pair) together(f func(n int, s store.Store)) (count int) {
	var group sync.WaitGroup
	replicas := []store.Store{p.a, p.b, p.a, p.b, p.a, p.b}
	for n, s := range replicas {
		group.Go(func() { f(n, s) })
	}
	group.Wait()
	return len(replicas)
}

func testSwap(p *pair) {
	p.expect(p.key, "")
	for _, step := range []struct {
		old, value string
		swapped    bool
		after      string
	}{
		{"one", "two", false, ""},
		{"one", "", false, ""},
		{"", "", true, ""},
		{"", "one", true, "one"},
		{"", "two", false, "one"},
		{"", "", false, "one"},
		{"ONE", "two", false, "one"},
		{"on", "", false, "one"},
		{"one", "one", true, "one"},
		{"one", "1", true, "1"},
		{"1.0", "two", false, "1"},
		{"1", "", true, ""},
	} {
		p.swap(p.key, step.old, step.value, 0, step.swapped)
		p.expect(p.key, step.after)
	}
}

// large returns a megabyte that has every byte value.
func large() []byte {
	data := make([]byte, 1<<20)
	for i := range data {
		data[i] = byte(i % 257)
	}
	return data
}

func testAnyBytes(p *pair) {
	value := string(large())
	p.swap(p.key, "", value, time.Minute, true)
	p.expect(p.key, value)
	p.swap(p.key, value[:len(value)-1]+"x", "", 0, false)
	p.swap(p.key, value, "", 0, true)

	suffixes := []string{"a", "A", "a ", "a\x00b", "a\x00c", "\xff", "\xfe", "é", "{x}", "*", "%", "'\"\r\n"}
	for _, suffix := range suffixes {
		p.swap(p.key+suffix, "", suffix, time.Minute, true)
	}
	for _, suffix := range suffixes {
		p.expect(p.key+suffix, suffix)
	}
}

func testExpiry(p *pair) {
	const short = 300 * time.Millisecond
	// A Swap that comes too late to extend a value finds none, and writes afresh.
	extend := func(key string, ttl time.Duration) {
		p.swap(key, "", "first", short, true)
		if swapped, err := p.a.Swap(p.Context(), key, []byte("first"), []byte("second"), ttl); !swapped && p.check("Swap", err) {
			p.swap(key, "", "second", ttl, true)
		}
	}
	extend(p.key+"/extended", time.Minute)
	extend(p.key+"/for ever", 0)
	p.swap(p.key+"/instant", "", "first", time.Nanosecond, true)
	p.swap(p.key, "", "first", 0, true)
	start := time.Now()
	p.swap(p.key, "first", "second", short, true)
	p.swap(p.key, "other", "third", time.Minute, false)
	for {
		value, err := p.b.Get(p.Context(), p.key)
		if !p.check("Get", err) || value == nil {
			break
		}
		if time.Since(start) > patience {
			p.Fatalf("a value with a ttl of %v is still there after %v", short, patience)
		}
		time.Sleep(short / 10)
	}
	if lasted := time.Since(start); lasted < short*9/10 {
		p.Errorf("a value with a ttl of %v lasted %v", short, lasted)
	}
	p.swap(p.key, "second", "third", time.Minute, false)
	p.swap(p.key, "second", "", 0, false)
	p.swap(p.key, "", "third", time.Minute, true)
	p.expect(p.key+"/instant", "")
	p.expect(p.key+"/extended", "second")
	p.swap(p.key+"/for ever", "second", "", 0, true)
}

func testOneWinner(p *pair) {
	for round := range 10 {
		key := p.key + strconv.Itoa(round)
		var winners atomic.Int32
		p.together(func(_ int, s store.Store) {
			if swapped, err := s.Swap(p.Context(), key, nil, []byte("the same value"), time.Minute); p.check("Swap", err) && swapped {
				winners.Add(1)
			}
		})
		if winners.Load() != 1 {
			p.Fatalf("%d writers each created the same key", winners.Load())
		}
	}
}

func testNoLostUpdate(p *pair) {
	const each = 20
	writers := p.together(func(_ int, s store.Store) {
		for done := 0; done < each; {
			old, err := s.Get(p.Context(), p.key)
			if !p.check("Get", err) {
				return
			}
			swapped, err := s.Swap(p.Context(), p.key, old, append(bytes.Clone(old), '.'), time.Minute)
			if !p.check("Swap", err) {
				return
			} else if swapped {
				done++
			}
		}
	})
	if value, err := p.b.Get(p.Context(), p.key); len(value) != writers*each {
		p.Errorf("%d of %d updates were kept (error: %v)", len(value), writers*each, err)
	}
}

func testCloseKeepsValues(p *pair) {
	s := p.open(p.T)
	_, err := s.Swap(p.Context(), p.key, nil, []byte("kept"), time.Minute)
	p.check("Swap", err)
	p.check("Close", s.Close())
	p.b = p.connect()
	p.expect(p.key, "kept")
}
