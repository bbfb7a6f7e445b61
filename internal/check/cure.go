package check

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kedge-mcp/kedge/internal/config"
)

// A cure is a setting of kedge.yaml that ends a finding.
type cure struct {
	// tool, if set, is the one under which the keys are.
	tool string
	keys []string
	// value is written as YAML.
	value string
}

var (
	// byGateway takes no setting but the source itself.
	byGateway = new(cure)
	byRepair  = &cure{keys: []string{"serve", "portable"}, value: "true"}
	bySearch  = &cure{keys: []string{"serve", "search"}, value: "true"}
)

// A Source is how a kedge.yaml names what is checked.
type Source struct {
	Name string
	// URL is "" for a command, whose arguments may be secret and are left blank.
	URL string
	// Locate, if set, says that the server is a kedge.yaml already. It returns the
	// source of a tool that is served, and the tool's name there.
	Locate func(tool string) (source, name string)
}

// start returns the shortest kedge.yaml that serves s.
func (s *Source) start() *mapping {
	file := new(mapping)
	file.set(strconv.Itoa(config.Version), "version")
	if s.URL != "" {
		file.set(quote(s.URL), "sources", s.Name, "url")
	} else {
		file.set(`["<the server's command>"]`, "sources", s.Name, "command")
	}
	return file
}

// lines returns what to add to a kedge.yaml to cure places, or "".
func (s *Source) lines(places []Place) string {
	file := new(mapping)
	for _, p := range places {
		switch c := p.cure; {
		case c == nil || c == byGateway:
		case c.tool != "":
			source, name := s.Name, c.tool
			if s.Locate != nil {
				source, name = s.Locate(c.tool)
			}
			if source != "" {
				file.set(c.value, slices.Concat([]string{"sources", source, "tools", name}, c.keys)...)
			}
		default:
			file.set(c.value, c.keys...)
		}
	}
	return file.String()
}

// quote writes text so that it loads as it is. Go's escapes are YAML's too.
func quote(text string) string { return strconv.Quote(config.Escape(text)) }

// A mapping is a YAML value that keeps its keys in order, and each tool on one line.
type mapping struct {
	scalar string
	keys   []string
	values map[string]*mapping
}

func (m *mapping) set(scalar string, keys ...string) {
	for _, key := range keys {
		if m.values == nil {
			m.values = map[string]*mapping{}
		}
		if m.values[key] == nil {
			m.keys, m.values[key] = append(m.keys, key), new(mapping)
		}
		m = m.values[key]
	}
	m.scalar = scalar
}

func (m *mapping) String() string {
	var b strings.Builder
	m.block(&b, 0)
	return b.String()
}

func (m *mapping) block(b *strings.Builder, depth int) {
	const toolDepth = 3 // sources, the source, tools
	for _, key := range m.keys {
		fmt.Fprintf(b, "%*s%s:", 2*depth, "", spellKey(key))
		if value := m.values[key]; value.scalar != "" || depth == toolDepth || key == "serve" && depth == 0 {
			b.WriteString(" " + value.flow() + "\n")
		} else {
			b.WriteString("\n")
			value.block(b, depth+1)
		}
	}
}

func (m *mapping) flow() string {
	var entries []string
	for _, key := range m.keys {
		entries = append(entries, spellKey(key)+": "+m.values[key].flow())
	}
	return cmp.Or(m.scalar, "{"+strings.Join(entries, ", ")+"}")
}

var plainKey = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]*$`)

func spellKey(key string) string {
	if plainKey.MatchString(key) && !slices.Contains([]string{"null", "true", "false"}, strings.ToLower(key)) {
		return key
	}
	return strconv.Quote(key)
}
