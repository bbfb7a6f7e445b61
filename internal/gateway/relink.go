package gateway

import (
	"bytes"
	"encoding/json"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// relinks reports whether value may hold a URI that clients must not see as it is.
func (s *source) relinks(value []byte) bool {
	return (s.scheme != "" || len(s.Deny) > 0) && bytes.Contains(value, []byte(`"uri"`))
}

func (s *source) relinkResult(result mcp.Object) mcp.Object {
	if !s.relinks(result.Get("content")) {
		return result
	}
	return edit(result, "content", s.relink)
}

// relink presents a block that links to a resource or embeds one.
func (s *source) relink(block mcp.Object) mcp.Object {
	kind, holder := block.Text("type"), block
	if kind == mcp.ContentResource {
		holder = block.Object("resource")
	} else if kind != mcp.ContentLink {
		return block
	}
	uri := holder.Text("uri")
	if s.deniesURI(uri) {
		return mcp.Object{{Name: "type", Value: jsonx.Quote(mcp.ContentText)}, {Name: "text", Value: jsonx.Quote("The gateway withheld a resource.")}}
	}
	if holder = holder.With("uri", jsonx.Quote(s.outward(uri))); kind == mcp.ContentLink {
		return holder
	}
	return block.With("resource", holder.JSON())
}

// edit replaces each object in the named array of o with what change makes of
// it, and drops those for which that is nil.
func edit(o mcp.Object, member string, change func(mcp.Object) mcp.Object) mcp.Object {
	elements, err := jsonx.Elements(o.Get(member))
	if err != nil {
		return o
	}
	var kept []json.RawMessage
	for _, element := range elements {
		if object, err := mcp.ParseObject(element); err != nil {
			kept = append(kept, element)
		} else if object = change(object); object != nil {
			kept = append(kept, object.JSON())
		}
	}
	return o.With(member, jsonx.Array(kept))
}
