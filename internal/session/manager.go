// Package session keeps handshake-era sessions.
//
// What was negotiated is sealed into the token that the client holds, so
// starting a session writes nothing. What changes later is one record in the
// store. Replicas cache both, and tell one another when a record changes.
package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/internal/cache"
	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/mcp"
)

// ErrNotFound is the error for a token that is forged, is someone else's, or
// whose session is over. They are not told apart.
var ErrNotFound error = mcp.Errorf(mcp.CodeInvalidRequest, "this session has ended or was never started here; send initialize to start another")

// ErrUnserved is [ErrNotFound] from a Handler that has done nothing for the
// request, so that the client may send it again in a new session.
var ErrUnserved = fmt.Errorf("%w", ErrNotFound)

// ErrFull is wrapped by the error for a change that the store has no room for.
var ErrFull = errors.New("the session was not changed")

const (
	purpose = "session 1"
	// cached is how many sessions a replica serves without asking the store.
	cached = 20_000
	// maxTerms keeps the token well inside the 8 KB that proxies allow a header.
	maxTerms = 2048
)

// Terms are what initialize settled.
type Terms struct {
	Client mcp.Client
	// Lists are the lists whose changes the server offered to announce.
	Lists mcp.Subscription
	// Subscribe and Logging say whether those were offered.
	Subscribe, Logging bool
	// Catalog is the server's [mcp.MetaCatalog] at the time.
	Catalog string
}

// sealed is the content of a token.
type sealed struct {
	Expires      int64                  `json:"e,omitempty"`
	Revision     string                 `json:"r"`
	Name         string                 `json:"n,omitempty"`
	Version      string                 `json:"v,omitempty"`
	Capabilities mcp.ClientCapabilities `json:"c,omitzero"`
	Offers       uint                   `json:"o,omitempty"`
	Catalog      string                 `json:"f,omitempty"`
}

// offers lists the flags of t in the order of the bits of sealed.Offers.
func (t *Terms) offers() []*bool {
	return []*bool{&t.Lists.Tools, &t.Lists.Prompts, &t.Lists.Resources, &t.Subscribe, &t.Logging}
}

// An Observer is the part of a replica that serves sessions.
type Observer interface {
	// Busy reports whether the session has a call or a stream open here.
	Busy(id string) bool
	// Changed is called on every replica when a session's record has changed.
	Changed(id string, ended bool)
	// Ended is called on one replica, with the session as it last was.
	Ended(s *Session)
}

// Lifetime bounds a session. Zero means no bound.
type Lifetime struct {
	// Idle ends a session that holds subscriptions or data. MaxAge ends any.
	Idle, MaxAge time.Duration
}

// A Manager starts and finds sessions. It is safe for concurrent use.
type Manager struct {
	node     *cluster.Node
	lifetime Lifetime
	observer Observer
	cache    *cache.Cache[string, *Session]
	changes  *cluster.Topic[change]
	holders  holders
	records  *quota.Ledger
	handover handover
}

type change struct {
	ID    string `json:"id"`
	Ended bool   `json:"ended,omitempty"`
}

// NewManager returns a Manager for the sessions of node's group.
func NewManager(node *cluster.Node, lifetime Lifetime, observer Observer) *Manager {
	m := &Manager{node: node, lifetime: lifetime, observer: observer, cache: cache.New[string, *Session](cached)}
	m.holders.quota = quota.New(maxHolders, "sessions that hold subscriptions or data")
	// Where sessions have no maximum age, the bound is on a week's records.
	m.records = quota.NewLedger(maxRecords, cmp.Or(lifetime.MaxAge, 7*24*time.Hour), "records of sessions")
	m.changes = node.NewTopic("session", func(c change) int {
		m.cache.Delete(c.ID)
		if c.Ended {
			m.holders.remove(c.ID)
		}
		observer.Changed(c.ID, c.Ended)
		return 0
	})
	node.OnResync(m.cache.Clear)
	m.awaitHandovers()
	return m
}

// Start returns the token of a new session.
func (m *Manager) Start(terms Terms, caller *mcp.Caller) (string, error) {
	const maxName = 100
	content := sealed{
		Revision: terms.Client.Revision, Capabilities: terms.Client.Capabilities, Catalog: terms.Catalog,
		Name: clip(terms.Client.Info.Name, maxName), Version: clip(terms.Client.Info.Version, maxName),
	}
	if m.lifetime.MaxAge > 0 {
		content.Expires = time.Now().Add(m.lifetime.MaxAge).Unix()
	}
	for bit, offered := range terms.offers() {
		if *offered {
			content.Offers |= 1 << bit
		}
	}
	data, err := jsonx.Marshal(content)
	if len(data) > maxTerms { // what a server is not told of, it does not use
		content.Capabilities.Experimental, content.Capabilities.Extensions = nil, nil
		data, err = jsonx.Marshal(content)
	}
	if err != nil {
		return "", err
	}
	id := rand.Text()
	token, err := m.node.Seal(data, purpose, id, caller.Identity())
	return id + "." + token, err
}

// Find returns the session that token stands for, if it is the caller's.
func (m *Manager) Find(ctx context.Context, token string, caller *mcp.Caller) (*Session, error) {
	id, _, _ := strings.Cut(token, ".")
	s, ok := m.cache.Get(id)
	if !ok {
		var err error
		if s, err = m.open(ctx, token, caller); err != nil {
			return nil, err
		}
		// Cached before its record is read, so that a change in between evicts it.
		m.cache.Put(s.id, s)
	}
	if subtle.ConstantTimeCompare([]byte(s.token), []byte(token)) != 1 || !s.belongsTo(caller) {
		return nil, ErrNotFound
	}
	r := s.record.Load()
	if r == nil {
		var err error
		if r, err = s.load(ctx); err != nil {
			return nil, err
		}
	}
	if r.Ended || s.expired() {
		return nil, ErrNotFound
	}
	if r.holds() && time.Since(r.seen()) > m.slack() {
		// A store that is away must not fail a plain call.
		if err := s.touch(ctx); errors.Is(err, ErrNotFound) {
			return nil, err
		}
	}
	return s, nil
}

func (m *Manager) open(ctx context.Context, token string, caller *mcp.Caller) (*Session, error) {
	token = strings.Clone(token) // it outlives the request's headers
	id, rest, _ := strings.Cut(token, ".")
	data, err := m.node.Open(ctx, rest, purpose, id, caller.Identity())
	var content sealed
	if err != nil || data == nil || jsonx.Unmarshal(data, &content) != nil {
		return nil, cmp.Or(err, ErrNotFound)
	}
	s := &Session{manager: m, id: id, token: token, Catalog: content.Catalog}
	s.Client.Info = mcp.Implementation{Name: content.Name, Version: content.Version}
	s.Client.Revision, s.Client.Capabilities = content.Revision, content.Capabilities
	for bit, offered := range s.offers() {
		*offered = content.Offers&(1<<bit) != 0
	}
	if content.Expires != 0 {
		s.Expires = time.Unix(content.Expires, 0)
	}
	if caller != nil {
		s.Owner = &mcp.Caller{Issuer: caller.Issuer, Subject: caller.Subject}
	}
	return s, nil
}

func clip(s string, size int) string { return strings.ToValidUTF8(s[:min(len(s), size)], "") }
