package cli

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge/auth/oauth"
	"github.com/kedge-mcp/kedge/internal/config"
	"github.com/kedge-mcp/kedge/internal/filesource"
	"github.com/kedge-mcp/kedge/internal/pace"
	"github.com/kedge-mcp/kedge/internal/sqlsource"
	"github.com/kedge-mcp/kedge/internal/upstream"
	"github.com/kedge-mcp/kedge/mcp"
)

// A service is what a source gives the server.
type service interface {
	mcp.Handler
	// Summary says in one line what is served.
	Summary() string
	Close() error
}

// openService has a case for each kind of source.
func openService(ctx context.Context, name string, b config.Backend) (service, error) {
	database := &sqlsource.Options{Version: version(), MaxBytes: b.MaxReplyBytes, Config: b.Config}
	switch {
	case b.Demo:
		return sqlsource.Demo(ctx, database)
	case b.DB != "":
		return sqlsource.Open(ctx, b.DB, database)
	case b.Files != "":
		return filesource.Open(ctx, b.Files, &filesource.Options{Version: version(), Name: name, MaxBytes: b.MaxReplyBytes})
	}
	return openUpstream(name, b)
}

// An upstreamService is another MCP server. Its summary has no arguments, path or
// query, where secrets may be.
type upstreamService struct {
	*upstream.Upstream
	summary string
}

func (u upstreamService) Summary() string { return u.summary }

func openUpstream(name string, b config.Backend) (_ service, err error) {
	spec := upstream.Spec{
		Name: name, Command: b.Command, Env: b.Env, Dir: b.Dir, URL: b.URL,
		Isolation: b.Isolation, Revision: b.Revision, MaxChildren: b.MaxChildren, IdleTimeout: b.IdleTimeout, RemoteRoots: b.RemoteRoots,
	}
	var u upstreamService
	if b.Command != nil {
		u.summary = "the command " + filepath.Base(b.Command[0])
	} else {
		at, _ := url.Parse(b.URL) // it has been validated
		u.summary, spec.Header = "the server at "+at.Host, http.Header{}
		for name, value := range b.Headers {
			spec.Header.Set(name, value)
		}
		if spec.HTTPClient, err = signedIn(b.URL, b.OAuth); err != nil {
			return nil, err
		}
	}
	u.Upstream, err = upstream.New(spec, slog.Default())
	return u, err
}

// signedIn returns a client with the gateway's own OAuth credentials for server.
// Without any, it uses what `kedge login` has kept.
func signedIn(server string, o *config.OAuth) (*http.Client, error) {
	opts := oauth.Options{Grant: oauth.Stored{}}
	if o != nil {
		opts.Issuer, opts.Scopes, opts.TokenFile = o.Issuer, o.Scopes, o.TokenFile
		if opts.Client = (oauth.Client{ID: o.ClientID, Secret: o.ClientSecret}); o.ClientSecret != "" {
			opts.Grant = oauth.ClientCredentials{}
		}
	}
	var transport *oauth.Transport
	var err error
	if opts.Client.Secret != "" || opts.TokenFile != "" {
		transport, err = oauth.NewTransport(server, &opts)
	} else if transport, err = withTokenFile(server, opts); errors.Is(err, errNoStateDir) {
		return nil, nil // then nobody has signed in
	}
	if err != nil {
		return nil, err
	}
	return transport.Client(), nil
}

// A backend is an open service, which a reload may keep or retire.
type backend struct {
	service
	config config.Backend
	calls  atomic.Int64
}

func (b *backend) Handle(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	b.calls.Add(1)
	defer b.calls.Add(-1)
	return b.service.Handle(ctx, req)
}

// retireTime is how long the calls of a source that a reload removed have to finish.
const retireTime = 5 * time.Minute

// retire closes b once its calls have finished, or when ctx ends.
func (b *backend) retire(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, retireTime)
	defer cancel()
	for busy := true; busy; {
		busy = pace.Sleep(ctx, time.Second) == nil && b.calls.Load() > 0
	}
	if err := b.Close(); err != nil {
		slog.Warn("a source did not close cleanly", "error", err)
	}
}
