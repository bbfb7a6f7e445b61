package kedge

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/url"
	"slices"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/mailbox"
	"github.com/kedge-mcp/kedge/mcp"
)

type resource struct {
	listing
	read func(c *call) (mcp.Object, error)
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

// RemoveResource withdraws the resource with the given URI, if there is one.
func (s *Server) RemoveResource(uri string) {
	s.edit(mcp.NotifyResourcesChanged, func() bool { return s.resources.set(uri, nil) })
}

// ResourceUpdated tells the clients that subscribe to uri, on every replica,
// that its contents have changed. It does not wait for them.
func (s *Server) ResourceUpdated(uri string) {
	s.changes.announce(mailbox.Change{Method: mcp.NotifyResourceUpdated, URI: uri})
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
	return mcp.NewObject(&mcp.ResourceResult{Contents: []mcp.ResourceContents{contents}})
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
