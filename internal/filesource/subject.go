package filesource

import (
	"path"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/rank"
)

const (
	// A subject names each of hintTitles documents, or hintTopics words for more.
	hintTitles = 10
	hintTopics = 20
	maxHints   = 400
)

// subject says what the documents are about, for an orchestrator that picks by
// descriptions. It has no counts, so that most edits leave the tool as it was.
func subject(name string, documents []*document) string {
	var front string
	var titles []string
	var labels []rank.Document
	for _, d := range documents {
		if front == "" && isFrontPage(d.path) && d.title != stem(d.path) {
			front = " (" + strings.TrimRight(d.title+": "+d.description, ":. ") + ")"
		} else if !d.isMedia() {
			titles, labels = append(titles, d.title), append(labels, rank.Document{path.Dir(d.path) + " " + d.title})
		}
	}
	slices.Sort(titles)
	about, hints := "the documents in "+name+front, strings.Join(slices.Compact(titles), "; ")
	if len(labels) > hintTitles {
		topics := rank.New([]rank.Field{{Name: "title", Weight: 1}}, labels).Topics(0, hintTopics, "readme index docs documents")
		hints = strings.Join(slices.DeleteFunc(topics, func(word string) bool { return strings.Trim(word, "0123456789") == "" }), ", ")
	}
	if hints == "" {
		return about
	}
	return about + ", which cover: " + oneLine(hints, maxHints)
}

func isFrontPage(path string) bool {
	name := strings.ToLower(stem(path))
	return name == "readme" || name == "index"
}

// sameLabels reports whether a and b give the same subject.
func sameLabels(a, b *document) bool {
	return a == b || a.path == b.path && a.title == b.title && a.description == b.description
}

func instructions(subject string) string {
	return "Read-only access to " + subject + ". Use it for questions about those subjects. " +
		"search_documents finds passages, and each document is a resource."
}
