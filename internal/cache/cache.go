// Package cache is a map of bounded size that forgets what is not in use.
package cache

import (
	"maps"
	"sync"
)

// A Cache keeps two generations of entries. When the young one fills, the old
// one is dropped; an entry that is read becomes young again. It is safe for
// concurrent use.
type Cache[K comparable, V any] struct {
	mu         sync.Mutex
	generation int
	young, old map[K]V
}

// New returns a Cache of at most size entries.
func New[K comparable, V any](size int) *Cache[K, V] {
	return &Cache[K, V]{generation: size / 2, young: map[K]V{}}
}

// Get returns the value under key, and whether there is one.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	v, ok := c.young[key]
	if !ok {
		if v, ok = c.old[key]; ok {
			c.put(key, v)
		}
	}
	return v, ok
}

// Put sets the value under key.
func (c *Cache[K, V]) Put(key K, v V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.put(key, v)
}

func (c *Cache[K, V]) put(key K, v V) {
	delete(c.old, key)
	if len(c.young) >= c.generation {
		c.old, c.young = c.young, map[K]V{}
	}
	c.young[key] = v
}

// Delete forgets key.
func (c *Cache[K, V]) Delete(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.young, key)
	delete(c.old, key)
}

// DeleteFunc forgets the entries that match.
func (c *Cache[K, V]) DeleteFunc(match func(K, V) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.young, match)
	maps.DeleteFunc(c.old, match)
}

// Clear forgets everything.
func (c *Cache[K, V]) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.young, c.old = map[K]V{}, nil
}
