package filesource_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

// heard returns what is announced in the next five seconds.
func heard(t *testing.T, l *client.Listener) string {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
	defer cancel()
	var changes []string
	for c, err := l.Next(ctx); err == nil; c, err = l.Next(ctx) {
		changes = append(changes, strings.TrimPrefix(c.URI, base))
		if c.URI == "" {
			changes[len(changes)-1] = strings.Split(c.Method, "/")[1]
		}
	}
	synctest.Wait() // or a scan could see the next edit half made
	slices.Sort(changes)
	return strings.Join(slices.Compact(changes), " ")
}

func TestChangesAreAnnounced(t *testing.T) {
	kedgetest.Each(t, func(t *testing.T, w kedgetest.Wire) {
		synctest.Test(t, func(t *testing.T) {
			s := newFolder(t, files{"a.md": "one", "b.md": "one"}).open(w, 0)
			l, err := s.Listen(t.Context(), mcp.Subscription{Tools: true, Prompts: true, Resources: true, URIs: []string{base + "a.md", base + "b.md?part=1"}})
			s.check(err)
			defer l.Close()
			heard(t, l)
			expect := func(want string) { t.Helper(); equal(t, heard(t, l), want) }

			s.write(files{"a.md": "three"})
			expect("a.md resources")
			s.write(files{"a.md": "three", ".a.md.swp": "x"})
			expect("")
			s.write(files{"a.md.tmp": "seven"})
			s.check(os.Rename(s.path("a.md.tmp"), s.path("a.md")))
			expect("a.md")
			s.write(files{"new/deep/c.md": "one"})
			expect("resources tools")
			s.check(os.Remove(s.path("b.md")))
			expect("b.md?part=1 resources tools")
			s.write(files{"prompts/p.md": "Hello"})
			expect("prompts")
			s.check(os.RemoveAll(s.path("prompts")))
			expect("prompts")
		})
	})
}

// A large folder's index is updated in place of being made again.
func TestSearchIsNeverStale(t *testing.T) {
	for _, sections := range []int{1, 600} {
		s := serve(t, files{"bulk.md": strings.Repeat("# Section\nfiller\n", sections)})
		found := func(query string, want ...string) {
			t.Helper()
			_, links := s.search(query)
			equal(t, links, want)
		}
		found("walrus")
		for i := range 12 { // more dead passages than a reply has hits
			s.write(files{"a.md": fmt.Sprint("walrus ", 100+i)})
			found("walrus", base+"a.md")
			found(fmt.Sprint(99 + i))
		}
		s.check(os.Rename(s.path("a.md"), s.path("b.md")))
		found("walrus", base+"b.md")
		s.check(os.Remove(s.path("b.md")))
		found("walrus")
		s.write(files{"bulk.md": "walrus", "c.md": "new"})
		equal(t, s.read(base + "c.md")[0].Text, "new")
		found("walrus filler", base+"bulk.md")
	}
}

func TestTheFolderCanBeReplaced(t *testing.T) {
	s := serve(t, files{"old.md": "walrus"})
	s.check(os.Rename(s.dir, s.dir+".old"))
	text, _ := s.search("walrus")
	equal(t, text, "the folder Handbook cannot be read: there is no such folder\n")
	_, err := s.ReadResource(t.Context(), base+"old.md")
	expect.Error(t, err, "no such folder")
	s.write(files{"new.md": "walrus"})
	equal(t, s.names(), []string{"new.md"})
}

func TestConcurrentCallersSeeTheirOwnEdits(t *testing.T) {
	s := serve(t, files{"bulk.md": strings.Repeat("# Section\nfiller\n", 600)})
	for writer := range 4 {
		t.Run(fmt.Sprint(writer), func(t *testing.T) {
			t.Parallel()
			mine := &site{Client: s.Client, t: t, dir: s.dir}
			for i := range 15 {
				number := fmt.Sprint(1000*(writer+1) + i)
				mine.write(files{fmt.Sprint(writer, ".txt"): number})
				text, _ := mine.search(number)
				expect.Contains(t, text, "\n"+number)
			}
		})
	}
}
