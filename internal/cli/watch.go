package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/display"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

func newWatch() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch [flags] [URL] [URI…] [-- COMMAND…]",
		Short: "Print a server's changes as they happen",
		Long: `Print each tool, resource and prompt that is added, changed or removed, and each
update to the resources that you name. It goes on across restarts of the server,
until Ctrl-C or --timeout.`,
		Example: `  kedge watch http://127.0.0.1:8080/mcp
  kedge watch --json http://127.0.0.1:3000/mcp file:///notes.md`,
	}
	return clientCommand(cmd, 0, func(t *target, uris []string) error {
		return t.converse(func(ctx context.Context, c *conversation) error {
			w := watcher{conversation: c}
			changes, err := w.begin(ctx, uris)
			if err != nil {
				return err
			}
			defer changes.Close()
			if err := w.follow(ctx, changes); ctx.Err() == nil {
				return err
			}
			return nil // being stopped is how a watch ends
		})
	})
}

// A watcher turns notice that a list has changed into what has changed in it.
type watcher struct {
	*conversation
	known definitions
}

// definitions hold each entry's, in a form that can be compared.
type definitions map[entry]string

// An entry names something in a catalog.
type entry struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// An event is one line of output.
type event struct {
	Time   time.Time `json:"time"`
	Change string    `json:"change"`
	entry
}

func (w *watcher) begin(ctx context.Context, uris []string) (*client.Listener, error) {
	changes, err := w.client.Listen(ctx, mcp.Subscription{Tools: true, Prompts: true, Resources: true, URIs: uris})
	if err != nil {
		return nil, err
	}
	var watched []string
	for _, method := range changes.Accepted.Lists() {
		watched = append(watched, listName(method))
	}
	watched = append(watched, changes.Accepted.URIs...)
	switch refused := slices.IndexFunc(uris, func(uri string) bool { return !slices.Contains(changes.Accepted.URIs, uri) }); {
	case refused >= 0:
		err = fmt.Errorf("the server does not announce updates to %s", uris[refused])
	case len(watched) == 0:
		err = errors.New("the server does not announce changes")
	default:
		w.known, err = w.definitions(ctx)
	}
	if err != nil {
		changes.Close()
		return nil, err
	}
	w.status.Linef("Watching %s on %s. Ctrl-C stops.", strings.Join(watched, ", "), w.describeServer())
	return changes, nil
}

// listName returns the middle of a method such as notifications/tools/list_changed.
func listName(method string) string {
	return strings.TrimSuffix(strings.TrimPrefix(method, "notifications/"), "/list_changed")
}

func (w *watcher) follow(ctx context.Context, changes *client.Listener) error {
	for {
		change, err := changes.Next(ctx)
		if err != nil {
			return err
		}
		for _, e := range w.explain(ctx, change) {
			if err := w.print(e); err != nil {
				return err
			}
		}
	}
}

func (w *watcher) explain(ctx context.Context, change client.Change) []event {
	now := time.Now()
	if change.Method == mcp.NotifyResourceUpdated {
		if change.Missed {
			return []event{{now, "unknown", entry{"resource", change.URI}}}
		}
		return []event{{now, "updated", entry{"resource", change.URI}}}
	}
	current, err := w.definitions(ctx)
	if err != nil { // the next list that can be read shows the difference
		w.status.Linef("Could not read the lists again: %v", err)
		return []event{{now, "unknown", entry{"list", listName(change.Method)}}}
	}
	var events []event
	both := maps.Clone(w.known)
	maps.Copy(both, current)
	for e := range both {
		switch before, after := w.known[e], current[e]; {
		case before == "":
			events = append(events, event{now, "added", e})
		case after == "":
			events = append(events, event{now, "removed", e})
		case before != after:
			events = append(events, event{now, "changed", e})
		}
	}
	if w.known = current; len(events) == 0 && change.Missed {
		w.status.Linef("Reconnected, with no further change to the %s.", listName(change.Method))
	}
	slices.SortFunc(events, func(a, b event) int { return strings.Compare(a.Kind+" "+a.Name, b.Kind+" "+b.Name) })
	return events
}

func (w *watcher) definitions(ctx context.Context) (definitions, error) {
	ctx, cancel := context.WithTimeout(ctx, defaultTimeout)
	defer cancel()
	all, err := w.catalog(ctx)
	known := definitions{}
	known.add("tool", all.Tools, func(t mcp.Tool) string { return t.Name })
	known.add("resource", all.Resources, func(r mcp.Resource) string { return r.URI })
	known.add("template", all.Templates, func(t mcp.Template) string { return t.URITemplate })
	known.add("prompt", all.Prompts, func(p mcp.Prompt) string { return p.Name })
	return known, err
}

func (known definitions) add[T any](kind string, entries []T, name func(T) string) {
	for _, e := range entries {
		definition, _ := jsonx.Marshal(e) // it was decoded from JSON
		known[entry{kind, name(e)}] = string(jsonx.Canonical(definition))
	}
}

func (w *watcher) print(e event) error {
	if !w.json {
		w.out.Text(fmt.Sprintf("%s  %-7s  %s %s", e.Time.Format(time.TimeOnly), e.Change, e.Kind, display.Inline(e.Name)))
	} else if err := w.out.JSON(e); err != nil {
		return err
	}
	return w.out.Flush()
}
