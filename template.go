package kedge

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/schema"
	"github.com/kedge-mcp/kedge/internal/uritemplate"
	"github.com/kedge-mcp/kedge/mcp"
)

type template struct {
	listing
	pattern *uritemplate.Template
	fields  []schema.Field
	read    func(c *call, uri string, vars map[string]string) (mcp.Object, error)
}

// AddTemplate offers every resource whose URI fits t's pattern. In has a field
// for each of the pattern's variables. These are percent-decoded, and may hold
// any text, "../" included. Out is as for [AddResource].
//
// A resource wins over a template, and of two templates the one with more fixed
// text wins.
func AddTemplate[In, Out any](s *Server, t mcp.Template, fn func(context.Context, In) (Out, error)) {
	entry := Entry{KindTemplate, t.URITemplate, t.Scopes}
	pattern, err := uritemplate.Parse(t.URITemplate)
	check(entry.label(), err)
	in := newInput[In](entry.label(), nil)
	check(entry.label(), sameNames(pattern.Vars(), in.Fields()))
	t.Name = cmp.Or(t.Name, t.URITemplate)
	added := &template{newListing(entry, t), pattern, in.Fields(), func(c *call, uri string, vars map[string]string) (mcp.Object, error) {
		arg, err := in.decode(must(jsonx.Marshal(vars)), true)
		if err != nil {
			return nil, mcp.Errorf(mcp.CodeInvalidParams, "%.200q does not fit %s: %v", uri, t.URITemplate, err)
		}
		out, err := fn(c, arg)
		return c.resourceResult(mcp.ResourceContents{URI: uri, MIMEType: t.MIMEType}, out, err)
	}}
	s.edit(mcp.NotifyResourcesChanged, func() bool {
		s.offerResources()
		s.offerCompletion(added.fields)
		return s.setTemplate(t.URITemplate, added)
	})
}

// sameNames checks a template's variables against the fields that receive them.
// With no fields, as in a map, any will do.
func sameNames(vars []string, fields []schema.Field) error {
	for _, v := range vars {
		if len(fields) > 0 && !slices.ContainsFunc(fields, func(f schema.Field) bool { return f.Name == v }) {
			return fmt.Errorf("no field receives {%s}; add one tagged json:%q", v, v)
		}
	}
	for _, f := range fields {
		if f.Required && !slices.Contains(vars, f.Name) {
			return fmt.Errorf("the field %q is required, but the pattern has no such variable", f.Name)
		}
	}
	return nil
}

// RemoveTemplate withdraws the template with the given pattern, if there is one.
func (s *Server) RemoveTemplate(uriTemplate string) {
	s.edit(mcp.NotifyResourcesChanged, func() bool {
		s.dropCompleters(mcp.TemplateRef(uriTemplate))
		return s.setTemplate(uriTemplate, nil)
	})
}

// setTemplate is [list.set] that keeps the index in step.
func (s *Server) setTemplate(name string, t *template) bool {
	if old := s.templates.byName[name]; old != nil {
		s.byPrefix.remove(old)
	}
	if t != nil {
		s.byPrefix.add(t)
	}
	return s.templates.set(name, t)
}

// A templateIndex groups templates by the fixed text that they begin with, so
// that a URI is tried only against those that can match it.
type templateIndex struct {
	groups  map[string][]*template
	longest int
}

func (x *templateIndex) add(t *template) {
	if x.groups == nil {
		x.groups = map[string][]*template{}
	}
	prefix := t.pattern.Prefix()
	x.groups[prefix] = append(x.groups[prefix], t)
	x.longest = max(x.longest, len(prefix))
}

func (x *templateIndex) remove(old *template) {
	prefix := old.pattern.Prefix()
	x.groups[prefix] = slices.DeleteFunc(x.groups[prefix], func(t *template) bool { return t == old })
	if len(x.groups[prefix]) == 0 {
		delete(x.groups, prefix)
	}
}

// match returns the template for uri, or nil. The one with most fixed text wins,
// and in a tie the first by name.
func (x *templateIndex) match(uri string) (best *template, vars map[string]string) {
	for n := min(len(uri), x.longest); n >= 0; n-- {
		for _, t := range x.groups[uri[:n]] {
			if best != nil && cmp.Or(t.pattern.Literals()-best.pattern.Literals(), cmp.Compare(best.Name, t.Name)) < 0 {
				continue
			}
			if v, ok := t.pattern.Match(uri); ok {
				best, vars = t, v
			}
		}
	}
	return best, vars
}
