//go:build unix

package filesource_test

import (
	"os"
	"syscall"
	"testing"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/filesource"
	"github.com/kedge-mcp/kedge/kedgetest"
)

func TestLinksStayInsideAndInSight(t *testing.T) {
	s := newFolder(t, files{"sub/a.md": "open", "../out/x.md": "secret", ".env": "secret", ".git/x.md": "secret", "prompts/ok.md": "Hi"})
	links := map[string]string{
		"out.md": "../out/x.md", "absolute.md": s.path("../out/x.md"), "outdir": "../out", "env.txt": ".env", "git": ".git",
		"git.md": "git/x.md", "chain.txt": "env.txt", "loop": "loop", "sub/up": "..", "dangling": "none", "prompts/p.md": "../.env",
	}
	for name, target := range links {
		s.check(os.Symlink(target, s.path(name)))
	}
	s.check(os.Symlink("sub/a.md", s.path("near.md")))
	s.check(os.Symlink(s.path("sub/a.md"), s.path("far.md")))
	s.open(kedgetest.Wire{}, 0)

	equal(t, s.names(), []string{"far.md", "near.md", "sub/a.md"})
	equal(t, len(all(s, s.Prompts)), 1)
	equal(t, s.read(base + "far.md")[0].Text, "open")
	links["outdir/x.md"], links["git/x.md"], links["sub/up/.env"] = "", "", ""
	for name := range links {
		_, err := s.ReadResource(t.Context(), base+name)
		expect.Error(t, err, "no resource")
	}
	text, _ := s.search("secret")
	expect.Contains(t, text, "Nothing matches")
	expect.Contains(t, s.logged(), `file=out.md reason="it is a link to something outside`)
}

// Each swap comes after the file was listed, and before any scan sees it.
func TestAFileThatTurnsIntoSomethingElse(t *testing.T) {
	for name, swap := range map[string]func(path string) error{
		"FIFO":            func(path string) error { return syscall.Mkfifo(path, 0o644) },
		"link to outside": func(path string) error { return os.Symlink("../outside.txt", path) },
		"link to dotfile": func(path string) error { return os.Symlink(".env", path) },
		"folder":          func(path string) error { return os.Mkdir(path, 0o755) },
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, files{"a.md": "open", ".env": "secret", "../outside.txt": "secret"})
			s.check(os.Remove(s.path("a.md")))
			s.check(swap(s.path("a.md")))
			_, err := s.ReadResource(t.Context(), base+"a.md")
			expect.Error(t, err, "no resource")
			equal(t, s.names(), nil)
		})
	}
}

func TestAFIFOIsNoFolder(t *testing.T) {
	s := newFolder(t, nil)
	s.check(syscall.Mkfifo(s.path("pipe"), 0o644))
	_, err := filesource.Open(t.Context(), s.path("pipe"), nil)
	expect.Error(t, err, "not a folder")
}

func TestAnEditThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	s := serve(t, files{"a.md": "apple"})
	before, err := os.Stat(s.path("a.md"))
	s.check(err)
	for _, word := range []string{"mango", "lemon", "peach"} {
		s.write(files{"a.md": word})
		s.check(os.Chtimes(s.path("a.md"), before.ModTime(), before.ModTime()))
		text, _ := s.search(word)
		expect.Contains(t, text, "\n"+word)
	}
}
