package toollist

import (
	"bytes"
	"encoding/json"
	"slices"
	"sync"
)

// What a Memo keeps at most, apart from the list last used.
const (
	maxLists = 256
	maxKept  = 32 << 20 // bytes of lists
)

// A Memo derives a value from a list of tools once, however many requests bring
// that list. It is safe for concurrent use.
type Memo[V any] struct {
	derive func(list json.RawMessage) (V, error)

	mu     sync.Mutex
	recent []entry[V] // the last used first
}

type entry[V any] struct {
	list  json.RawMessage
	value func() (V, error)
}

// NewMemo returns a Memo of derive.
func NewMemo[V any](derive func(list json.RawMessage) (V, error)) *Memo[V] {
	return &Memo[V]{derive: derive}
}

// Get returns the value for list.
func (m *Memo[V]) Get(list json.RawMessage) (V, error) { return m.find(list)() }

func (m *Memo[V]) find(list json.RawMessage) func() (V, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// Comparing costs nothing if the lengths differ, or if a Handler has kept its list.
	e := entry[V]{list: list}
	if i := slices.IndexFunc(m.recent, func(e entry[V]) bool { return bytes.Equal(e.list, list) }); i >= 0 {
		e.value = m.recent[i].value
		m.recent = slices.Delete(m.recent, i, i+1)
	} else {
		e.value = sync.OnceValues(func() (V, error) { return m.derive(list) })
		m.trim()
	}
	m.recent = slices.Insert(m.recent, 0, e)
	return e.value
}

func (m *Memo[V]) trim() {
	size := 0
	for i, e := range m.recent {
		if size += len(e.list); size > maxKept || i == maxLists {
			m.recent = slices.Delete(m.recent, i, len(m.recent))
			return
		}
	}
}
