package filesource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	promptFolder = "prompts"
	maxPrompt    = 128 << 10
	// maxListing bounds a prompt as it stands in a list.
	maxListing = (DefaultMaxBytes - envelope) / pageSize
)

const argumentName = `[\pL_][\pL\pM\pN_-]*`

var (
	isArgumentName = regexp.MustCompile(`^` + argumentName + `$`).MatchString
	blanks         = regexp.MustCompile(`\\\{\{|\{\{\s*(` + argumentName + `)\s*\}\}`)
	notInNames     = regexp.MustCompile(`[^\pL\pM\pN_.-]+`)
)

// A prompt is a Markdown file with blanks, written {{name}}.
type prompt struct {
	mcp.Prompt
	path   string
	pieces []piece
}

// A piece is text, or an argument with the text that stands in for it.
type piece struct{ argument, text string }

func isPrompt(path string) bool {
	top, _, nested := strings.Cut(path, "/")
	return nested && strings.EqualFold(top, promptFolder) && formatOf(path).mediaType == markdownType
}

func newPrompt(path string, data []byte) (*prompt, error) {
	text, err := decodeLines(data)
	if err != nil {
		return nil, err
	}
	var front struct {
		Title, Description string
		Arguments          yaml.Node
	}
	body, err := frontMatter(text, &front)
	if err != nil {
		return nil, fmt.Errorf("its front matter: %w", err)
	}
	if body = strings.TrimSpace(body); body == "" {
		return nil, errors.New("the prompt has no text")
	}
	_, name, _ := strings.Cut(stem(path), "/")
	p := &prompt{path: path, Prompt: mcp.Prompt{
		Name:        notInNames.ReplaceAllString(name, "_"),
		Title:       oneLine(front.Title, maxTitle),
		Description: cmp.Or(oneLine(front.Description, maxListing), oneLine(body, maxTitle)),
	}}
	declared, err := p.declare(&front.Arguments)
	if err != nil {
		return nil, err
	}
	if listing, err := jsonx.Marshal(p.Prompt); err != nil || len(listing) > maxListing {
		return nil, fmt.Errorf("its description and arguments take more than %d bytes; shorten them", maxListing)
	}
	if p.pieces, err = parseBody(body, declared); err != nil {
		return nil, err
	}
	return p, nil
}

// declare sets p's arguments, and returns each by its name in lower case.
func (p *prompt) declare(list *yaml.Node) (map[string]piece, error) {
	if list.Kind != yaml.SequenceNode && list.ShortTag() != "!!null" {
		return nil, fmt.Errorf("line %d: arguments is a list, with each starting `- name: …`", list.Line)
	}
	declared := map[string]piece{}
	for _, item := range list.Content {
		a, fallback, err := parseArgument(item)
		if _, twice := declared[strings.ToLower(a.Name)]; twice && err == nil {
			err = fmt.Errorf("the argument %s is there twice", a.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", item.Line, err)
		}
		p.Arguments, declared[strings.ToLower(a.Name)] = append(p.Arguments, a), piece{a.Name, fallback}
	}
	return declared, nil
}

func parseArgument(n *yaml.Node) (_ mcp.PromptArgument, fallback string, err error) {
	var a struct {
		Name, Title, Description string
		Required                 *bool
		Default                  *string
		Unknown                  map[string]yaml.Node `yaml:",inline"`
	}
	if a.Name = n.Value; n.Kind != yaml.ScalarNode && n.Decode(&a) != nil || len(a.Unknown) > 0 {
		err = errors.New("an argument has a name, and may have a title, a description, a default, and required: true or false")
	} else if !isArgumentName(a.Name) {
		err = fmt.Errorf("%.50q is no name for an argument; use letters, digits, _ and -", a.Name)
	}
	return mcp.PromptArgument{
		Name: a.Name, Title: oneLine(a.Title, maxTitle), Description: oneLine(a.Description, maxListing),
		Required: *cmp.Or(a.Required, new(a.Default == nil)),
	}, *cmp.Or(a.Default, new("")), err
}

func parseBody(body string, declared map[string]piece) (pieces []piece, err error) {
	done := 0
	for _, at := range blanks.FindAllStringSubmatchIndex(body, -1) {
		blank := piece{text: "{{"}
		if at[2] >= 0 {
			name := body[at[2]:at[3]]
			if blank = declared[strings.ToLower(name)]; blank.argument == "" {
				return nil, fmt.Errorf(`{{%.50s}} is not among the arguments in its front matter; add it there, or write \{{ to keep the braces`, name)
			}
		}
		pieces, done = append(pieces, piece{text: body[done:at[0]]}, blank), at[1]
	}
	return append(pieces, piece{text: body[done:]}), nil
}

// fill never looks for blanks in what it was given. Room is the most that the
// text may take in a reply.
func (p *prompt) fill(args map[string]string, room int) (string, error) {
	var b strings.Builder
	for _, piece := range p.pieces {
		if b.WriteString(cmp.Or(args[piece.argument], piece.text)); b.Len() > room {
			break
		}
	}
	if len(jsonx.Quote(b.String())) > room {
		return "", mcp.Errorf(mcp.CodeInvalidParams, "the prompt %s would be longer than %d bytes; shorten its arguments", p.Name, room)
	}
	return b.String(), nil
}

func (s *Source) publishPrompts(old, now map[string]*prompt) {
	for name := range old {
		if now[name] == nil {
			s.server.RemovePrompt(name)
		}
	}
	for name, p := range now {
		if old[name] != p {
			kedge.AddPrompt(s.server, p.Prompt, func(_ context.Context, args map[string]string) (string, error) {
				return p.fill(args, s.opts.MaxBytes-envelope)
			})
		}
	}
}
