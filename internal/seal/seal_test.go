package seal_test

import (
	"testing"

	"github.com/kedge-mcp/kedge/internal/seal"
)

func TestOpensOnlyAsSealed(t *testing.T) {
	ring := seal.NewRing([]string{"old"}, "epoch")
	token := ring.Seal([]byte("data"), "ab", "c")
	if data, ok := seal.NewRing([]string{"new", "old"}, "epoch").Open(token, "ab", "c"); !ok || string(data) != "data" {
		t.Errorf("after rotation: %q, %v", data, ok)
	}
	refuse := func(why string, r *seal.Ring, bindings ...string) {
		if _, ok := r.Open(token, bindings...); ok {
			t.Errorf("opened with %s", why)
		}
	}
	refuse("another key", seal.NewRing([]string{"new"}, "epoch"), "ab", "c")
	refuse("another epoch", seal.NewRing([]string{"old"}, "later"), "ab", "c")
	refuse("bindings split elsewhere", ring, "a", "bc")
}

func FuzzOpen(f *testing.F) {
	ring := seal.NewRing([]string{"secret"}, "epoch")
	token := ring.Seal([]byte("data"), "purpose")
	f.Add(token)
	f.Add(token[:9])
	f.Add("AQ")
	f.Fuzz(func(t *testing.T, token string) {
		if data, ok := ring.Open(token, "purpose"); ok && string(data) != "data" {
			t.Fatalf("%q opened as %q", token, data)
		}
	})
}
