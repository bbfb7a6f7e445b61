package upstream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/cache"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// probeTime is how long a server may be silent about server/discover before
	// it is suspected of ignoring it. One that has answered before has startTime,
	// which bounds every attempt to connect.
	probeTime, startTime = 5 * time.Second, 2 * time.Minute
	// After a failure to start, the pause before another try doubles between these.
	firstPause, lastPause = 100 * time.Millisecond, 10 * time.Second
	// maxProfiles bounds the profiles whose failures are remembered.
	maxProfiles = 256
)

// A server is the means to start children, and what that has shown of its eras.
type server struct {
	spec    *Spec
	log     *slog.Logger
	secrets *strings.Replacer
	// only is a revision of the server's one era, or nil if it may have both.
	only     atomic.Pointer[revision.Revision]
	failures *cache.Cache[profile, failure]
	// discovered says that it has answered server/discover.
	discovered atomic.Bool
}

// A failure answers for the server until its pause is over.
type failure struct {
	err   error
	at    time.Time
	pause time.Duration
}

func newServer(spec *Spec, log *slog.Logger) *server {
	s := &server{spec: spec, log: log, secrets: redactor(spec), failures: cache.New[profile, failure](maxProfiles)}
	if spec.Revision != "" {
		s.only.Store(new(revision.Revision(spec.Revision)))
	}
	return s
}

// handshakes reports whether a caller of the given revision gets a handshake-era child.
func (s *server) handshakes(caller revision.Revision) bool {
	if only := s.only.Load(); only != nil {
		return only.Handshake()
	}
	return caller.Handshake()
}

// start connects a child, with back-off. If the server lacks p's era it returns
// errMoved, and the request then has another key.
func (s *server) start(ctx context.Context, p profile, stray func(mcp.Notification)) (*client.Client, error) {
	last, _ := s.failures.Get(p)
	if time.Since(last.at) < last.pause {
		return nil, last.err
	}
	opts := client.Options{
		Info: mcp.Implementation{Name: "kedge-gateway"}, Revision: s.spec.Revision, Capabilities: new(mcp.ClientCapabilities),
		HTTPClient: s.spec.HTTPClient, Header: s.spec.Header, Logger: s.log,
	}
	if p.Handshake {
		opts.PreferHandshake, opts.OnNotify = true, stray
		_ = jsonx.Unmarshal([]byte(p.Capabilities), opts.Capabilities) // a shared child has none, so it cannot ask
	}
	c, err := s.negotiate(ctx, opts)
	if err != nil {
		if ctx.Err() == nil {
			s.failures.Put(p, failure{err, time.Now(), min(max(2*last.pause, firstPause), lastPause)})
			s.log.Error("cannot reach the upstream", "error", s.secrets.Replace(err.Error()))
		}
		return nil, err
	}
	s.failures.Delete(p)
	if spoken := revision.Revision(c.Revision()); spoken.Handshake() != p.Handshake {
		s.log.Info("the upstream has one era, so callers of the other are translated", "revision", spoken)
		s.only.Store(&spoken)
		_ = c.Close() // it has done nothing
		return nil, errMoved
	}
	return c, nil
}

// negotiate asks for the era that opts name, and settles for the other. A
// stateless-era client is pinned, for it must never heal into a session that
// several callers would then share.
func (s *server) negotiate(ctx context.Context, opts client.Options) (*client.Client, error) {
	if opts.Revision != "" || opts.PreferHandshake {
		return s.connect(ctx, opts)
	}
	patience := probeTime
	if s.discovered.Load() {
		patience = startTime
	}
	c, err := s.probe(ctx, opts, patience)
	if err == nil {
		return c, nil
	}
	// Other SDKs fix a process's era at its first request, so this is a new one.
	silent, began, fallback := errors.Is(err, context.DeadlineExceeded), time.Now(), opts
	fallback.PreferHandshake = s.spec.URL == ""
	if c, err = s.connect(ctx, fallback); err != nil {
		return nil, err
	}
	took, handshake := time.Since(began), revision.Revision(c.Revision()).Handshake()
	if handshake && !silent && !s.discovered.Load() {
		return c, nil
	}
	// It may only have been slow to start, or away for a moment.
	_ = c.Close() // it has done nothing, and what it said can still be read
	second, err := s.probe(ctx, opts, 2*took+time.Second)
	if err != nil && handshake {
		return c, nil
	}
	return second, err
}

func (s *server) probe(ctx context.Context, opts client.Options, patience time.Duration) (*client.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	opts.Revision = string(revision.LatestStateless)
	c, err := s.connect(ctx, opts)
	if err == nil {
		s.discovered.Store(true)
	}
	return c, err
}

func (s *server) connect(ctx context.Context, opts client.Options) (*client.Client, error) {
	limited, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	c, err := s.open(limited, opts)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("it did not start within %v: %w", startTime, err)
	}
	return c, err
}

func (s *server) open(ctx context.Context, opts client.Options) (*client.Client, error) {
	if s.spec.URL != "" {
		return client.Dial(ctx, s.spec.URL, &opts)
	}
	cmd := exec.Command(s.spec.Command[0], s.spec.Command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.spec.Dir, s.spec.environment(), &stderrLog{log: s.log, secrets: s.secrets}
	return client.Spawn(ctx, cmd, &opts)
}
