package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

// Options configure a [Client]. Nil is the same as the zero value, which is
// safe. The functions may be called concurrently.
type Options struct {
	// Info is the client's name and version.
	Info mcp.Implementation
	// Revision pins the protocol revision, such as "2025-11-25". By default the
	// client takes the newest that the server has.
	Revision string
	// PreferHandshake, unless Revision is set, takes the handshake era from a
	// server that has both.
	PreferHandshake bool

	// Elicit has the user fill in a form. Fields left out of an accepted form
	// get their defaults.
	Elicit func(context.Context, mcp.ElicitParams) (mcp.ElicitResult, error)
	// ElicitURL asks whether the user will visit a page.
	ElicitURL func(context.Context, mcp.ElicitParams) (mcp.ElicitResult, error)
	// Sample asks the client's model for a message.
	Sample func(context.Context, mcp.SampleParams) (mcp.SampleResult, error)
	// Roots lists the places where the server may work.
	Roots func(context.Context) ([]mcp.Root, error)
	// Capabilities replaces those that follow from the four functions above. A
	// relay sets it so that a handshake-era server asks questions of its callers.
	Capabilities *mcp.ClientCapabilities

	// LogLevel is the least severe log message wanted; "" wants none.
	LogLevel mcp.LogLevel
	// OnNotify receives log messages and custom notifications, except those
	// that belong to a call of [Client.Handle].
	OnNotify func(mcp.Notification)

	// HTTPClient makes the requests; its Timeout would cut streams short. A
	// redirect to another origin is never followed.
	HTTPClient *http.Client
	// Header is sent with every HTTP request.
	Header http.Header
	// MaxSize bounds, in bytes, one message from the server. The default is 16 MiB.
	MaxSize int

	// Middleware wraps the requests of every method but [Client.Listen] and
	// [Client.Handle]. For the latter, wrap the Client itself.
	Middleware func(mcp.Handler) mcp.Handler

	// Logger hears of what the client skips and repairs. The default is
	// [slog.Default].
	Logger *slog.Logger
	// Trace sees each message as it crosses the wire. It must not call the Client.
	Trace func(Frame)
}

// A Frame is one message on the wire.
type Frame struct {
	Time time.Time
	// Sent tells the client's messages from the server's.
	Sent bool
	// Data may be kept, but not changed. From the server, it need not be JSON.
	Data []byte
}

// settings are Options checked, with the defaults filled in.
type settings struct {
	Options
	pinned       revision.Revision
	capabilities mcp.ClientCapabilities
	// info and declared are Info and capabilities, encoded.
	info, declared json.RawMessage
}

func newSettings(opts *Options) (settings, error) {
	var s settings
	if opts != nil {
		s.Options = *opts
	}
	if s.pinned = revision.Revision(s.Revision); s.pinned != "" && !s.pinned.Known() {
		return s, fmt.Errorf("revision %q is not one of %v", s.Revision, revision.All)
	}
	if s.LogLevel != "" && !s.LogLevel.Valid() {
		return s, fmt.Errorf("%q is not a log level; the levels run from %q to %q", s.LogLevel, mcp.LevelDebug, mcp.LevelEmergency)
	}
	if s.MaxSize <= 0 {
		s.MaxSize = jsonrpc.MaxSize
	}
	s.Logger = cmp.Or(s.Logger, slog.Default())
	s.Info.Name, s.Info.Version = cmp.Or(s.Info.Name, "kedge-client"), cmp.Or(s.Info.Version, "0")
	s.info, _ = jsonx.Marshal(s.Info) // strings always encode
	s.capabilities = s.offered()
	if s.pinned != "" {
		s.capabilities = within(s.pinned, s.capabilities)
	}
	var err error
	if s.declared, err = jsonx.Marshal(s.capabilities); err != nil {
		return s, fmt.Errorf("the capabilities are not valid: %w", err)
	}
	return s, nil
}

func (o *Options) offered() mcp.ClientCapabilities {
	if o.Capabilities != nil {
		return *o.Capabilities
	}
	var c mcp.ClientCapabilities
	if o.Elicit != nil || o.ElicitURL != nil {
		c.Elicitation = &mcp.ElicitationCapability{}
	}
	if o.Elicit != nil {
		c.Elicitation.Form = &struct{}{}
	}
	if o.ElicitURL != nil {
		c.Elicitation.URL = &struct{}{}
	}
	if o.Sample != nil {
		c.Sampling = &mcp.SamplingCapability{}
	}
	if o.Roots != nil {
		c.Roots = &mcp.ListCapability{}
	}
	return c
}

// within returns what to declare of c in revision r.
func within(r revision.Revision, c mcp.ClientCapabilities) mcp.ClientCapabilities {
	if !r.HasRichQuestions() && c.Check(mcp.InputRequest{Method: mcp.MethodElicit}) != nil {
		c.Elicitation = nil // in r it could only promise forms
	}
	return r.Narrow(c)
}

func answersQuestions(c *mcp.ClientCapabilities) bool {
	return c.Elicitation != nil || c.Sampling != nil || c.Roots != nil
}

// Revisions returns those that [Options.Revision] can name, newest first.
func Revisions() []string {
	names := make([]string, len(revision.All))
	for i, r := range revision.All {
		names[i] = string(r)
	}
	return names
}
