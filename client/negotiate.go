package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/kedge-mcp/kedge/client/internal/child"
	"github.com/kedge-mcp/kedge/client/internal/transport"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// connectTimeout leaves time for a package to download or a user to sign in.
	connectTimeout = 5 * time.Minute
	// probeTimeout is how long a server may be silent about server/discover
	// before it is offered the handshake.
	probeTimeout = 5 * time.Second
)

var errNotReady = fmt.Errorf("the server was not ready within %v", connectTimeout)

// A negotiation finds the era and the transport that a server speaks.
type negotiation struct {
	client *Client
	link   *link
}

// connect returns a link that is ready for calls. The hint is the revision of
// an earlier handshake with the same server.
func (c *Client) connect(ctx context.Context, hint revision.Revision) (*link, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, connectTimeout, errNotReady)
	defer cancel()
	n := negotiation{client: c}
	err := n.reopen(c.open)
	if err == nil {
		err = n.run(ctx, hint)
	}
	if err != nil {
		if n.link != nil {
			n.link.discard()
		}
		if errors.Is(context.Cause(ctx), errNotReady) {
			err = fmt.Errorf("%w: %w", errNotReady, err)
		}
		return nil, err
	}
	return n.link, nil
}

func (n *negotiation) reopen(open func(transport.Config) (transport.Transport, error)) (err error) {
	if n.link != nil {
		n.link.discard()
	}
	n.link, err = n.client.newLink(open)
	return err
}

func (n *negotiation) run(ctx context.Context, hint revision.Revision) error {
	switch pinned := n.client.opts.pinned; {
	case pinned.Stateless():
		return n.link.discover(ctx, pinned)
	case pinned.Handshake():
		return n.handshake(ctx, pinned)
	case hint != "" || n.client.opts.PreferHandshake:
		return n.handshakeFirst(ctx)
	}
	probe, cancel := transport.WithSilenceLimit(ctx, probeTimeout)
	defer cancel()
	err := n.link.discover(probe, revision.LatestStateless)
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case probe.Err() != nil:
		return n.handshakeFirst(ctx)
	}
	return n.fallBack(ctx, err)
}

// handshakeFirst is for a server that may only have been slow to start, or may
// have been upgraded since.
func (n *negotiation) handshakeFirst(ctx context.Context) error {
	err := n.handshake(ctx, revision.LatestHandshake)
	if err == nil || !refusesEra(err) || n.link == nil {
		return err
	}
	probe, cancel := transport.WithSilenceLimit(ctx, probeTimeout)
	defer cancel()
	if n.link.discover(probe, revision.LatestStateless) == nil {
		return nil
	}
	return err
}

// fallBack turns to the handshake if the failure of server/discover calls for it.
func (n *negotiation) fallBack(ctx context.Context, err error) error {
	offer, restart := revision.LatestHandshake, errors.Is(err, child.ErrExited)
	other, named := errors.AsType[*otherRevisionsError](err)
	switch code := errorCode(err); {
	case named && len(other.offered) > 0:
		i := slices.IndexFunc(revision.All, func(r revision.Revision) bool { return r.Handshake() && slices.Contains(other.offered, r) })
		if i < 0 {
			return err
		}
		// Some servers keep to the era of the first request that they answer.
		offer, restart = revision.All[i], true
	case named, restart:
	case code == mcp.CodeHeaderMismatch, code == mcp.CodeMissingCapability, !refusesEra(err):
		return err
	}
	if restart && n.client.reopens {
		if err := n.reopen(n.client.open); err != nil {
			return err
		}
	}
	return n.handshake(ctx, offer)
}

// refusesEra reports whether err is the server's answer to what was asked, and
// not to who asked or when.
func refusesEra(err error) bool {
	if _, named := errors.AsType[*otherRevisionsError](err); named {
		return true
	}
	status := transport.Status(err)
	if status == 0 {
		_, answered := errors.AsType[*mcp.Error](err)
		return answered || errors.Is(err, transport.ErrNoResponse)
	}
	return !transport.Transient(err) && status/100 != 3 &&
		status != http.StatusUnauthorized && status != http.StatusForbidden && status != http.StatusProxyAuthRequired
}

// handshake initializes, over HTTP+SSE if the URL takes no Streamable HTTP.
func (n *negotiation) handshake(ctx context.Context, offer revision.Revision) error {
	err := n.link.initialize(ctx, offer)
	status := transport.Status(err)
	if status != http.StatusBadRequest && status != http.StatusNotFound && status != http.StatusMethodNotAllowed ||
		errorCode(err) == mcp.CodeUnsupportedVersion {
		return err
	}
	probe, cancel := transport.WithSilenceLimit(ctx, probeTimeout)
	defer cancel()
	legacy, legacyErr := n.client.newLink(func(config transport.Config) (transport.Transport, error) {
		return transport.DialLegacy(probe, n.client.endpoint, config)
	})
	if transport.Status(legacyErr) == status {
		return err // a wrong address, most likely, and once is enough to say so
	}
	if legacyErr != nil {
		return fmt.Errorf("%w; nor does the URL speak HTTP+SSE (%s)", err, legacyErr.Error())
	}
	n.link.discard()
	n.link = legacy
	return n.link.initialize(ctx, offer)
}
