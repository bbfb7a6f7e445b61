package kedge

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/internal/host"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/mailbox"
	"github.com/kedge-mcp/kedge/internal/suggest"
	"github.com/kedge-mcp/kedge/mcp"
)

const defaultPageSize = 1000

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

func (l *list[E]) view(s *Server) *sortedList {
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
func find[E listable](s *Server, l *list[E], req *mcp.Request, name string) (E, bool) {
	s.mu.RLock()
	e, ok := l.byName[name]
	s.mu.RUnlock()
	return e, ok && s.visible(req, e.listed())
}

// use returns the named entry, or why the sender of req may not use it.
func use[E listable](s *Server, l *list[E], req *mcp.Request, kind Kind, name string) (E, error) {
	e, ok := find(s, l, req, name)
	if !ok {
		return e, unknown(s, l, req, kind, name)
	}
	return e, req.Require(e.listed().Scopes...)
}

// unknown is the error for a name that find did not find.
func unknown[E listable](s *Server, l *list[E], req *mcp.Request, kind Kind, name string) error {
	var names []string
	for _, e := range l.view(s).entries {
		if s.visible(req, e) {
			names = append(names, e.Name)
		}
	}
	return &mcp.Error{Code: mcp.CodeInvalidParams, Message: suggest.Unknown(req.Method, string(kind), name, names)}
}

// page answers a request for a list. A size of 0 means all.
func page[E listable](s *Server, l *list[E], req *mcp.Request, member string, size int) (mcp.Object, error) {
	view := l.view(s)
	entries, err := after(view.entries, req.Params.Get("cursor"))
	if err != nil {
		return nil, err
	}
	result := append(make(mcp.Object, 0, 4), mcp.Member{Name: member, Value: view.json})
	room := host.MaxPage
	if size <= 0 {
		size, room = len(entries), math.MaxInt
	}
	if s.opts.Visible != nil || len(entries) < len(view.entries) || len(entries) > size || len(view.json) > room {
		var shown []*listing
		for _, e := range entries {
			if !s.visible(req, e) {
				continue
			}
			if room -= len(e.json); len(shown) == size || room < 0 && len(shown) > 0 {
				result = append(result, mcp.Member{Name: "nextCursor", Value: cursorAfter(shown[len(shown)-1].Name)})
				break
			}
			shown = append(shown, e)
		}
		if len(shown) < len(view.entries) {
			result[0].Value = encodeList(shown)
		}
	}
	if ttl := s.opts.ListTTL.Milliseconds(); ttl > 0 {
		result = append(result, mcp.Member{Name: "ttlMs", Value: strconv.AppendInt(nil, ttl, 10)})
	}
	return result, nil
}

const cursorPrefix = "after:"

func cursorAfter(name string) json.RawMessage {
	return jsonx.Quote(base64.RawURLEncoding.EncodeToString([]byte(cursorPrefix + name)))
}

// after returns the entries that follow cursor, which may be nil.
func after(entries []*listing, cursor json.RawMessage) ([]*listing, error) {
	if cursor == nil || string(cursor) == `""` { // some hosts send blanks for what they leave out
		return entries, nil
	}
	text, _ := jsonx.Unquote(cursor)
	decoded, err := base64.RawURLEncoding.DecodeString(text)
	name, ours := bytes.CutPrefix(decoded, []byte(cursorPrefix))
	if err != nil || !ours {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "the cursor did not come from this server; list again without one")
	}
	i, found := slices.BinarySearchFunc(entries, string(name), func(e *listing, name string) int { return cmp.Compare(e.Name, name) })
	if found {
		i++
	}
	return entries[i:], nil
}

// edit changes the catalogue and, if clients would see a difference, sends them
// the given notification.
func (s *Server) edit(notification string, change func() bool) {
	s.mu.Lock()
	changed := change()
	s.mu.Unlock()
	if changed {
		s.changes.announce(mailbox.Change{Method: notification}, true)
	}
}
