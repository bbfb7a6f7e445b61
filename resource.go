package kedge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"slices"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/mailbox"
	"github.com/kedge-mcp/kedge/internal/schema"
	"github.com/kedge-mcp/kedge/internal/uritemplate"
	"github.com/kedge-mcp/kedge/mcp"
)

type resource struct {
	listing
	read func(c *call) (mcp.Object, error)
}

type template struct {
	listing
	pattern *uritemplate.Template
	fields  []schema.Field
	read    func(c *call, uri string, vars map[string]string) (mcp.Object, error)
}

// AddResource offers what fn returns under r's URI, which fn is given.
//
// Out decides the form of the contents:
//   - a string is text, and a []byte is a blob;
//   - [mcp.ResourceContents], or a slice of it, is those contents, by default under r's URI;
//   - [*mcp.ResourceResult] gives full control, and [mcp.Object] is sent as it is;
//   - anything else is JSON.
//
// An error that wraps [fs.ErrNotExist] tells the client that there is no such resource.
func AddResource[Out any](s *Server, r mcp.Resource, fn func(ctx context.Context, uri string) (Out, error)) {
	entry := Entry{KindResource, r.URI, r.Scopes}
	if u, err := url.Parse(r.URI); err != nil || u.Scheme == "" {
		check(entry.label(), errors.New("a URI needs a scheme, as in docs://handbook, and its odd characters escaped"))
	}
	r.Name = cmp.Or(r.Name, r.URI)
	added := &resource{newListing(entry, r), func(c *call) (mcp.Object, error) {
		out, err := fn(c, r.URI)
		return c.resourceResult(mcp.ResourceContents{URI: r.URI, MIMEType: r.MIMEType}, out, err)
	}}
	s.edit(mcp.NotifyResourcesChanged, func() bool {
		s.offerResources()
		return s.resources.set(r.URI, added)
	})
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

// RemoveResource withdraws the resource with the given URI, if there is one.
func (s *Server) RemoveResource(uri string) {
	s.edit(mcp.NotifyResourcesChanged, func() bool { return s.resources.set(uri, nil) })
}

// RemoveTemplate withdraws the template with the given pattern, if there is one.
func (s *Server) RemoveTemplate(uriTemplate string) {
	s.edit(mcp.NotifyResourcesChanged, func() bool {
		s.dropCompleters(mcp.TemplateRef(uriTemplate))
		return s.setTemplate(uriTemplate, nil)
	})
}

// ResourceUpdated tells the clients that subscribe to uri, on every replica,
// that its contents have changed. It does not wait for them.
func (s *Server) ResourceUpdated(uri string) {
	s.changes.announce(mailbox.Change{Method: mcp.NotifyResourceUpdated, URI: uri}, true)
}

func (s *Server) offerResources() {
	s.capabilities.Resources = &mcp.ResourceCapability{ListChanged: true, Subscribe: true}
}

func (s *Server) readResource(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	uri := req.Target()
	if uri == "" {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "%s needs a uri, as a string", req.Method)
	}
	read, scopes := s.resolve(req, uri)
	if read == nil {
		return nil, mcp.ResourceNotFound(uri)
	}
	if err := req.Require(scopes...); err != nil {
		return nil, err
	}
	return read(newCall(ctx, req))
}

// resolve returns what reads uri and the scopes it takes, or nil if the sender of
// req has no such resource. A hidden entry still owns its URIs, so that a
// broader template is no way round.
func (s *Server) resolve(req *mcp.Request, uri string) (read func(*call) (mcp.Object, error), scopes []string) {
	s.mu.RLock()
	r := s.resources.byName[uri]
	var t *template
	var vars map[string]string
	if r == nil {
		t, vars = s.byPrefix.match(uri)
	}
	s.mu.RUnlock()
	switch {
	case r != nil && s.visible(req, &r.listing):
		return r.read, r.Scopes
	case t != nil && s.visible(req, &t.listing):
		return func(c *call) (mcp.Object, error) { return t.read(c, uri, vars) }, t.Scopes
	}
	return nil, nil
}

// watchable drops the URIs that name nothing for the sender of req, and requires
// the scopes of all the rest at once.
func (s *Server) watchable(req *mcp.Request, uris []string) ([]string, error) {
	var needed []string
	uris = slices.DeleteFunc(uris, func(uri string) bool {
		read, scopes := s.resolve(req, uri)
		needed = append(needed, scopes...)
		return read == nil
	})
	slices.Sort(needed)
	return uris, req.Require(slices.Compact(needed)...)
}

// resourceResult makes a result of what a function returned. Contents has the
// URI and the declared media type.
func (c *call) resourceResult(contents mcp.ResourceContents, out any, err error) (mcp.Object, error) {
	if result, asking := c.questions(err); asking {
		return result, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, mcp.ResourceNotFound(contents.URI)
	}
	if err != nil {
		return nil, c.failure(err)
	}
	mimeType := "application/json"
	switch out := out.(type) {
	case mcp.Object:
		return out, nil
	case *mcp.ResourceResult:
		return encodeResource(*cmp.Or(out, &mcp.ResourceResult{}), contents)
	case mcp.ResourceResult:
		return encodeResource(out, contents)
	case []mcp.ResourceContents:
		return encodeResource(mcp.ResourceResult{Contents: out}, contents)
	case mcp.ResourceContents:
		return encodeResource(mcp.ResourceResult{Contents: []mcp.ResourceContents{out}}, contents)
	case string:
		contents.Text, mimeType = out, "text/plain"
	case []byte:
		contents.Blob, mimeType = out, "application/octet-stream"
		if out == nil {
			contents.Blob = []byte{}
		}
	default:
		text, err := jsonx.Marshal(out)
		if err != nil {
			return nil, err
		}
		contents.Text = string(text)
	}
	contents.MIMEType = cmp.Or(contents.MIMEType, mimeType)
	encoded, err := contents.MarshalJSON()
	return mcp.Object{{Name: "contents", Value: slices.Concat([]byte("["), encoded, []byte("]"))}}, err
}

// encodeResource takes contents that name no URI for those of the resource read.
func encodeResource(r mcp.ResourceResult, read mcp.ResourceContents) (mcp.Object, error) {
	r.Contents = slices.Clone(r.Contents)
	for i := range r.Contents {
		if c := &r.Contents[i]; c.URI == "" {
			c.URI, c.MIMEType = read.URI, cmp.Or(c.MIMEType, read.MIMEType)
		}
	}
	return mcp.NewObject(r)
}

// A templateIndex groups templates by the fixed text that they begin with, so
// that a URI is tried only against those that can match it.
type templateIndex struct {
	groups  map[string][]*template
	longest int
}

func (s *Server) setTemplate(name string, t *template) bool {
	x := &s.byPrefix
	if old := s.templates.byName[name]; old != nil {
		prefix := old.pattern.Prefix()
		if x.groups[prefix] = slices.DeleteFunc(x.groups[prefix], func(t *template) bool { return t == old }); len(x.groups[prefix]) == 0 {
			delete(x.groups, prefix)
		}
	}
	if t != nil {
		if x.groups == nil {
			x.groups = map[string][]*template{}
		}
		prefix := t.pattern.Prefix()
		x.groups[prefix], x.longest = append(x.groups[prefix], t), max(x.longest, len(prefix))
	}
	return s.templates.set(name, t)
}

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
