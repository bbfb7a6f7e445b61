package upstream

import (
	"crypto/rand"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

// A key names a child: whose it is, and what it is told of its client.
type key struct {
	Owner   owner   `json:"o,omitzero"`
	Profile profile `json:"p,omitzero"`
}

// An owner's zero value is nobody. Where callers are isolated, nobody's child
// is a spare: it only describes the server, until an owner adopts it.
type owner struct {
	Kind ownerKind `json:"k"`
	ID   string    `json:"id"`
}

type ownerKind string

const (
	aUser    ownerKind = "user"
	aSession ownerKind = "session"
	aRequest ownerKind = "request"
)

var nobody owner

// lasting reports whether o outlives a request. Only then can its child be
// found from the next request alone, and only then is the child leased.
func (o owner) lasting() bool { return o.Kind == aUser || o.Kind == aSession }

// A profile is all that a child learns of its client as it starts, so new
// children of one profile are alike.
type profile struct {
	Handshake    bool   `json:"h,omitempty"`
	Capabilities string `json:"c,omitempty"`
}

// keyOf names the child that would serve req.
func (u *Upstream) keyOf(req *mcp.Request) key {
	k := key{Profile: u.profileOf(req, u.server.handshakes(revision.Revision(req.Client.Revision)))}
	switch {
	case u.spec.Isolation == Shared:
	case u.spec.URL != "" && !k.Profile.Handshake: // there is no session to keep apart
	case u.spec.Isolation == User || req.Local:
		k.Owner = owner{aUser, req.Caller.Identity()}
	case req.Session != nil:
		k.Owner = owner{aSession, req.Session.ID()}
	default:
		// Not the caller's identity: sessions are chosen where many people share one.
		k.Owner = owner{aRequest, rand.Text()}
	}
	return k
}

func (u *Upstream) profileOf(req *mcp.Request, handshake bool) profile {
	if !handshake || u.spec.Isolation == Shared {
		return profile{Handshake: handshake}
	}
	declared := req.Client.Capabilities
	declared.Extensions = declared.Extensions.Without(mcp.ExtensionTasks)
	if declared.Roots != nil && !req.Local {
		declared.Roots = &mcp.ListCapability{} // see [Upstream.Handle]
	}
	if e := declared.Elicitation; e != nil && e.URL == nil {
		declared.Elicitation = &mcp.ElicitationCapability{} // both forms mean the same
	}
	return profile{true, encode(&declared)}
}

// encode is for values that were decoded from JSON, or hold only strings.
func encode(v any) string {
	data, _ := jsonx.Marshal(v)
	return string(data)
}
