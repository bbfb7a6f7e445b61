package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/host"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/suggest"
	"github.com/kedge-mcp/kedge/mcp"
)

// pageSize is for every list but that of tools, since some hosts read one page of those.
const pageSize = 1000

// patient reports whether an answer depends on every source.
func (t *table) patient() bool { return t.Complete || t.sole() != nil }

// shelves returns list l of every source. One that fails or is slow has its last
// known list, or an empty one.
func (t *table) shelves(ctx context.Context, req *mcp.Request, l *catalog.List, fresh bool) ([]*shelf, error) {
	shelves, errs := make([]*shelf, len(t.sources)), make([]error, len(t.sources))
	t.each(func(i int, s *source) {
		shelves[i], errs[i] = s.shelf(ctx, s.view(req), req, l, demand{fresh: fresh, lookup: catalog.IsLookup(ctx), hurried: !t.patient()})
	})
	for i, err := range errs {
		if err := t.fatal(t.sources[i], shelves[i].snapshot, err); err != nil {
			return nil, err
		}
	}
	return shelves, nil
}

// fatal returns err if the gateway cannot answer without what s failed to give.
func (t *table) fatal(s *source, standIn *snapshot, err error) error {
	switch {
	case err == nil || standIn != nil || !t.patient():
		return nil
	case t.sole() != nil:
		return err
	}
	return fmt.Errorf("source %s: %w", s.Name, err)
}

func (t *table) list(ctx context.Context, req *mcp.Request, l *catalog.List) (mcp.Object, error) {
	from, err := offset(req.Params.Get("cursor"))
	if err != nil {
		return nil, err
	}
	shelves, err := t.shelves(ctx, req, l, from == 0 && !catalog.IsLookup(ctx))
	if err != nil {
		return nil, err
	}
	var result mcp.Object
	entries := t.documentsFor(ctx, req, l)
	if sh := shelves[0]; t.sole() != nil && entries == nil {
		if sh.unserved != nil {
			return nil, sh.unserved
		}
		if result = cacheHints(req, sh.result); l == catalog.Tools {
			return result.With(l.Member, sh.json), nil
		}
	}
	if l == catalog.Tools {
		return result.With(l.Member, t.joinTools(shelves)), nil
	}
	for _, sh := range shelves {
		entries = append(entries, sh.served...)
	}
	entries, room := entries[min(from, len(entries)):], host.MaxPage
	for i, entry := range entries {
		if room -= len(entry); i == pageSize || room < 0 && i > 0 {
			entries, result = entries[:i], result.With("nextCursor", jsonx.Quote(cursorPrefix+strconv.Itoa(from+i)))
			break
		}
	}
	return result.With(l.Member, jsonx.Array(entries)), nil
}

// maxJoined is how many different lists of tools are kept joined.
const maxJoined = 16

// joinTools returns the same bytes for shelves with the same contents, by which
// middleware knows at once that it has seen them.
func (t *table) joinTools(shelves []*shelf) json.RawMessage {
	var sums []byte
	for _, sh := range shelves {
		sums = append(sums, sh.sum[:]...)
	}
	joined, ok := t.joined.Get(string(sums))
	if !ok {
		var entries []json.RawMessage
		for _, sh := range shelves {
			entries = append(entries, sh.served...)
		}
		joined = jsonx.Array(entries)
		t.joined.Put(string(sums), joined)
	}
	return joined
}

const cursorPrefix = "from:"

func offset(cursor json.RawMessage) (int, error) {
	if cursor == nil || string(cursor) == `""` { // some hosts send blanks for what they leave out
		return 0, nil
	}
	text, _ := jsonx.Unquote(cursor)
	digits, ours := strings.CutPrefix(text, cursorPrefix)
	n, err := strconv.ParseUint(digits, 10, 31)
	if err != nil || !ours {
		return 0, mcp.Errorf(mcp.CodeInvalidParams, "the cursor did not come from this server; list again without one")
	}
	return int(n), nil
}

// cacheHints keeps a client from holding a list for longer than the gateway would.
func cacheHints(req *mcp.Request, result mcp.Object) mcp.Object {
	if ttl, _ := strconv.ParseFloat(string(result.Get("ttlMs")), 64); ttl > float64(maxAge.Milliseconds()) {
		result = result.With("ttlMs", strconv.AppendInt(nil, maxAge.Milliseconds(), 10))
	}
	return private(req, result)
}

// private keeps an authenticated caller's result out of shared caches. A source
// does not know that there are other callers.
func private(req *mcp.Request, result mcp.Object) mcp.Object {
	if req.Caller == nil {
		return result
	}
	return result.Without("cacheScope")
}

// unknown is the error for a name that is not in list l.
func (t *table) unknown(ctx context.Context, req *mcp.Request, l *catalog.List, name string) error {
	shelves, _ := t.shelves(ctx, req, l, false) // without them there is only less advice
	var names []string
	for _, sh := range shelves {
		names = append(names, slices.Sorted(maps.Keys(sh.keys))...)
	}
	return &mcp.Error{Code: mcp.CodeInvalidParams, Message: suggest.Unknown(req.Method, l.Noun, name, names)}
}
