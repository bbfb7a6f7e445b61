package gateway

import (
	"errors"
	"strings"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/mcp"
)

const lockCure = "; review it with `kedge diff`, then run `kedge lock`"

var (
	errNotLocked = errors.New("it is not in the lock file" + lockCure)
	errChanged   = errors.New("it has changed since it was locked" + lockCure)
)

// A lock is what has been reviewed, of all that a model reads. Nil holds nothing back.
type lock struct {
	entries      map[*catalog.List]map[string]mcp.Object
	instructions string
}

func newLock(c *catalog.Catalog) *lock {
	if c == nil {
		return nil
	}
	k := &lock{entries: map[*catalog.List]map[string]mcp.Object{}}
	for _, l := range catalog.Locked {
		k.entries[l] = l.Index(*c.Entries(l))
	}
	if c.Instructions != nil {
		k.instructions = *c.Instructions
	}
	return k
}

// check returns why an entry of l, as clients would see it, is held back, or nil.
func (k *lock) check(l *catalog.List, entry mcp.Object) error {
	if k == nil || k.entries[l] == nil {
		return nil
	}
	switch locked := k.entries[l][entry.Text(l.Key)]; {
	case locked == nil:
		return errNotLocked
	case !catalog.Same(locked, entry):
		return errChanged
	}
	return nil
}

// hasInstructions reports whether one source's part of the instructions is a
// run of whole paragraphs in those that were locked.
func (k *lock) hasInstructions(part string) bool {
	return k == nil || strings.Contains(paragraph+k.instructions+paragraph, paragraph+part+paragraph)
}
