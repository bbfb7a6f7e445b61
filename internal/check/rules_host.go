package check

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/portable"
	"github.com/kedge-mcp/kedge/mcp"
)

// Copilot Studio's limits.
const (
	maxTools, surelyUsedTools = 128, 70
	maxReply, smallestReply   = 5e6, 450e3
)

var hostRules = []Rule{
	{"invalid-tool", Error, nil,
		"Clients that validate the list drop the tool, or the whole list.",
		"Give each member the type that the specification has for it, and leave out those that have no value.",
		eachTool(invalidMembers)},
	{"duplicate-name", Error, nil,
		"A call reaches only one of the tools, and model APIs refuse a request that has both.",
		"Give each tool a name of its own.",
		duplicateNames},
	{"invalid-schema", Error, nil,
		"This is not JSON Schema, and hosts that validate it refuse the tool or the whole request.",
		"Correct the keyword at that path.",
		eachTool(invalidKeywords)},
	forConstruct(portable.Malformed),
	forConstruct(portable.ExclusiveBound),
	forConstruct(portable.BooleanBound),
	forConstruct(portable.TypeArray),
	forConstruct(portable.Reference),
	forConstruct(portable.TopLevelUnion),
	forConstruct(portable.NoItems),
	forConstruct(portable.NoProperties),
	forConstruct(portable.TrueSchema),
	forConstruct(portable.OddName),
	forConstruct(portable.UnnamedEnum),
	{riskyName, Warning, portable.OddName.Hosts,
		"Hosts put the server's name in front and allow 60 to 64 characters in all, and some want a letter first.",
		portable.OddName.Cure,
		unportable(riskyName, portable.OddName.Hosts)},
	{openObject, Warning, portable.NoProperties.Hosts,
		"This object has no properties, but describes its contents another way. A strict host may refuse it all the same.",
		portable.NoProperties.Cure,
		unportable(openObject, portable.NoProperties.Hosts)},
	{outputSchema, Warning, copilot,
		"Copilot Studio reads output schemas too, and this construct breaks it in an input schema.",
		"Write it as for an input, or leave the output schema out.",
		unportable(outputSchema, copilot)},
	{"no-tools", Warning, copilot,
		"Copilot Studio has no use for prompts, and reaches resources only by links in the results of tools.",
		"Add a tool that finds what the user needs, and returns it as a resource_link.",
		when(func(s *subject) string {
			if s.Catalog == nil || len(s.copilot.tools) > 0 {
				return ""
			}
			return "the server lists no tools"
		})},
	{"tool-limit", Error, copilot,
		"An agent in Copilot Studio takes at most 128 tools.",
		"Split the server, or list a search for tools in their place.",
		toolsBetween(maxTools, -1).curedBy(bySearch)},
	{"tool-cutoff", Warning, copilot,
		"By one of Microsoft's pages, an agent can use only the first 70 tools.",
		"Split the server, or list a search for tools in their place.",
		toolsBetween(surelyUsedTools, maxTools).curedBy(bySearch)},
	{"reply-limit", Error, copilot,
		"Copilot Studio takes no reply over 5 MB.",
		"List fewer tools; have a tool return a page at a time, or a resource_link.",
		repliesBetween(maxReply, -1)},
	{"large-reply", Warning, copilot,
		"In some clouds, Copilot Studio takes no reply over about 450 KB.",
		"List fewer tools; have a tool return a page at a time, or a resource_link.",
		repliesBetween(smallestReply, maxReply)},
}

// The rules for problems that are less sure to break a host than their construct.
const riskyName, openObject, outputSchema = "risky-name", "open-object", "output-schema"

func forConstruct(c *portable.Construct) Rule {
	severity := Advice
	if c.Fatal {
		severity = Error
	}
	return Rule{c.ID, severity, c.Hosts, c.Symptom, c.Cure, unportable(c.ID, c.Hosts)}
}

// acceptedName is what the model APIs take as the name of a function.
var acceptedName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// ruleFor returns the id of the rule that p breaks, if any. Only Copilot Studio
// is known to break on an output schema, since the model is not shown one.
func ruleFor(t *tool, values pointers, p portable.Problem) string {
	switch c := p.Construct; {
	case c == portable.OddName && t.name == "":
		return "" // the tool is not valid
	case c == portable.OddName && acceptedName.MatchString(t.name):
		return riskyName
	case c == portable.NoProperties && strings.HasPrefix(p.Path, "/inputSchema/") && hasContents(values.at(p.Path)):
		return openObject
	case c == portable.Reference || c == portable.Malformed || !strings.HasPrefix(p.Path, "/outputSchema"):
		return c.ID
	case slices.Contains(c.Hosts, portable.CopilotStudio):
		return outputSchema
	}
	return ""
}

// hasContents reports whether the schema of an object is that of a map or a union.
func hasContents(schema []byte) bool {
	s, _ := mcp.ParseObject(schema)
	return s.Object("additionalProperties") != nil || slices.ContainsFunc(s, func(m mcp.Member) bool {
		return slices.Contains([]string{"patternProperties", "anyOf", "oneOf", "allOf"}, m.Name)
	})
}

// pointers holds the values in a document by their JSON Pointers, from "" for the
// whole. Each is taken apart once, however many pointers lead through it.
type pointers map[string][]byte

func (p pointers) at(pointer string) []byte {
	if value, known := p[pointer]; known {
		return value
	}
	parent, _, _ := strings.CutLast(pointer, "/")
	elements, _ := jsonx.Elements(p.at(parent))
	for i, e := range elements {
		p[parent+"/"+strconv.Itoa(i)] = e
	}
	members, _ := mcp.ParseObject(p.at(parent))
	for _, m := range members {
		p[parent+jsonx.Step(m.Name)] = m.Value
	}
	return p[pointer]
}

// unportable holds each host to the list that it is offered.
func unportable(id string, hosts []portable.Host) finder {
	others := slices.DeleteFunc(slices.Clone(hosts), func(h portable.Host) bool { return h == portable.CopilotStudio })
	return func(s *subject) []Place {
		if s.copilot == s.list || len(others) == len(hosts) {
			return s.problems(id, nil)
		}
		places := s.copilot.problems(id, copilot)
		if len(others) > 0 {
			places = append(places, s.problems(id, others)...)
		}
		return places
	}
}

func (l *list) problems(id string, hosts []portable.Host) (places []Place) {
	for _, t := range l.tools {
		for _, path := range t.unportable[id] {
			places = append(places, Place{Tool: t.name, Path: path, Hosts: hosts, cure: byRepair})
		}
	}
	return places
}

func duplicateNames(s *subject) (places []Place) {
	count := map[string]int{}
	for _, t := range s.tools {
		if count[t.name]++; count[t.name] == 2 && t.name != "" {
			places = append(places, Place{Tool: t.name, Path: "/name"})
		}
	}
	return places
}

// between has no upper end if most is negative.
func between(n, over, most int) bool { return n > over && (most < 0 || n <= most) }

func toolsBetween(over, most int) finder {
	return when(func(s *subject) string {
		if n := len(s.copilot.tools); between(n, over, most) {
			return fmt.Sprintf("%d tools", n)
		}
		return ""
	})
}

func repliesBetween(over, most int) finder {
	return func(s *subject) (places []Place) {
		if between(s.copilot.size, over, most) {
			places = append(places, Place{Detail: fmt.Sprintf("the list of tools has %d KB", s.copilot.size/1000), cure: bySearch})
		}
		if between(s.ResultSize, over, most) {
			places = append(places, Place{Detail: fmt.Sprintf("the tool's result has %d KB", s.ResultSize/1000)})
		}
		return places
	}
}
