package display

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/kedge-mcp/kedge/mcp"
)

// Status shows what goes on while a command waits: progress, logs and the
// trace. It is safe for concurrent use.
type Status struct {
	w     io.Writer
	width int

	mu    sync.Mutex
	drawn int // the columns taken by a line of progress, which the next output replaces
}

// NewStatus returns a Status. Width is as for [NewPrinter].
func NewStatus(w io.Writer, width int) *Status { return &Status{w: w, width: width} }

// Linef shows one line.
func (s *Status) Linef(format string, args ...any) {
	s.show(Inline(fmt.Sprintf(format, args...))+"\n", 0)
}

// Write shows one line, so that a logger can write to s.
func (s *Status) Write(line []byte) (int, error) {
	s.Linef("%s", bytes.TrimSpace(line))
	return len(line), nil
}

// Message shows a message as it crossed the wire. A terminal gets only the
// start of a long one, which may be megabytes of base64.
func (s *Status) Message(prefix string, data []byte) {
	const longest = 2000
	if s.width > 0 && len(data) > longest {
		s.Linef("%s%s… (%s in all)", prefix, data[:longest], size(len(data)))
		return
	}
	s.Linef("%s%s", prefix, data)
}

// Progress shows a report: on a terminal in place of the last, elsewhere as a line.
func (s *Status) Progress(p mcp.Progress) {
	const cells = 20
	done, bar := strconv.FormatFloat(p.Progress, 'f', -1, 64), ""
	if p.Total > 0 {
		filled := int(cells * min(max(p.Progress/p.Total, 0), 1))
		done += "/" + strconv.FormatFloat(p.Total, 'f', -1, 64)
		bar = strings.Repeat("█", filled) + strings.Repeat("░", cells-filled)
	}
	if s.width == 0 {
		s.Linef("progress: %s", Join(" ", done, p.Message))
		return
	}
	s.show(Clip(Inline(Join(" ", bar, done, p.Message)), s.width-1), s.width-1)
}

// Clear removes any line of progress, to make way for other output.
func (s *Status) Clear() { s.show("", 0) }

func (s *Status) show(text string, drawn int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drawn > 0 { // spaces work on every console, which escape codes do not
		text = "\r" + strings.Repeat(" ", s.drawn) + "\r" + text
	}
	s.drawn = drawn
	_, _ = io.WriteString(s.w, text) // there is nowhere left to report it
}
