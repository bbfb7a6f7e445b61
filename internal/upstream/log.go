package upstream

import (
	"bytes"
	"log/slog"
	"strings"

	"github.com/kedge-mcp/kedge/internal/redact"
)

// minSecret is the length from which a configured value is kept out of the log.
const minSecret = 12

// redactor replaces the values of a spec's variables and headers by their names.
func redactor(spec *Spec) *strings.Replacer {
	secrets := redact.Secrets{}
	for name, value := range spec.Env {
		secrets.Add("${"+name+"}", value)
	}
	for name, values := range spec.Header {
		for _, value := range values {
			secrets.Add("${"+name+"}", redact.InHeader(value)...)
		}
	}
	return secrets.Replacer(minSecret)
}

// maxLogLine is the length at which a line of standard error is broken.
const maxLogLine = 16 << 10

// A stderrLog logs each line that a process writes.
type stderrLog struct {
	log     *slog.Logger
	secrets *strings.Replacer
	line    []byte
}

func (w *stderrLog) Write(data []byte) (int, error) {
	for part := range bytes.Lines(data) {
		switch w.line = append(w.line, part...); {
		case part[len(part)-1] == '\n':
			w.flush(0)
		case len(w.line) >= 3*maxLogLine:
			w.flush(maxLogLine) // the line may end, so far, in the first half of a secret
		}
	}
	return len(data), nil
}

// flush logs the line in pieces, all but its last keep bytes or more.
func (w *stderrLog) flush(keep int) {
	text := w.secrets.Replace(string(w.line))
	for text != "" {
		size := min(len(text), maxLogLine)
		if len(text)-size < keep {
			break
		}
		if piece := strings.TrimSpace(text[:size]); piece != "" {
			w.log.Info("stderr", "text", piece)
		}
		text = text[size:]
	}
	w.line = append(w.line[:0], text...)
}
