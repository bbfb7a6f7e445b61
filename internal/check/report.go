package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/check/probe"
	"github.com/kedge-mcp/kedge/internal/portable"
	"github.com/kedge-mcp/kedge/internal/suggest"
)

// reportVersion changes when a member of the JSON goes, or changes its meaning.
const reportVersion = 1

// Options narrow a check.
type Options struct {
	// Hosts, if any, are the only ones that count.
	Hosts []portable.Host
	// Ignore silences a rule, as "id", or its findings in one tool, as "id:tool".
	Ignore []string
	Source Source
}

// Validate returns what is wrong with o.
func (o *Options) Validate() error {
	for _, h := range o.Hosts {
		if !slices.Contains(Hosts, h) {
			return fmt.Errorf("there is no host %q; the hosts are %s", h, HostNames(Hosts))
		}
	}
	var ids []string
	for _, rule := range Rules {
		ids = append(ids, rule.ID)
	}
	for _, ignored := range o.Ignore {
		if id, _, _ := strings.Cut(ignored, ":"); !slices.Contains(ids, id) {
			if near := suggest.Nearest(id, ids); len(near) > 0 {
				return fmt.Errorf("there is no rule %q; did you mean %s?", id, strings.Join(near, " or "))
			}
			return fmt.Errorf("there is no rule %q; each finding starts with its id", id)
		}
	}
	return nil
}

// HostNames lists hosts as the command line has them.
func HostNames(hosts []portable.Host) string {
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = string(h)
	}
	return strings.Join(names, ", ")
}

// A Report is the outcome of a check. It holds no credential.
type Report struct {
	Version int `json:"version"`
	// Server is its name and version, if it gave them.
	Server       string   `json:"server"`
	URL          string   `json:"url,omitempty"`
	Revisions    []string `json:"revisions"`
	Capabilities []string `json:"capabilities"`
	Tools        int      `json:"tools"`
	// Tokens is an estimate of what the tools cost on each turn.
	Tokens int `json:"tokens"`

	// Handshake is as it went for the client that Caller names.
	Caller    string       `json:"caller,omitempty"`
	Handshake []probe.Step `json:"handshake"`

	// Findings come gravest first.
	Findings []Finding `json:"findings"`
	// Ignored counts the findings that were silenced whole.
	Ignored int      `json:"ignored"`
	Skipped []string `json:"skipped"`
	// Config is the kedge.yaml to which those of the findings add, if one is needed.
	Config string `json:"config,omitempty"`

	subject *subject
	source  Source
}

// A Finding is a rule, with all the places where it is broken.
type Finding struct {
	Rule
	Places []Place `json:"places"`
	// Config is the lines of kedge.yaml that cure them. Text in angle brackets is
	// for the user to write.
	Config string `json:"config,omitempty"`
	// Gateway says that kedge serve cures them with no setting at all.
	Gateway bool `json:"gateway,omitempty"`
}

// Run applies every rule. The options must be valid.
func Run(e *probe.Evidence, opts Options) *Report {
	s := newSubject(e)
	r := newReport(s, opts.Source)
	for _, f := range inParallel(len(Rules), func(i int) Finding { return opts.apply(Rules[i], s) }) {
		found := len(f.Places)
		f.Places = slices.DeleteFunc(f.Places, func(p Place) bool {
			return slices.Contains(opts.Ignore, f.ID) || slices.Contains(opts.Ignore, f.ID+":"+p.Tool)
		})
		if len(f.Places) == 0 {
			r.Ignored += min(found, 1)
			continue
		}
		f.Config, f.Gateway = r.Cure(f.Places), f.Places[0].cure == byGateway
		if (f.Config != "" || f.Gateway) && r.source.Locate == nil {
			r.Config = r.source.start().String()
		}
		r.Findings = append(r.Findings, f)
	}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return slices.Index(severities, a.Severity) - slices.Index(severities, b.Severity)
	})
	return r
}

func newReport(s *subject, source Source) *Report {
	r := &Report{
		Version: reportVersion, Revisions: s.Revisions, Capabilities: s.Capabilities,
		Tools: len(s.tools), Tokens: roughly(s.tokens), Caller: s.Caller, subject: s, source: source,
	}
	r.source.Name = cmp.Or(source.Name, "server")
	if s.Catalog != nil {
		r.Server = s.Redact(strings.TrimSpace(s.Catalog.Server.Name + " " + s.Catalog.Server.Version))
	}
	if s.URL != nil {
		r.URL = s.URL.String()
	}
	for _, step := range s.Steps {
		step.Reply = s.Redact(step.Reply)
		r.Handshake = append(r.Handshake, step)
	}
	for _, line := range s.Skipped {
		r.Skipped = append(r.Skipped, s.Redact(line))
	}
	return r
}

// apply returns what rule finds for the chosen hosts, naming only those that break.
func (o *Options) apply(rule Rule, s *subject) Finding {
	f, broken := Finding{Rule: rule}, map[portable.Host]bool{}
	if f.Hosts = among(rule.Hosts, o.Hosts); len(f.Hosts) == 0 && rule.Hosts != nil {
		return f
	}
	for _, p := range rule.find(s) {
		hosts := f.Hosts
		if p.Hosts != nil {
			if hosts = among(p.Hosts, o.Hosts); len(hosts) == 0 {
				continue
			}
			p.Hosts = hosts
		}
		for _, h := range hosts {
			broken[h] = true
		}
		p.Detail = s.Redact(p.Detail)
		f.Places = append(f.Places, p)
	}
	f.Hosts = slices.DeleteFunc(slices.Clone(f.Hosts), func(h portable.Host) bool { return !broken[h] })
	return f
}

// Cure returns the lines of kedge.yaml for some of a finding's places.
func (r *Report) Cure(places []Place) string { return r.subject.Redact(r.source.lines(places)) }

// Count returns the number of findings of a severity.
func (r *Report) Count(severity Severity) (n int) {
	for _, f := range r.Findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// Sample returns up to n of f's places, in as many different tools as it can.
func (f *Finding) Sample(n int) []Place {
	if len(f.Places) <= n {
		return f.Places
	}
	var firsts, others []Place
	for i, p := range f.Places {
		if i == 0 || p.Tool != f.Places[i-1].Tool {
			firsts = append(firsts, p)
		} else {
			others = append(others, p)
		}
	}
	return append(firsts, others...)[:n]
}
