package catalog

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/kedge-mcp/kedge/mcp"
)

// What a Memo keeps at most, apart from the list last used.
const (
	maxLists = 256
	maxKept  = 32 << 20 // bytes of lists
)

// A Memo derives a value from a Handler's tools, once for each different list.
// The list is asked for at each use, on behalf of the caller, so it is never
// another caller's. A Memo is safe for concurrent use.
type Memo[V any] struct {
	next   mcp.Handler
	derive func(tools []mcp.Object) V

	mu     sync.Mutex
	recent []memory[V] // the last used first
}

type memory[V any] struct {
	list  []byte
	value func() (V, error)
}

// NewMemo returns a Memo of next's tools. Derive gets none that a call could not
// reach, for having no name or that of an earlier one.
func NewMemo[V any](next mcp.Handler, derive func(tools []mcp.Object) V) *Memo[V] {
	return &Memo[V]{next: next, derive: derive}
}

// Get returns the value for the tools that the sender of req sees, and the
// tools/list result that they came in, with its pages joined.
func (m *Memo[V]) Get(ctx context.Context, req *mcp.Request) (value V, result mcp.Object, err error) {
	like := *req
	if req.Method != Tools.Method {
		ctx = AsLookup(ctx)
		like.Meta, like.Header, like.OnNotify = req.Meta.Without(mcp.MetaProgressToken), nil, nil
	}
	if result, err = Tools.Fetch(ctx, m.next, like); err == nil {
		value, err = m.find(result.Get("tools"))()
	}
	return value, result, err
}

func (m *Memo[V]) find(list []byte) func() (V, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// Comparing costs nothing if the lengths differ, or if the Handler has kept its list.
	e := memory[V]{list: list}
	if i := slices.IndexFunc(m.recent, func(old memory[V]) bool { return bytes.Equal(old.list, e.list) }); i >= 0 {
		e.value = m.recent[i].value
		m.recent = slices.Delete(m.recent, i, i+1)
	} else {
		e.value = sync.OnceValues(func() (V, error) { return m.build(list) })
		m.trim()
	}
	m.recent = slices.Insert(m.recent, 0, e)
	return e.value
}

func (m *Memo[V]) build(list []byte) (none V, _ error) {
	tools, err := Tools.Parse(mcp.Object{{Name: Tools.Member, Value: list}})
	if err != nil {
		return none, err
	}
	taken := map[string]bool{"": true}
	return m.derive(slices.DeleteFunc(tools, func(tool mcp.Object) bool {
		name := tool.Text(Tools.Key)
		unreachable := taken[name]
		taken[name] = true
		return unreachable
	})), nil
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
