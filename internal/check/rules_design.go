package check

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/display"
	"github.com/kedge-mcp/kedge/internal/jsonx"
)

const (
	manyTools  = 15
	manyTokens = 10_000
	// longDescription, in bytes, is the most that some model APIs take.
	longDescription = 1024
	// telling is how many bytes of words a description must add to the name.
	telling = 10
)

var designRules = []Rule{
	{"many-tools", Advice, nil,
		"Orchestrators choose worse past 10 to 15 tools.",
		"Keep the tools that users need, merge those that do one job, or list a search for tools in their place.",
		when(func(s *subject) string {
			if len(s.tools) <= manyTools {
				return ""
			}
			return fmt.Sprintf("%d tools", len(s.tools))
		}).curedBy(bySearch)},
	{"token-cost", Advice, nil,
		"The model is sent the whole list on every turn, before the user's first word.",
		"Shorten the largest tools, or list a search for tools in their place.",
		when(tokenCost).curedBy(bySearch)},
	{"no-instructions", Advice, nil,
		"The server's description decides whether an orchestrator asks it at all.",
		"Say in the server's instructions what it covers and when to use it, and give the same in the host.",
		when(func(s *subject) string {
			if c := s.Catalog; c == nil || c.Instructions == nil || strings.TrimSpace(*c.Instructions+c.Server.Description) != "" {
				return ""
			}
			return "the server has neither instructions nor a description"
		}).curedBy(&cure{keys: []string{"instructions"}, value: quote("<what this server covers, and when to use it>")})},
	{"no-description", Advice, nil,
		"An orchestrator chooses by the description, and makers cannot write one in Copilot Studio.",
		"Say what the tool does and when to use it, in the user's words.",
		eachTool(func(t *tool) []Place {
			return placeIf(t.description == "" && t.name != "", "", describe(t, blankDescription))
		})},
	{"vague-description", Advice, nil,
		"The description adds next to nothing to the name, so few requests match it.",
		"Say what the tool does and when to use it, in the user's words.",
		eachTool(func(t *tool) []Place {
			return placeIf(t.description != "" && isVague(t.description, t.name), excerpt(t.description), describe(t, blankDescription))
		})},
	{"manual-as-description", Advice, nil,
		"A description is matched against the user's request. A manual dilutes the words that matter, and costs tokens on every turn.",
		"Keep what the tool does and when to use it. Move the rest to its parameters, its errors or a resource.",
		eachTool(manualAsDescription)},
	{"placeholder", Advice, nil,
		"The model reads this text as it stands.",
		"Write the description.",
		placeholders},
	{"undescribed-parameter", Advice, nil,
		"The model has to guess what goes in it, and in what form.",
		"Say what the value means, with an example if it has a form.",
		eachParameter(func(p parameter) bool { return !p.described && !isCryptic(p.name) })},
	{"cryptic-parameter", Advice, nil,
		"Parameter names count in the choice of a tool, and neither this name nor its description says anything.",
		"Name it in whole words, or at least describe it.",
		eachParameter(func(p parameter) bool {
			return isCryptic(p.name) && (!p.described || p.description != "" && isVague(p.description, p.name))
		})},
	{"no-annotations", Advice, nil,
		"A host must assume that the tool destroys data, so it asks the user before each call.",
		"Set readOnlyHint, or destructiveHint for a tool that writes.",
		eachTool(func(t *tool) []Place {
			return placeIf(t.hints.Get("readOnlyHint") == nil && t.hints.Get("destructiveHint") == nil, "", nil)
		})},
	{"should-be-resource", Advice, nil,
		"A tool that takes nothing and returns a fixed text competes with the tools that act.",
		"Serve the text as a resource. For Copilot Studio, link to it from a tool's result.",
		eachTool(shouldBeResource)},
	{"should-be-prompt", Advice, nil,
		"A tool that returns instructions for the model competes with the tools that act. A prompt is for the user to pick.",
		"Serve it as a prompt.",
		eachTool(func(t *tool) []Place {
			return placeIf(strings.Contains(t.description, "prompt") && givesPrompt.MatchString(t.description), excerpt(t.description), nil)
		})},
	{"similar-tools", Advice, nil,
		"An orchestrator that scores words is likely to take one for the other.",
		"Merge them, or have each description say what sets it apart. Try requests with kedge rank.",
		similarTools},
}

const blankDescription = "<what it does, and when to use it>"

func placeIf(broken bool, detail string, c *cure) []Place {
	if !broken {
		return nil
	}
	return []Place{{Detail: detail, cure: c}}
}

func describe(t *tool, description string) *cure {
	return &cure{tool: t.name, keys: []string{"description"}, value: quote(description)}
}

func excerpt(text string) string {
	const most = 60
	return `"` + display.Clip(text, most+1) + `"`
}

func tokenCost(s *subject) string {
	if s.tokens <= manyTokens {
		return ""
	}
	largest := slices.MaxFunc(s.tools, func(a, b *tool) int { return cmp.Compare(a.shown, b.shown) })
	return fmt.Sprintf("about %d tokens; the largest tool is %s, with %d", roughly(s.tokens), largest.name, roughly(largest.shown/bytesPerToken))
}

