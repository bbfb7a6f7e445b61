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
		if w.line = append(w.line, part...); part[len(part)-1] == '\n' || len(w.line) >= maxLogLine {
			if text := bytes.TrimSpace(w.line); len(text) > 0 {
				w.log.Info("stderr", "text", w.secrets.Replace(string(text)))
			}
			w.line = w.line[:0]
		}
	}
	return len(data), nil
}
