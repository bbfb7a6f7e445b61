package kedge

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"math"
	"slices"
	"strconv"

	"github.com/kedge-mcp/kedge/internal/host"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

const defaultPageSize = 1000

// page answers a request for a list. A size of 0 means all.
func (s *Server) page[E listable](l *list[E], req *mcp.Request, member string, size int) (mcp.Object, error) {
	view := s.sorted(l)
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
