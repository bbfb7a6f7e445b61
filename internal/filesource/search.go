package filesource

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/mcp"
)

type searchInput struct {
	Query string `json:"query" minLength:"1" maxLength:"1000" doc:"A question, or the words to look for, in the language of the documents. Plain text: no wildcards or operators."`
	Limit int    `json:"limit" default:"5" min:"1" max:"20" doc:"The most passages to return."`
}

func (s *Source) addSearch(subject string) {
	kedge.AddTool(s.server, mcp.Tool{
		Name: "search_documents", Title: "Search documents",
		Description: "Search " + subject + ". Use it to answer a question from what they say, or to find a document. " +
			"Returns the passages that match best, ignoring case and accents, each with a link to its document.",
		Annotations: mcp.ToolAnnotations{ReadOnly: true, Idempotent: true, Destructive: new(false), OpenWorld: new(false)},
	}, s.search)
}

func (s *Source) search(ctx context.Context, in searchInput) ([]mcp.Content, error) {
	if strings.TrimSpace(in.Query) == "" {
		return nil, errors.New("query is blank; give a word to search for")
	}
	now, err := s.refresh(ctx)
	if err != nil {
		return nil, fmt.Errorf("the folder %s cannot be read: %w", s.opts.Name, err)
	}
	ctx = quota.NewContext(ctx, kedge.RequestFrom(ctx))
	if err := s.cores.Enter(ctx); err != nil {
		return nil, err
	}
	defer s.cores.Leave(ctx)
	var reply []mcp.Content
	linked := map[string]bool{}
	for _, p := range s.index.update(now).search(in.Query, in.Limit) {
		reply = append(reply, mcp.Text(p.quote()))
		if link := s.link(p.document, *p.passage); !linked[link.URI] {
			reply, linked[link.URI] = append(reply, mcp.Link(link)), true
		}
	}
	if reply == nil {
		reply = append(reply, mcp.Text("Nothing matches in "+now.subject+". Try other words."))
	}
	if note := gaps(now.documents); note != "" {
		reply = append(reply, mcp.Text(note))
	}
	return reply, nil
}

// quote returns the passage under a line that says where it is from.
func (p place) quote() string {
	from, where := p.title, oneLine(p.path, maxPath)
	if p.unread != nil {
		return fmt.Sprintf("%s (%s)\nOnly its name was searched: %v.", from, where, p.unread)
	}
	if heading := p.passage.heading; heading != "" && heading != p.title {
		from += " › " + heading
	}
	text := strings.TrimLeft(p.passage.text, "\n")
	if !formatOf(p.path).converted {
		where += fmt.Sprintf(", line %d", p.passage.line+len(p.passage.text)-len(text))
	}
	return strings.TrimSpace(fmt.Sprintf("%s (%s)\n%s", from, where, text))
}

// gaps names documents that might hold an answer which search cannot see.
func gaps(documents []*document) string {
	const named = 3
	var names []string
	unread := 0
	for _, d := range documents {
		if d.unread == nil || d.isMedia() {
			continue
		}
		if unread++; unread <= named {
			names = append(names, fmt.Sprintf("%s (%v)", oneLine(d.path, maxTitle), d.unread))
		}
	}
	if unread == 0 {
		return ""
	} else if unread > named {
		names = append(names, phrase.Count(unread-named, "other file"))
	}
	return "Searched by name only: " + strings.Join(names, ", ") + "."
}

func (d *document) isMedia() bool {
	kind, _, _ := strings.Cut(d.mediaType, "/")
	return kind == "image" || kind == "audio" || kind == "video"
}
