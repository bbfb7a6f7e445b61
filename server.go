// Package kedge serves the Model Context Protocol.
//
// A [Server] is built from typed Go functions with [AddTool], [AddResource],
// [AddTemplate] and [AddPrompt]. [NewHTTPHandler] and [ServeStdio] put it, or any
// other [mcp.Handler], in front of clients of every revision. Within a function,
// [Ask], [Sample], [Roots], [Progress] and [Log] talk to the client, and
// [RequestFrom] says who that is.
package kedge

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// ServerOptions configure a [Server]. The zero value is safe.
type ServerOptions struct {
	// Title is the server's name for people.
	Title string
	// Instructions tell the model what the server is for. Some hosts decide by
	// them whether to ask the server at all.
	Instructions string
	// Icons are pictures that a host may show beside the name.
	Icons []mcp.Icon

	// Capabilities are offered on top of those that follow from what is
	// registered. Set them for a kind of entry that is first added after
	// clients have connected, and for extensions.
	Capabilities mcp.ServerCapabilities

	// Visible reports whether the sender of req may see an entry. One that it
	// may not see does not exist for it, by any method. Nil shows everything,
	// even what the sender lacks the scopes for, so that it can ask for them.
	Visible func(req *mcp.Request, entry Entry) bool

	// PageSize bounds the entries in one page of a list. By default tools come
	// in one page, since some hosts read no further, and the rest in pages of
	// 1,000 entries or 400 KB.
	PageSize int
	// ListTTL is how long a client may reuse a list without asking again. Only
	// the stateless era can say so. The default is not at all.
	ListTTL time.Duration
}

// A Server is an [mcp.Handler] that answers from registered functions. It is
// safe for concurrent use, and entries may be added and removed while it
// serves; clients that listen are told.
//
// [AddTool] and its kin replace an entry of the same name. They panic if the
// entry is not valid, as that is a mistake in the program.
type Server struct {
	opts ServerOptions
	// info introduces the server in every result outside a session, and meta is
	// a _meta that holds nothing else.
	info, meta json.RawMessage
	changes    changes
	hasTasks   atomic.Bool

	mu           sync.RWMutex
	capabilities mcp.ServerCapabilities
	tools        list[*tool]
	prompts      list[*prompt]
	resources    list[*resource]
	templates    list[*template]
	byPrefix     templateIndex
	completers   map[completerKey]Completer
	methods      map[string]mcp.HandlerFunc
}

// NewServer returns a Server with no entries. Opts may be nil.
func NewServer(name, version string, opts *ServerOptions) *Server {
	s := &Server{opts: *cmp.Or(opts, &ServerOptions{})}
	s.changes.group = name
	s.capabilities = s.opts.Capabilities
	s.capabilities.Logging = &struct{}{} // any function may call Log
	s.info = must(jsonx.Marshal(mcp.Implementation{Name: name, Version: version, Title: s.opts.Title, Icons: s.opts.Icons}))
	s.meta = mcp.Object{{Name: mcp.MetaServerInfo, Value: s.info}}.JSON()
	return s
}

// Handle implements [mcp.Handler].
func (s *Server) Handle(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	s.changes.share(ctx)
	result, err := s.dispatch(ctx, req)
	if err != nil || req.Session != nil {
		return result, err
	}
	meta := s.meta
	if own := result.Object("_meta"); own != nil {
		meta = own.With(mcp.MetaServerInfo, s.info).JSON()
	}
	return result.With("_meta", meta), nil
}

func (s *Server) dispatch(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	s.mu.RLock()
	served, custom := s.capabilities.Serves(req.Method), s.methods[req.Method]
	s.mu.RUnlock()
	switch {
	case custom != nil:
		return custom(ctx, req)
	case !served:
		return nil, mcp.MethodNotFound(req.Method)
	}
	switch req.Method {
	case mcp.MethodCallTool:
		return s.callTool(ctx, req)
	case mcp.MethodReadResource:
		return s.readResource(ctx, req)
	case mcp.MethodGetPrompt:
		return s.getPrompt(ctx, req)
	case mcp.MethodListTools:
		return s.page(&s.tools, req, "tools", s.opts.PageSize)
	case mcp.MethodListResources:
		return s.page(&s.resources, req, "resources", cmp.Or(s.opts.PageSize, defaultPageSize))
	case mcp.MethodListTemplates:
		return s.page(&s.templates, req, "resourceTemplates", cmp.Or(s.opts.PageSize, defaultPageSize))
	case mcp.MethodListPrompts:
		return s.page(&s.prompts, req, "prompts", cmp.Or(s.opts.PageSize, defaultPageSize))
	case mcp.MethodComplete:
		return s.complete(ctx, req)
	case mcp.MethodListen:
		return nil, s.listen(ctx, req)
	case mcp.MethodDiscover:
		return s.discover(ctx)
	case mcp.MethodGetTask, mcp.MethodUpdateTask, mcp.MethodCancelTask:
		if runner := s.taskRunner(ctx); runner != nil {
			return runner.Handle(ctx, req, mcp.HandlerFunc(s.runTask))
		}
	}
	if mcp.IsNotification(req.Method) {
		return nil, nil
	}
	return nil, mcp.MethodNotFound(req.Method)
}

func (s *Server) discover(ctx context.Context) (mcp.Object, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	capabilities := s.capabilities
	if s.taskRunner(ctx) != nil {
		capabilities.Extensions = capabilities.Extensions.With(mcp.ExtensionTasks, []byte("{}"))
	}
	catalog := fmt.Sprintf("%016x", s.tools.digest^s.prompts.digest^s.resources.digest^s.templates.digest)
	return mcp.NewObject(mcp.Discovery{
		Capabilities: capabilities,
		Instructions: s.opts.Instructions,
		Meta:         must(mcp.ParseObject(s.meta)).With(mcp.MetaCatalog, jsonx.Quote(catalog)),
	})
}

// must is for encoding and decoding that cannot fail on the given value.
func must[T any](v T, err error) T {
	if err != nil {
		panic(fmt.Errorf("kedge: %w", err))
	}
	return v
}

// check panics with a mistake in the registration of an entry.
func check(entry string, err error) {
	if err != nil {
		panic(fmt.Errorf("kedge: %s: %w", entry, err))
	}
}
