package cache_test

import (
	"testing"

	"github.com/kedge-mcp/kedge/internal/cache"
)

func TestKeepsWhatIsUsedWithinItsSize(t *testing.T) {
	c := cache.New[int, int](10)
	for i := range 100 {
		c.Put(i, i)
		if _, ok := c.Get(0); !ok {
			t.Fatalf("lost an entry in use after %d others", i)
		}
	}
	for i := 1; i <= 90; i++ {
		if _, ok := c.Get(i); ok {
			t.Fatalf("still has %d", i)
		}
	}
	c.Delete(0)
	if _, ok := c.Get(0); ok {
		t.Fatal("still has a deleted entry")
	}
}
