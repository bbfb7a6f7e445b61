package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/kedge-mcp/kedge/mcp"
)

// A frame is a message between replicas.
type frame struct {
	stored
	Kind frameKind `json:"kind"`
	// Call is the forwarding replica's number for a request.
	Call uint64 `json:"call,omitempty"`
	// Seq counts a call's notifications and its outcome, so that a loss shows.
	Seq      int    `json:"seq,omitempty"`
	Upstream string `json:"upstream,omitempty"`
	Key      key    `json:"key,omitzero"`

	Request      *request      `json:"request,omitempty"`
	Notification *notification `json:"notification,omitempty"`
	Result       mcp.Object    `json:"result,omitzero"`
	Error        *mcp.Error    `json:"error,omitempty"`
}

type frameKind string

const (
	// To the replica that has the child:
	frameRequest frameKind = "request"
	frameCheck   frameKind = "check"
	frameCancel  frameKind = "cancel"
	// From it:
	frameNotify   frameKind = "notify"
	frameOutcome  frameKind = "outcome"
	frameMoved    frameKind = "moved"
	frameRunning  frameKind = "running"
	frameUnknown  frameKind = "unknown"
	frameAnnounce frameKind = "announce"
)

// A request is as much of an [mcp.Request] as a child's client reads.
type request struct {
	Method       string                 `json:"method"`
	Params       mcp.Object             `json:"params,omitzero"`
	Meta         mcp.Object             `json:"meta,omitzero"`
	Capabilities mcp.ClientCapabilities `json:"capabilities,omitzero"`
	LogLevel     mcp.LogLevel           `json:"level,omitempty"`
	Issuer       string                 `json:"issuer,omitempty"`
	Subject      string                 `json:"subject,omitempty"`
	Session      string                 `json:"session,omitempty"`
	Header       http.Header            `json:"header,omitzero"`
}

type notification struct {
	Method string     `json:"method"`
	Params mcp.Object `json:"params,omitzero"`
}

func pack(req *mcp.Request) *request {
	r := &request{Method: req.Method, Params: req.Params, Meta: req.Meta, Capabilities: req.Client.Capabilities, LogLevel: req.LogLevel, Header: req.Header}
	if req.Caller != nil {
		r.Issuer, r.Subject = req.Caller.Issuer, req.Caller.Subject
	}
	if req.Session != nil {
		r.Session = req.Session.ID()
	}
	return r
}

func (r *request) unpack() *mcp.Request {
	req := &mcp.Request{Method: r.Method, Params: r.Params, Meta: r.Meta, LogLevel: r.LogLevel, Header: r.Header}
	req.Client.Capabilities = r.Capabilities
	if r.Issuer != "" || r.Subject != "" {
		req.Caller = &mcp.Caller{Issuer: r.Issuer, Subject: r.Subject}
	}
	if r.Session != "" {
		req.Session = namedSession(r.Session)
	}
	return req
}

// A namedSession stands for a session that another replica is serving.
type namedSession string

func (s namedSession) ID() string               { return string(s) }
func (namedSession) Get(string) json.RawMessage { return nil }
func (namedSession) End(context.Context) error  { return errors.ErrUnsupported }
func (namedSession) Update(context.Context, string, func(json.RawMessage) (json.RawMessage, error)) error {
	return errors.ErrUnsupported
}
