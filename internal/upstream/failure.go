package upstream

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/mcp"
)

// explain turns a child's error into the one for req's sender. What a process
// wrote as it died, or where a URL leads, is no business of a remote caller.
func (u *Upstream) explain(ctx context.Context, req *mcp.Request, err error) error {
	failed, ok := errors.AsType[*client.Error](err)
	switch {
	case !ok:
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	what, cause := "failed, and the request may have had its effect", u.server.secrets.Replace(err.Error())
	switch {
	case failed.Status != 0:
		what = strings.TrimSpace(fmt.Sprintf("answered HTTP %d %s", failed.Status, http.StatusText(failed.Status)))
	case failed.SafeToRetry:
		what = "is not available"
	}
	if failed.Op != "connect" { // which is logged once, and not for each who waited
		u.log.Warn("a request to the upstream failed", "error", cause)
	}
	if !req.Local {
		cause = "the gateway's log has the cause"
	}
	return mcp.Errorf(mcp.CodeInternal, "the upstream server %q %s; %s", u.spec.Name, what, cause)
}

// refusesEra reports whether err may come from a stateless-era server that has
// been replaced by one without that era.
func refusesEra(err error) bool {
	failed, ok := errors.AsType[*client.Error](err)
	if !ok || !failed.SafeToRetry {
		return false
	}
	_, answered := errors.AsType[*mcp.Error](err)
	return failed.Status == http.StatusBadRequest || failed.Status == 0 && answered
}

// minSecret is the length from which a configured value is kept out of the log.
// Shorter ones, such as "true", would blank ordinary words.
const minSecret = 12

// redactor replaces the values of a spec's variables and headers by their names.
func redactor(spec *Spec) *strings.Replacer {
	names := map[string]string{}
	for name, value := range spec.Env {
		names[value] = name
	}
	for name, values := range spec.Header {
		for _, value := range values {
			names[value[strings.LastIndexByte(value, ' ')+1:]] = name // without "Bearer"
		}
	}
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(names), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if len(value) >= minSecret {
			pairs = append(pairs, value, "${"+names[value]+"}")
		}
	}
	return strings.NewReplacer(pairs...)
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