// roughly keeps two digits, since tokenizers differ by more than that.
func roughly(n int) int {
	unit := 1
	for n/unit >= 100 {
		unit *= 10
	}
	return (n + unit/2) / unit * unit
}

// empty are the words that would fit any tool.
var empty = strings.Fields(`a an and the this that to of for from in on it is with use used tool function endpoint api helper
	data info information stuff things value parameter get gets returns does do handles performs operation`)

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) })
}

// isVague counts bytes and not words, since some scripts have no spaces.
func isVague(description, name string) bool {
	if len(description) > 200 || isPlaceholder(description) {
		return false
	}
	added, name := 0, strings.ToLower(name)
	for _, word := range words(description) {
		if !slices.Contains(empty, word) && !strings.Contains(name, strings.TrimSuffix(word, "s")) {
			added += len(word)
		}
	}
	return added < telling
}

var placeholderText = regexp.MustCompile(`(?i)^(<[^<>]+>|(todo|tbd|fixme)([:.].*)?|description|string|n/a)$`)

func isPlaceholder(text string) bool { return len(text) < 100 && placeholderText.MatchString(text) }

func placeholders(s *subject) []Place {
	places := eachTool(func(t *tool) []Place {
		places := placeIf(isPlaceholder(t.description), excerpt(t.description), nil)
		for _, p := range t.parameters {
			if isPlaceholder(p.description) {
				places = append(places, Place{Path: p.path(), Detail: excerpt(p.description)})
			}
		}
		return places
	})(s)
	if c := s.Catalog; c != nil && c.Instructions != nil && isPlaceholder(*c.Instructions) {
		places = append(places, Place{Detail: "the instructions are " + excerpt(*c.Instructions)})
	}
	return places
}

// manualLine begins a part of a docstring or of a page of documentation.
var manualLine = regexp.MustCompile("^(```|#{1,6} |:param |@param |(Args|Arguments|Parameters|Returns|Raises):$)")

func manualAsDescription(t *tool) []Place {
	lead := 0
	for line := range strings.Lines(t.description) {
		if line := strings.TrimSpace(line); manualLine.MatchString(line) {
			return placeIf(true, "it has the line "+excerpt(line), describe(t, summary(t, t.description[:lead])))
		}
		lead += len(line)
	}
	if len(t.description) <= longDescription {
		return nil
	}
	return placeIf(true, fmt.Sprintf("%d bytes", len(t.description)), describe(t, summary(t, t.description)))
}

// summary returns the opening sentences of text, or a blank if they say too little.
func summary(t *tool, text string) string {
	const most = 240
	paragraph, _, _ := strings.Cut(strings.ReplaceAll(text, "\r", ""), "\n\n")
	if text = strings.Join(strings.Fields(paragraph), " "); len(text) > most {
		text = text[:strings.LastIndex(text[:most], ". ")+1]
	}
	if isVague(text, t.name) {
		return blankDescription
	}
	return text
}

func (p parameter) path() string { return "/inputSchema/properties" + jsonx.Step(p.name) }

func eachParameter(broken func(parameter) bool) finder {
	return eachTool(func(t *tool) (places []Place) {
		for _, p := range t.parameters {
			if broken(p) {
				places = append(places, Place{Path: p.path(), cure: &cure{tool: t.name, keys: []string{"parameters", p.name}, value: `"<what it means>"`}})
			}
		}
		return places
	})
}

var (
	// crypticName is a letter or two, a numbered slot, or has no vowel.
	crypticName = regexp.MustCompile(`^([a-z]{1,2}[0-9]*|(arg|param|var|val|opt|field|input)_?[0-9]+|args?|params?|val|obj|tmp|[b-df-hj-np-tv-xz_]+)$`)
	plainNames  = strings.Fields("id to cc bcc at by on ip db os x y z sql css csv pdf xml html http https dns ssh ssl tls ttl jwt")
)

func isCryptic(name string) bool {
	name = strings.ToLower(name)
	return len(name) <= 10 && crypticName.MatchString(name) && !slices.Contains(plainNames, name)
}

var (
	documentName = regexp.MustCompile(`(?i)(^|[^a-z])(docs?|documentation|guides?|guidelines|readme|manual|instructions|help|changelog|licen[cs]e|glossary|faq|best_?-?practices)($|[^a-z])`)
	notInURI     = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
	givesPrompt  = regexp.MustCompile(`(?i)^(returns?|gets?|provides?|builds?|generates?) (a|an|the) ([\w-]+ ){0,2}prompt( template)? (for|to|that|which|asking)\b`)
)

func shouldBeResource(t *tool) []Place {
	readOnly := catalog.IsReadOnly(t.entry)
	getter := t.hints.Get("readOnlyHint") == nil && slices.ContainsFunc(words(t.name), func(w string) bool { return w == "get" || w == "read" || w == "show" })
	if len(t.parameters) > 0 || !readOnly && !getter || !documentName.MatchString(t.name) || slices.Contains(words(t.name), "list") {
		return nil
	}
	return placeIf(true, excerpt(t.description), &cure{tool: t.name, keys: []string{"resource"}, value: quote("docs://" + notInURI.ReplaceAllString(t.name, "-"))})
}
