package gateway

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// maxFormer is how many earlier input schemas of a tool are remembered.
const maxFormer = 4

// remember returns the former input schemas of the tools in now, given those of
// the tools in before.
func remember(former map[string][]mcp.Object, before, now *snapshot) map[string][]mcp.Object {
	was, kept := catalog.Tools.Index(before.entries), map[string][]mcp.Object{}
	for name, tool := range catalog.Tools.Index(now.entries) {
		schemas := former[name]
		if old := was[name]; old != nil && !bytes.Equal(old.Get("inputSchema"), tool.Get("inputSchema")) {
			schemas = slices.Concat([]mcp.Object{old.Object("inputSchema")}, schemas[:min(len(schemas), maxFormer-1)])
		}
		if schemas != nil {
			kept[name] = schemas
		}
	}
	return kept
}

func (v *view) formerSchemas(t *tool) []mcp.Object {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.former[t.name]
}

// checkGone refuses a parameter that the tool once had. A schema that allows
// any name would let it through, for the source to ignore.
func (v *view) checkGone(t *tool, args []byte) error {
	for _, old := range v.formerSchemas(t) {
		if path := gone(hide(old, t.fixed), t.shown.Object("inputSchema"), args); path != "" {
			return fmt.Errorf("it no longer has the parameter %s", path)
		}
	}
	return nil
}

// gone returns the path of a member of value that the old schema lists and the
// current one does not, or "".
func gone(old, current mcp.Object, value []byte) string {
	for _, elsewhere := range []string{"$ref", "allOf", "anyOf", "oneOf"} {
		if current.Get(elsewhere) != nil {
			return ""
		}
	}
	if was, is := old.Object("items"), current.Object("items"); was != nil {
		items, _ := jsonx.Elements(value)
		for _, item := range items {
			if path := gone(was, is, item); path != "" {
				return path
			}
		}
	}
	was, is := old.Object("properties"), current.Object("properties")
	if len(was) == 0 {
		return ""
	}
	members, _ := mcp.ParseObject(value)
	for _, m := range members {
		if was.Get(m.Name) == nil {
			continue
		}
		if is.Get(m.Name) == nil {
			return m.Name
		}
		if path := gone(was.Object(m.Name), is.Object(m.Name), m.Value); path != "" {
			return m.Name + "." + path
		}
	}
	return ""
}

// explain tells the model what is wrong with a call, what has changed and what
// the tool takes now.
func (v *view) explain(name string, bad misfit) string {
	const maxChanges = 20
	current := bad.tool.shown.Get("inputSchema")
	var changes []string
	for _, old := range v.formerSchemas(bad.tool) {
		before := bad.tool.shown.With("inputSchema", hide(old, bad.tool.fixed).JSON())
		for _, c := range catalog.Tools.Diff(before, bad.tool.shown) {
			line := "- " + strings.TrimPrefix(c.Detail(), "input.") + "\n"
			if c.Grade != catalog.Wording && c.Path != "" && len(changes) < maxChanges && !slices.Contains(changes, line) {
				changes = append(changes, line)
			}
		}
	}
	text := fmt.Sprintf("The arguments do not fit %s, which has not run: %v\n", name, bad.error)
	if len(changes) > 0 {
		text += "Its parameters have changed:\n" + strings.Join(changes, "")
	}
	return text + "Its current input schema: " + string(current)
}
