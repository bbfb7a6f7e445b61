package telemetry

import (
	"slices"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/mcp"
)

// other stands for a value that would make a label unbounded.
const other = "_OTHER"

// The attributes that both signals have.
const (
	keyMethod    attribute.Key = "mcp.method.name"
	keyRevision  attribute.Key = "mcp.protocol.version"
	keyOperation attribute.Key = "gen_ai.operation.name"
	keyTool      attribute.Key = "gen_ai.tool.name"
	keyPrompt    attribute.Key = "gen_ai.prompt.name"
	keyErrorType attribute.Key = "error.type"
	keyCode      attribute.Key = "rpc.response.status_code"
)

var standardMethods = []string{
	mcp.MethodCallTool, mcp.MethodListTools, mcp.MethodDiscover, mcp.MethodReadResource, mcp.MethodListResources,
	mcp.MethodListTemplates, mcp.MethodGetPrompt, mcp.MethodListPrompts, mcp.MethodComplete, mcp.MethodListen,
	mcp.MethodGetTask, mcp.MethodUpdateTask, mcp.MethodCancelTask, "notifications/roots/list_changed",
}

var knownRevisions = client.Revisions()

func isStandard(method string) bool { return slices.Contains(standardMethods, method) }

// An operation is what a request asks for.
type operation struct {
	method, revision string
	name             string // of the tool or prompt
}

func (r *recorder) operationOf(req *mcp.Request) operation {
	op := operation{method: req.Method}
	// What a client is handed is its caller's revision, which need not be the one it speaks.
	if r.kind == trace.SpanKindServer && slices.Contains(knownRevisions, req.Client.Revision) {
		op.revision = req.Client.Revision
	}
	if req.Method == mcp.MethodCallTool || req.Method == mcp.MethodGetPrompt {
		op.name = req.Target()
	}
	return op
}

func (op operation) appendTo(attrs []attribute.KeyValue) []attribute.KeyValue {
	attrs = append(attrs, keyMethod.String(op.method))
	if op.revision != "" {
		attrs = append(attrs, keyRevision.String(op.revision))
	}
	switch op.method {
	case mcp.MethodCallTool:
		attrs = append(attrs, keyOperation.String("execute_tool"), keyTool.String(op.name))
	case mcp.MethodGetPrompt:
		attrs = append(attrs, keyPrompt.String(op.name))
	}
	return attrs
}

// labels describe a finished request with values from bounded sets.
type labels struct {
	operation
	errorType string
	hasCode   bool
}

func appendFailure(attrs []attribute.KeyValue, errorType string, hasCode bool) []attribute.KeyValue {
	if errorType != "" {
		attrs = append(attrs, keyErrorType.String(errorType))
	}
	if hasCode {
		attrs = append(attrs, keyCode.String(errorType))
	}
	return attrs
}

// bound replaces with [other] whatever a peer could vary without end.
func (r *recorder) bound(op operation, f failure) labels {
	l, room := labels{op, f.errorType, f.coded != nil}, roomAfter(f)
	if mcp.IsNotification(op.method) { // it succeeds whatever its name
		room = 0
	}
	if !isStandard(op.method) {
		l.method = r.methods.label(op.method, room)
	} else if op.name != "" {
		l.name = r.names.label(op.name, room)
	}
	// JSON-RPC's own codes need no room.
	if l.hasCode && (f.coded.Code > mcp.CodeInvalidRequest || f.coded.Code < mcp.CodeInternal) {
		l.errorType = r.codes.label(f.errorType, maxCodes)
	}
	return l
}

const (
	maxProven, maxUnproven = 1000, 100
	maxCodes               = 20
	maxLabel               = 128 // bytes
)

// roomAfter returns how many words a vocabulary may have taken in on evidence
// like f. Success proves a name. Some servers report an unknown tool as a failed
// one, so failures have a small share, and made-up names never crowd out a tool
// that works.
func roomAfter(f failure) int {
	switch {
	case f.errorType == "":
		return maxProven
	case f.coded != nil && (f.coded.Code == mcp.CodeInvalidParams || f.coded.Code == mcp.CodeMethodNotFound):
		return 0
	}
	return maxUnproven
}

// A vocabulary is the values that a label has had. The zero value is empty.
type vocabulary struct {
	words sync.Map

	mu    sync.Mutex
	taken map[int]int // how many words came in under each room
}

// label returns word if it is known or there is room for it, and else [other].
func (v *vocabulary) label(word string, room int) string {
	if _, known := v.words.Load(word); known {
		return word
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(word) > maxLabel || v.taken[room] >= room {
		return other
	}
	if v.taken == nil {
		v.taken = map[int]int{}
	}
	if _, known := v.words.LoadOrStore(word, nil); !known {
		v.taken[room]++
	}
	return word
}
