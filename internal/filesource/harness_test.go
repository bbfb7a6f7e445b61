package filesource_test

import (
	"context"
	"iter"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/filesource"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const base = "docs://handbook/"

// files are contents by path.
type files map[string]string

// A site is a folder named Handbook, served to a client.
type site struct {
	*client.Client
	t      testing.TB
	dir    string
	source *filesource.Source

	mu  sync.Mutex
	log strings.Builder
}

func newFolder(t testing.TB, initial files) *site {
	s := &site{t: t, dir: filepath.Join(t.TempDir(), "Handbook")}
	s.check(os.Mkdir(s.dir, 0o755))
	s.write(initial)
	return s
}

func serve(t testing.TB, initial files) *site { return newFolder(t, initial).open(kedgetest.Wire{}, 0) }

func (s *site) open(w kedgetest.Wire, maxBytes int) *site {
	var err error
	s.source, err = filesource.Open(s.t.Context(), s.dir, &filesource.Options{Logger: slog.New(slog.NewTextHandler(s, nil)), MaxBytes: maxBytes})
	s.check(err)
	s.t.Cleanup(func() { s.check(s.source.Close()) })
	s.Client = w.Connect(s.t, s.source, &client.Options{MaxSize: max(maxBytes, filesource.DefaultMaxBytes)}) // so any longer reply fails
	return s
}

func (s *site) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(line)
}

func (s *site) logged() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

func (s *site) check(err error) {
	if s.t.Helper(); err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(more files) {
	s.t.Helper()
	for name, text := range more {
		s.check(os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
		s.check(os.WriteFile(s.path(name), []byte(text), 0o644))
	}
}

// search returns the text of the reply, and the URIs that it links to.
func (s *site) search(query string) (text string, links []string) {
	s.t.Helper()
	result, err := s.CallTool(s.t.Context(), "search_documents", map[string]string{"query": query})
	s.check(err)
	for _, c := range result.Content {
		if c.Type == mcp.ContentLink {
			links = append(links, c.URI)
		} else {
			text += c.Text + "\n"
		}
	}
	return text, links
}

func (s *site) read(uri string) []mcp.ResourceContents {
	s.t.Helper()
	result, err := s.ReadResource(s.t.Context(), uri)
	s.check(err)
	return result.Contents
}

func (s *site) prompt(name string, args map[string]string) string {
	s.t.Helper()
	result, err := s.GetPrompt(s.t.Context(), name, args)
	s.check(err)
	return result.Messages[0].Content.Text
}

func all[T any](s *site, list func(context.Context) iter.Seq2[T, error]) (entries []T) {
	s.t.Helper()
	for entry, err := range list(s.t.Context()) {
		s.check(err)
		entries = append(entries, entry)
	}
	return entries
}

func (s *site) names() (names []string) {
	s.t.Helper()
	for _, r := range all(s, s.Resources) {
		names = append(names, r.Name)
	}
	return names
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	a, _ := jsonx.Marshal(got)
	b, _ := jsonx.Marshal(want)
	if a == nil || string(a) != string(b) {
		t.Errorf("got  %.2000s\nwant %.2000s", a, b)
	}
}
