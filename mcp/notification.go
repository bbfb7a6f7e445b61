package mcp

import (
	"encoding/json"
	"slices"
)

// A Notification is a message that gets no reply.
type Notification struct {
	Method string
	Params Object
}

// Progress is the parameters of [NotifyProgress].
type Progress struct {
	Token json.RawMessage `json:"progressToken"`
	// Progress grows with every notification. Total is 0 if unknown.
	Progress float64 `json:"progress"`
	Total    float64 `json:"total,omitempty"`
	Message  string  `json:"message,omitempty"`
}

// LogMessage is the parameters of [NotifyLog].
type LogMessage struct {
	Level  LogLevel        `json:"level"`
	Logger string          `json:"logger,omitempty"`
	Data   json.RawMessage `json:"data"`
}

// A LogLevel is a severity, as in syslog.
type LogLevel string

// The levels, least severe first.
const (
	LevelDebug     LogLevel = "debug"
	LevelInfo      LogLevel = "info"
	LevelNotice    LogLevel = "notice"
	LevelWarning   LogLevel = "warning"
	LevelError     LogLevel = "error"
	LevelCritical  LogLevel = "critical"
	LevelAlert     LogLevel = "alert"
	LevelEmergency LogLevel = "emergency"
)

var levels = []LogLevel{LevelDebug, LevelInfo, LevelNotice, LevelWarning, LevelError, LevelCritical, LevelAlert, LevelEmergency}

// Valid reports whether l is one of the levels.
func (l LogLevel) Valid() bool { return slices.Contains(levels, l) }

// Admits reports whether a client that asked for level l wants a message.
func (l LogLevel) Admits(message LogLevel) bool {
	return l.Valid() && slices.Index(levels, message) >= slices.Index(levels, l)
}

// A Subscription says which changes to announce.
type Subscription struct {
	// Tools, Prompts and Resources ask for changes to those lists.
	Tools     bool `json:"toolsListChanged,omitempty"`
	Prompts   bool `json:"promptsListChanged,omitempty"`
	Resources bool `json:"resourcesListChanged,omitempty"`
	// URIs asks for changes to the contents of these resources.
	URIs []string `json:"resourceSubscriptions,omitempty"`
}

// Lists returns the notifications that s asks for when a list changes.
func (s Subscription) Lists() []string {
	var methods []string
	if s.Tools {
		methods = append(methods, NotifyToolsChanged)
	}
	if s.Prompts {
		methods = append(methods, NotifyPromptsChanged)
	}
	if s.Resources {
		methods = append(methods, NotifyResourcesChanged)
	}
	return methods
}

// ListenParams are the parameters of [MethodListen], and of the
// [NotifyAcknowledged] that says which part the server will honour.
type ListenParams struct {
	Notifications Subscription `json:"notifications"`
}
