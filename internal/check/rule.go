// Package check judges what is known of a server: whether hosts will break on
// it, and how well an orchestrator can choose among its tools.
package check

import (
	"slices"

	"github.com/kedge-mcp/kedge/internal/check/probe"
	"github.com/kedge-mcp/kedge/internal/portable"
)

// A Severity says how much a finding matters.
type Severity string

// The severities.
const (
	// Error means that a host will break.
	Error Severity = "error"
	// Warning means that one may, or that the specification is broken.
	Warning Severity = "warning"
	// Advice is on how to be chosen well.
	Advice Severity = "advice"
)

// severities lists them, gravest first.
var severities = []Severity{Error, Warning, Advice}

// A Rule is one thing that can be wrong.
type Rule struct {
	// ID is stable.
	ID       string   `json:"id"`
	Severity Severity `json:"severity"`
	// Hosts are those that it concerns. None stands for any.
	Hosts []portable.Host `json:"hosts"`
	Why   string          `json:"why"`
	Fix   string          `json:"fix"`

	find finder
}

// A finder returns the places where a rule is broken.
type finder func(*subject) []Place

// A Place is where a rule is broken. With no Tool, that is the server as a whole.
type Place struct {
	Tool string `json:"tool,omitempty"`
	// Path is a JSON Pointer into the tool.
	Path   string `json:"path,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Hosts, if set, are the only ones of the rule's that break here.
	Hosts []portable.Host `json:"hosts,omitempty"`

	cure *cure
}

// A Group is the rules on one subject.
type Group struct {
	Name  string
	Rules []Rule
}

// Groups holds every rule.
var Groups = []Group{
	{"Protocol", protocolRules},
	{"Copilot Studio's handshake", handshakeRules},
	{"Schemas, names and sizes", hostRules},
	{"Deployment", deploymentRules},
	{"Signing in", authRules},
	{"Catalogue design", designRules},
}

// Rules lists those of all the groups.
var Rules = func() (all []Rule) {
	for _, g := range Groups {
		all = append(all, g.Rules...)
	}
	return all
}()

// Hosts lists those that a check can be narrowed to.
var Hosts = []portable.Host{portable.CopilotStudio, portable.Claude, portable.Cursor, portable.Gemini, portable.OpenAI, portable.VSCode}

var copilot = []portable.Host{portable.CopilotStudio}

// seen finds the times that the probe saw f.
func seen(f probe.Fault) finder {
	return func(s *subject) (places []Place) {
		for _, detail := range s.Faults[f] {
			places = append(places, Place{Detail: detail})
		}
		return places
	}
}

// when makes a finder of a function that describes what is wrong with the server
// as a whole, or returns "".
func when(describe func(*subject) string) finder {
	return func(s *subject) []Place {
		if detail := describe(s); detail != "" {
			return []Place{{Detail: detail}}
		}
		return nil
	}
}

// curedBy gives each place that f finds the same cure.
func (f finder) curedBy(c *cure) finder {
	return func(s *subject) []Place {
		places := f(s)
		for i := range places {
			places[i].cure = c
		}
		return places
	}
}

// among returns those of hosts that are in chosen, where none stands for all.
func among(hosts, chosen []portable.Host) []portable.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h portable.Host) bool { return len(chosen) > 0 && !slices.Contains(chosen, h) })
}
