package kedge

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/mailbox"
	"github.com/kedge-mcp/kedge/internal/suggest"
	"github.com/kedge-mcp/kedge/mcp"
)

// A Kind is one of the things that a server offers.
type Kind string

// The kinds.
const (
	KindTool     Kind = "tool"
	KindResource Kind = "resource"
	KindTemplate Kind = "template"
	KindPrompt   Kind = "prompt"
)

// An Entry names something registered on a [Server].
type Entry struct {
	Kind Kind
	// Name is a tool's or a prompt's name, a resource's URI or a template's pattern.
	Name string
	// Scopes are what it takes to use the entry.
	Scopes []string
}

// A listing is what every kind of entry has in common.
type listing struct {
	Entry
	json   json.RawMessage // as it stands in a list
	digest uint64
}

func (l *listing) listed() *listing { return l }

type listable interface {
	comparable
	listed() *listing
}

func (e Entry) label() string { return fmt.Sprintf("%s %q", e.Kind, e.Name) }

func newListing(e Entry, description any) listing {
	if e.Name == "" {
		check(string(e.Kind), errors.New("it has no name or URI"))
	}
	check(e.label(), authmeta.CheckScopes(e.Scopes...))
	encoded, err := jsonx.Marshal(description)
	check(e.label(), err)
	sum := sha256.Sum256(encoded)
	return listing{e, encoded, binary.BigEndian.Uint64(sum[:])}
}

// A list is the entries of one kind. The Server's lock guards it.
type list[E listable] struct {
	byName map[string]E
	// digest is the same wherever the same entries are registered, in any order.
	digest uint64
	// sorted is built by the first reader after a change, so that adding many
	// entries stays linear.
	sorted atomic.Pointer[sortedList]
}

// A sortedList is ordered by name, so that a cursor means the same on every
// replica and across changes.
type sortedList struct {
	entries []*listing
	json    json.RawMessage
}

// set adds or replaces the named entry, or removes it if e is nil. It reports
// whether clients would see a difference.
func (l *list[E]) set(name string, e E) bool {
	var none E
	before := l.digest
	if old, ok := l.byName[name]; ok {
		l.digest ^= old.listed().digest
		delete(l.byName, name)
	}
	if e != none {
		if l.byName == nil {
			l.byName = map[string]E{}
		}
		l.byName[name] = e
		l.digest ^= e.listed().digest
	}
	l.sorted.Store(nil)
	return l.digest != before
}

// sorted returns l in the order in which it is listed.
func (s *Server) sorted[E listable](l *list[E]) *sortedList {
	s.mu.RLock()
	defer s.mu.RUnlock()
	view := l.sorted.Load()
	if view == nil {
		view = new(sortedList)
		for _, name := range slices.Sorted(maps.Keys(l.byName)) {
			view.entries = append(view.entries, l.byName[name].listed())
		}
		view.json = encodeList(view.entries)
		l.sorted.Store(view)
	}
	return view
}

func encodeList(entries []*listing) json.RawMessage {
	elements := make([]json.RawMessage, len(entries))
	for i, e := range entries {
		elements[i] = e.json
	}
	return jsonx.Array(elements)
}

func (s *Server) visible(req *mcp.Request, l *listing) bool {
	return s.opts.Visible == nil || s.opts.Visible(req, l.Entry)
}

// find returns the named entry, if the sender of req may see it.
func (s *Server) find[E listable](l *list[E], req *mcp.Request, name string) (E, bool) {
	s.mu.RLock()
	e, ok := l.byName[name]
	s.mu.RUnlock()
	return e, ok && s.visible(req, e.listed())
}

// use returns the named entry, or why the sender of req may not use it.
func (s *Server) use[E listable](l *list[E], req *mcp.Request, kind Kind, name string) (E, error) {
	e, ok := s.find(l, req, name)
	if !ok {
		return e, s.unknown(l, req, kind, name)
	}
	return e, req.Require(e.listed().Scopes...)
}

// unknown is the error for a name that find did not find.
func (s *Server) unknown[E listable](l *list[E], req *mcp.Request, kind Kind, name string) error {
	var names []string
	for _, e := range s.sorted(l).entries {
		if s.visible(req, e) {
			names = append(names, e.Name)
		}
	}
	return &mcp.Error{Code: mcp.CodeInvalidParams, Message: suggest.Unknown(req.Method, string(kind), name, names)}
}

// edit changes the catalogue and, if clients would see a difference, sends them
// the given notification.
func (s *Server) edit(notification string, change func() bool) {
	s.mu.Lock()
	changed := change()
	s.mu.Unlock()
	if changed {
		s.changes.announce(mailbox.Change{Method: notification})
	}
}
