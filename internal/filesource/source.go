// Package filesource serves a folder of documents: its files as resources, the
// Markdown in prompts/ as prompts, and one tool that searches them.
//
// It learns of changes by looking, before it answers and while anyone listens.
// Notifications from the system come late, and not at all on network shares.
package filesource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/pace"
	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/mcp"
)

// DefaultMaxBytes is the cap on a reply that every host accepts.
const DefaultMaxBytes = 450_000

const (
	// envelope is what a reply needs besides its contents.
	envelope = 10_000
	// pageSize entries of the largest size still fit in a reply.
	pageSize = 100
	// A watched folder is looked at every pollEvery or, if that is slow, for one
	// part in pollShare of the time.
	pollEvery = 500 * time.Millisecond
	pollShare = 20
)

// Options configure a [Source]. Nil, or a zero field, means the default.
type Options struct {
	// Version is the server's own, as clients see it.
	Version string
	Logger  *slog.Logger
	// Name sets the source's URIs apart from another's. The default is the folder's.
	Name string
	// MaxBytes raises the cap on a reply, so that larger files can be read whole.
	MaxBytes int
}

// A Source is an [mcp.Handler] that serves one folder. It is safe for
// concurrent use.
type Source struct {
	dir    string
	base   string // of every URI
	opts   Options
	server *kedge.Server
	index  index
	cores  quota.Cores // for searches

	current   atomic.Pointer[snapshot]
	scans     atomic.Int64  // how many have begun
	scanning  chan struct{} // a lock that a caller can give up on
	listeners atomic.Int64

	stop    context.CancelFunc
	working sync.WaitGroup
}

// Open serves the folder at dir. The context bounds the first reading only.
func Open(ctx context.Context, dir string, opts *Options) (*Source, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s := &Source{dir: abs, opts: *cmp.Or(opts, &Options{}), cores: quota.NewCores(), scanning: make(chan struct{}, 1)}
	s.opts.Logger = cmp.Or(s.opts.Logger, slog.Default())
	s.opts.Name = oneLine(cmp.Or(s.opts.Name, filepath.Base(abs)), maxTitle)
	if s.opts.MaxBytes = cmp.Or(s.opts.MaxBytes, DefaultMaxBytes); s.opts.MaxBytes < DefaultMaxBytes {
		return nil, fmt.Errorf("the cap on a reply from documents (%d bytes) must be at least %d", s.opts.MaxBytes, DefaultMaxBytes)
	}
	s.base = baseURI(s.opts.Name)
	s.server = kedge.NewServer("kedge-files", cmp.Or(s.opts.Version, "devel"), &kedge.ServerOptions{
		Title: s.opts.Name, PageSize: pageSize,
		Capabilities: mcp.ServerCapabilities{Prompts: &mcp.ListCapability{ListChanged: true}},
	})
	s.addTemplate()
	s.current.Store(new(snapshot))
	first, err := s.refresh(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot serve %s: %w", dir, err)
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.working.Go(func() { s.index.update(first) })
	s.working.Go(func() { s.watch(ctx) })
	return s, nil
}

// Handle implements [mcp.Handler].
func (s *Source) Handle(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	switch req.Method {
	case mcp.MethodListen:
		s.listeners.Add(1)
		defer s.listeners.Add(-1)
		fallthrough
	case mcp.MethodDiscover, mcp.MethodListTools:
		_, _ = s.refresh(ctx) // a host that cannot connect would never see the tool's error
	case mcp.MethodListResources, mcp.MethodListPrompts, mcp.MethodGetPrompt:
		if req.Params.Text("cursor") != "" {
			break
		}
		if _, err := s.refresh(ctx); err != nil {
			return nil, s.unavailable(err)
		}
	}
	result, err := s.server.Handle(ctx, req)
	if err == nil && req.Method == mcp.MethodDiscover {
		result = result.With("instructions", jsonx.Quote(instructions(s.current.Load().subject)))
	}
	return result, err
}

// Summary says in one line what s serves.
func (s *Source) Summary() string {
	now := s.current.Load()
	return fmt.Sprintf("%s: %s and %s, read-only", s.opts.Name, phrase.Count(len(now.documents), "document"), phrase.Count(len(now.prompts), "prompt"))
}

// Close stops watching the folder. Calls in progress run to their end.
func (s *Source) Close() error {
	s.stop()
	s.working.Wait()
	return nil
}

// refresh returns the folder as it was at some time after the call began, and
// tells listeners what has changed. Callers that arrive together share a scan.
func (s *Source) refresh(ctx context.Context) (*snapshot, error) {
	begun := s.scans.Load()
	select {
	case s.scanning <- struct{}{}:
		defer func() { <-s.scanning }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	old := s.current.Load()
	if old.number > begun {
		return old, nil
	}
	now, err := s.scan(ctx, old, s.scans.Add(1))
	if err != nil {
		return nil, err
	}
	s.publish(old, now)
	return now, nil
}

func (s *Source) watch(ctx context.Context) {
	var last error
	for pause := pollEvery; pace.Sleep(ctx, pause) == nil; {
		if s.listeners.Load() == 0 {
			continue
		}
		start := time.Now()
		_, err := s.refresh(ctx)
		if err != nil && last == nil && ctx.Err() == nil {
			s.opts.Logger.Warn("the folder cannot be read; trying on", "folder", s.dir, "error", err)
		}
		last, pause = err, min(max(pollEvery, pollShare*time.Since(start)), pollShare*pollEvery)
	}
}

// unavailable is a failure to scan, for a caller. It must not wrap
// fs.ErrNotExist, which would say that one resource is gone.
func (s *Source) unavailable(err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return mcp.Errorf(mcp.CodeInternal, "the folder %s cannot be read: %v", s.opts.Name, err)
}
