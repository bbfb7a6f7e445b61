package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/mirror"
	"github.com/kedge-mcp/kedge/internal/schema"
	"github.com/kedge-mcp/kedge/mcp"
)

// A tool is one that is served, with what it takes to check a call.
type tool struct {
	name  string     // the source's own
	shown mcp.Object // as clients see it
	fixed mcp.Object
	// rules are worked out at the first call, since most tools never get one.
	rules func() *rules
}

type rules struct {
	// original and visible are the source's schema and the one without the fixed
	// parameters. Nil cannot be compiled, and lets everything through.
	original, visible *schema.Schema
	// sent are the source's mirrored arguments, and received those that clients know of.
	sent, received []schema.HeaderParam
	readOnly       bool
}

func newTool(name string, original, shown, fixed mcp.Object) *tool {
	return &tool{name, shown, fixed, sync.OnceValue(func() *rules {
		r := &rules{readOnly: catalog.IsReadOnly(original)}
		r.original, _ = schema.Compile(original.Get("inputSchema"))
		r.sent, _ = schema.HeaderParams(original.Get("inputSchema"))
		if r.visible, r.received = r.original, r.sent; len(fixed) > 0 {
			r.visible, _ = schema.Compile(shown.Get("inputSchema"))
			r.received, _ = schema.HeaderParams(shown.Get("inputSchema"))
		}
		return r
	})}
}

// A misfit says why arguments do not fit a tool.
type misfit struct {
	error
	tool *tool
}

// A listFailure says why the source's tools are not known.
type listFailure struct{ error }

func (f listFailure) Unwrap() error { return f.error }

func (t *table) callTool(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	name := req.Target()
	o := t.owner(catalog.Tools, name)
	if o.source == nil {
		return nil, t.unknown(ctx, req, catalog.Tools, name)
	}
	if err := o.source.require(req, o.name); err != nil {
		return nil, err
	}
	v := o.source.view(req)
	call, err := o.source.prepare(ctx, v, req, name, demand{})
	if _, failed := errors.AsType[listFailure](err); err != nil && !failed { // the caller may know a newer catalogue than the gateway does
		call, err = o.source.prepare(ctx, v, req, name, demand{fresh: true})
	}
	if err == nil {
		return o.source.call(ctx, call, o.name)
	}
	if bad, ok := errors.AsType[misfit](err); ok {
		return mcp.NewObject(mcp.ToolResult{IsError: true, Content: []mcp.Content{mcp.Text(v.explain(name, bad))}})
	}
	return nil, err
}

// prepare returns the request that the source gets for a call of the named tool.
func (s *source) prepare(ctx context.Context, v *view, req *mcp.Request, name string, d demand) (*mcp.Request, error) {
	d.lookup = true
	sh, err := s.shelf(ctx, v, req, catalog.Tools, d)
	t := sh.tools[name]
	switch {
	case err != nil: // an old list cannot vouch for a call
		return nil, listFailure{err}
	case t != nil:
	case sh.held[name] != nil:
		return nil, sh.whyHeld(catalog.Tools, name)
	case !d.fresh:
		return nil, errUnlisted
	case sh.unserved != nil && s.table.sole() != nil:
		return nil, mcp.MethodNotFound(req.Method)
	default:
		return nil, s.table.unknown(ctx, req, catalog.Tools, name)
	}
	given, r := req.Params.Get("arguments"), t.rules()
	if !r.readOnly && catalog.OnlyReads(ctx) {
		return nil, catalog.ErrNotReadOnly
	}
	if err := mirror.Check(req.Header, r.received, given); err != nil {
		return nil, err
	}
	args, err := t.arguments(given)
	if err == nil {
		err = v.checkGone(t, args)
	}
	if err != nil {
		return nil, misfit{err, t}
	}
	if name == t.name && len(r.sent) == 0 && bytes.Equal(args, given) {
		return req, nil
	}
	call := with(req, "arguments", args)
	if call.Params = call.Params.With("name", jsonx.Quote(t.name)); len(r.sent) > 0 {
		call.Header = mirror.Headers(r.sent, args)
	}
	return call, nil
}

var errUnlisted = errors.New("the tool is not in the list")

// arguments returns those that the source gets: repaired, and with the fixed ones.
func (t *tool) arguments(given []byte) ([]byte, error) {
	if given == nil {
		given = []byte("{}")
	}
	r := t.rules()
	if len(t.fixed) == 0 {
		return r.repair(r.original, given)
	}
	members, err := mcp.ParseObject(given)
	if err != nil {
		return nil, errors.New("they must be an object")
	}
	for _, m := range members {
		// Some JSON libraries match names in any case.
		if slices.ContainsFunc(t.fixed, func(f mcp.Member) bool { return strings.EqualFold(f.Name, m.Name) }) {
			return nil, fmt.Errorf("%q is set by the server; leave it out", m.Name)
		}
	}
	args, err := r.repair(r.original, slices.Concat(members, t.fixed).JSON())
	if err == nil {
		return args, nil
	}
	// That error may quote a fixed value, which may be a secret.
	if _, err := r.repair(r.visible, given); err != nil {
		return nil, err
	}
	return nil, errors.New("the values that the gateway's configuration fixes do not fit with them")
}

func (r *rules) repair(s *schema.Schema, args []byte) ([]byte, error) {
	if s == nil {
		return args, nil
	}
	return s.Repair(args, r.readOnly)
}

// call sends the source a request for its tool, and presents the result.
func (s *source) call(ctx context.Context, req *mcp.Request, tool string) (mcp.Object, error) {
	result, err := s.Handler.Handle(ctx, req)
	if err != nil {
		return nil, err
	}
	if string(result.Get("resultType")) == `"`+mcp.ResultTask+`"` {
		return s.sealTask(ctx, req, tool, result)
	}
	return s.relinkResult(result), nil
}
