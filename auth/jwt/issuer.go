package jwt

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge/auth"
	"github.com/kedge-mcp/kedge/internal/authmeta"
)

const (
	// Keys older than keysFresh are read again in the background. Past
	// keysStale, requests wait for that, unless the issuer is known to be away.
	keysFresh, keysStale = 5 * time.Minute, 10 * time.Minute
	// rotationPause is the least time between readings that unknown keys cause,
	// and failurePause that after a reading that failed.
	rotationPause, failurePause = 10 * time.Second, time.Second
	// issuerTimeout bounds a reading, and an introspection.
	issuerTimeout = 5 * time.Second
)

// An issuer keeps what an authorization server publishes. It reads that once
// at a time, however many requests want it.
type issuer struct {
	url      string
	client   *authmeta.Client
	log      *slog.Logger
	discover func(ctx context.Context, url string) (*authmeta.Server, error)
	current  atomic.Pointer[published]

	mu       sync.Mutex
	reading  chan struct{} // closed when the reading under way ends; nil if there is none
	failure  error         // of the last reading
	failed   time.Time
	rotation time.Time // when an unknown key last caused a reading
}

// published is one reading of an issuer.
type published struct {
	*authmeta.Server
	keys []*key
	read time.Time
}

func newIssuer(url string, client *authmeta.Client, log *slog.Logger, discover func(context.Context, string) (*authmeta.Server, error)) *issuer {
	return &issuer{url: url, client: client, log: log, discover: discover}
}

// name is the issuer as it spells itself, once that is known.
func (s *issuer) name() string {
	if p := s.current.Load(); p != nil && !strings.Contains(p.Issuer, anyTenant) {
		return p.Issuer
	}
	return s.url
}

// get returns the latest reading. It fails only if there has never been one.
func (s *issuer) get(ctx context.Context) (*published, error) {
	p := s.current.Load()
	if p != nil && time.Since(p.read) < keysFresh {
		return p, nil
	}
	done, away := s.refresh(p, false)
	if p != nil && (away || time.Since(p.read) < keysStale) {
		return p, nil
	}
	err := s.await(ctx, done)
	if p = s.current.Load(); p == nil {
		return nil, err
	}
	return p, nil
}

// signer returns the key that signed t, and the reading that has it. If none
// did, the issuer may have a new one.
func (s *issuer) signer(ctx context.Context, t *token) (*published, *key, error) {
	arrived := time.Now()
	p, err := s.get(ctx)
	if err != nil {
		return nil, nil, err
	}
	k, refusal := signerOf(t, p.keys)
	if refusal == nil || p.read.After(arrived) {
		return p, k, refusal
	}
	done, _ := s.refresh(p, true)
	err = s.await(ctx, done)
	if newer := s.current.Load(); newer != p {
		k, refusal = signerOf(t, newer.keys)
		return newer, k, refusal
	}
	if err != nil && errors.Is(refusal, errUnknownKey) {
		return nil, nil, fmt.Errorf("the token's key %.100q is not among those cached, and %w", t.header.Text("kid"), err)
	}
	return nil, nil, refusal
}

// refresh starts a reading to replace old, if one is due. It returns the reading
// under way, if any, and whether the issuer has lately been found to be away.
func (s *issuer) refresh(old *published, rotation bool) (done <-chan struct{}, away bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.reading != nil, s.current.Load() != old:
	case s.failure != nil && time.Since(s.failed) < failurePause:
	case s.failure == nil && rotation && time.Since(s.rotation) < rotationPause:
	default:
		if s.reading = make(chan struct{}); rotation {
			s.rotation = time.Now()
		}
		go s.update(old)
	}
	return s.reading, s.failure != nil && time.Since(s.failed) < keysFresh
}

// await waits for a reading, which may be nil, and returns why the last one failed.
func (s *issuer) await(ctx context.Context, done <-chan struct{}) error {
	if done != nil {
		select {
		case <-done:
		case <-ctx.Done():
			return unavailable(context.Cause(ctx))
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

func unavailable(cause error) error { return fmt.Errorf("%w: %w", auth.ErrUnavailable, cause) }

// update belongs to no request, since many may be waiting for it.
func (s *issuer) update(old *published) {
	ctx, cancel := context.WithTimeout(context.Background(), issuerTimeout)
	defer cancel()
	p, err := s.read(ctx)

	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.current.Store(p)
		s.failure = nil
	} else {
		if old != nil && s.failure == nil {
			s.log.Warn("the issuer cannot be read; its cached keys stay in use", "issuer", s.url, "error", err)
		}
		s.failure, s.failed = unavailable(err), time.Now()
	}
	close(s.reading)
	s.reading = nil
}

func (s *issuer) read(ctx context.Context) (*published, error) {
	server, err := s.discover(ctx, s.url)
	if err != nil {
		return nil, err
	}
	p := &published{Server: server}
	if server.JWKSURI != "" { // an issuer of opaque tokens needs none
		doc, err := s.client.Get(ctx, server.JWKSURI)
		if err == nil {
			p.keys, err = parseKeys(doc)
		}
		if err != nil {
			return nil, fmt.Errorf("the keys at %q: %w", server.JWKSURI, err)
		}
	}
	p.read = time.Now()
	return p, nil
}
