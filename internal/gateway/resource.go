package gateway

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/uritemplate"
	"github.com/kedge-mcp/kedge/mcp"
)

var notInSchemes = regexp.MustCompile(`[^a-z0-9]+`)

// schemeFor returns what goes before the URIs of the named source, so that
// file:///a of "notes" becomes notes+file:///a.
func schemeFor(name string) string {
	scheme := strings.Trim(notInSchemes.ReplaceAllString(strings.ToLower(name), "-"), "-")
	if scheme == "" || scheme[0] < 'a' {
		scheme = "s" + scheme
	}
	return scheme + "+"
}

// outward returns a URI of the source as clients see it. Hosts act on some
// schemes themselves, so those stay as they are.
func (s *source) outward(uri string) string {
	switch scheme, _, _ := strings.Cut(uri, ":"); scheme {
	case "http", "https", "ui":
		return uri
	}
	return s.scheme + uri
}

// resource returns where a URI or a template comes from, if the sender of req may use it.
func (t *table) resource(ctx context.Context, req *mcp.Request, uri string) (origin, error) {
	for _, s := range t.sources {
		if own, ok := strings.CutPrefix(uri, s.scheme); ok {
			if !s.admitsURI(own) {
				return origin{}, mcp.ResourceNotFound(uri)
			}
			return origin{s, own}, req.Require(s.Scopes...)
		}
	}
	owners, unknown := t.listing(ctx, req, uri)
	switch {
	case len(owners) == 0:
		return origin{}, mcp.ResourceNotFound(uri)
	case len(owners) > 1:
		return origin{}, mcp.Errorf(mcp.CodeInvalidParams, "more than one source has %.200q; put %s or %s before it", uri, owners[0].scheme, owners[1].scheme)
	case unknown != nil && owners[0].outward(uri) != uri: // one that is listed as it is must work whatever else is down
		return origin{}, mcp.Errorf(mcp.CodeInvalidParams, "the source %s has not listed its resources, and may have %.200q too; put %s before it to read that of %s",
			unknown.Name, uri, owners[0].scheme, owners[0].Name)
	}
	return origin{owners[0], uri}, req.Require(owners[0].Scopes...)
}

// listing returns the sources that list a URI which names none of them, as one
// quoted in a text does, or a template for it. Unknown is a source that might.
func (t *table) listing(ctx context.Context, req *mcp.Request, uri string) (owners []*source, unknown *source) {
	resources, _ := t.shelves(ctx, req, catalog.Resources, false) // of several sources, none is needed
	templates, _ := t.shelves(ctx, req, catalog.Templates, false)
	matches := func(template *uritemplate.Template) bool {
		_, ok := template.Match(uri)
		return ok
	}
	for i := range min(len(resources), len(templates)) {
		switch s := t.sources[i]; {
		case !s.admitsURI(uri):
		case resources[i].keys[uri] || templates[i].keys[uri] || slices.ContainsFunc(templates[i].templates, matches):
			owners = append(owners, s)
		case resources[i].snapshot == nil || templates[i].snapshot == nil:
			unknown = s
		}
	}
	return owners, unknown
}

func (t *table) readResource(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	uri := req.Target()
	if uri == "" {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "%s needs a string uri", req.Method)
	}
	if o, ok := t.documents[uri]; ok {
		return o.source.readDocument(ctx, req, o.name)
	}
	o, err := t.resource(ctx, req, uri)
	if err != nil {
		return nil, err
	}
	s := o.source
	result, err := s.Handler.Handle(ctx, with(req, "uri", jsonx.Quote(o.name)))
	if coded, ok := errors.AsType[*mcp.Error](err); ok && o.name != uri {
		if data, _ := mcp.ParseObject(coded.Data); data.Get("uri") != nil {
			return nil, mcp.ResourceNotFound(uri)
		}
	}
	if err != nil || !s.relinks(result.Get("contents")) {
		return private(req, result), err
	}
	return edit(private(req, result), "contents", func(contents mcp.Object) mcp.Object {
		switch own := contents.Text("uri"); {
		case own == o.name:
			return contents.With("uri", req.Params.Get("uri"))
		case s.deniesURI(own):
			return nil
		default:
			return contents.With("uri", jsonx.Quote(s.outward(own)))
		}
	}), nil
}
