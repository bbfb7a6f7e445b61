package filesource

import (
	"cmp"
	"strings"
)

const (
	// A passage ends at a heading, at the first blank line after fullPassage
	// bytes, or when it would pass maxPassage.
	fullPassage = 700
	maxPassage  = 1500
	// maxPart bytes fit in a reply even if JSON spells each as six.
	maxPart = 64_000
)

// A passage is a piece of a document that search can return.
type passage struct {
	text    string
	heading string // that it comes under
	// line is where it starts, and part is the run of passages that it is read
	// with. Both count from 1.
	line, part int
}

// split returns at least one passage, and the heading that the text opens with.
func split(c content) (passages []passage, title string) {
	s := splitter{text: c.text, line: c.skipped + 1, part: 1, heading: oneLine(c.heading, maxTitle)}
	var outline outline
	for line := range strings.Lines(c.text) {
		blank := strings.TrimSpace(line) == ""
		heading := ""
		if c.marked && !blank {
			heading = outline.read(line, c.text[s.end+len(line):])
		}
		if s.hasBody && (heading != "" || s.full && !blank) {
			s.flush()
		}
		if heading != "" && !s.hasBody && len(s.passages) == 0 {
			title = cmp.Or(title, heading)
		}
		s.heading = cmp.Or(heading, s.heading)
		s.take(line)
		s.hasBody = s.hasBody || heading == "" && !blank && !isUnderline(line)
		s.full = blank && s.end-s.start >= fullPassage
	}
	if s.end > s.start || len(s.passages) == 0 {
		s.flush()
	}
	return s.passages, title
}

type splitter struct {
	text     string
	passages []passage
	partSize int

	// These describe the passage being gathered.
	start, end    int
	line, part    int
	heading       string
	hasBody, full bool
}

// take adds a line to the passage or, if it is too long, to several.
func (s *splitter) take(line string) {
	for line != "" {
		size := cut(line, maxPassage)
		if s.end-s.start+size > maxPassage {
			s.flush()
		}
		s.end, line = s.end+size, line[size:]
	}
}

func (s *splitter) flush() {
	text := s.text[s.start:s.end]
	if s.partSize += len(text); s.partSize > maxPart {
		s.part, s.partSize = s.part+1, len(text)
	}
	s.passages = append(s.passages, passage{text, s.heading, s.line, s.part})
	s.start, s.line, s.hasBody = s.end, s.line+strings.Count(text, "\n"), false
}

// An outline finds the headings of Markdown.
type outline struct {
	fence string // that opened the block of code which the line is in
}

// read returns the heading that line is, or "". Rest is the text after it.
func (o *outline) read(line, rest string) string {
	trimmed := strings.TrimSpace(line)
	switch {
	case o.fence != "":
		if strings.HasPrefix(trimmed, o.fence) && strings.Trim(trimmed, "`~") == "" {
			o.fence = ""
		}
		return ""
	case strings.HasPrefix(trimmed, "~~~"), strings.HasPrefix(trimmed, "```") && !strings.Contains(strings.TrimLeft(trimmed, "`"), "`"):
		o.fence = strings.TrimSuffix(trimmed, strings.TrimLeft(trimmed, "`~"))
		return ""
	case strings.HasPrefix(line, "    "), line[0] == '\t', isUnderline(line):
		return ""
	}
	if text := strings.TrimLeft(trimmed, "#"); text != trimmed && strings.TrimLeft(text, " \t\u00a0") != text {
		if open := strings.TrimRight(text, "#"); strings.HasSuffix(open, " ") { // "# C#" keeps its last
			text = open
		}
		return oneLine(text, maxTitle)
	}
	if next, _, _ := strings.Cut(rest, "\n"); isUnderline(next) {
		return oneLine(trimmed, maxTitle)
	}
	return ""
}

func isUnderline(line string) bool {
	line = strings.TrimSpace(line)
	return len(line) > 2 && (strings.TrimLeft(line, "=") == "" || strings.TrimLeft(line, "-") == "")
}
