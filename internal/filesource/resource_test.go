package filesource_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/filesource"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestFilesAreResources(t *testing.T) {
	s := serve(t, files{
		"a.md":        "---\nTitle: Leave\ndescription: Days off\n---\n# Other\n",
		"b.MD":        "\n# Learning C#\nText",
		"c.md":        "Travel\n======\n\nText",
		"d.md":        "```sh\n# a comment\n```\n",
		"e.html":      "<title>Fish &amp; chips</title>",
		"f.pdf":       "%PDF",
		"sub/LICENCE": "",
		"sub/x.bin":   "\x00\x01",
	})
	var got []string
	for _, r := range all(s, s.Resources) {
		got = append(got, fmt.Sprint(strings.TrimPrefix(r.URI, base), "|", r.Title, "|", r.Description, "|", r.MIMEType))
	}
	equal(t, got, []string{
		"a.md|Leave|Days off|text/markdown", "b.MD|Learning C#||text/markdown", "c.md|Travel||text/markdown", "d.md|d||text/markdown",
		"e.html|Fish & chips||text/html", "f.pdf|f||application/pdf", "sub/LICENCE|LICENCE||text/plain", "sub/x.bin|x||application/octet-stream",
	})
	equal(t, s.read(base+"b.MD"), []mcp.ResourceContents{{URI: base + "b.MD", MIMEType: "text/markdown", Text: "\n# Learning C#\nText"}})
	equal(t, s.read(base+"f.pdf"), []mcp.ResourceContents{{URI: base + "f.pdf", MIMEType: "application/pdf", Blob: []byte("%PDF")}})
	equal(t, s.read(base+"sub/LICENCE"), []mcp.ResourceContents{{URI: base + "sub/LICENCE", MIMEType: "text/plain"}})
}

func TestOddNamesRoundTrip(t *testing.T) {
	s := newFolder(t, nil)
	want := map[string]bool{}
	for _, name := range []string{
		"a b.txt", "100%.txt", "%2e%2e", "a%2Fb", "why?part=1", "#1.txt", "a+b&c=d;e,f", "é.txt", "報告.txt", "🙂", "{x}[y]",
		`back\slash`, "a:b@c", "line\nbreak", "\x1b[31m", " ", "-", "a..b", "latin\xe9.txt", `"q"`,
	} {
		if text := fmt.Sprintf("%q", name); os.WriteFile(s.path(name), []byte(text), 0o644) == nil { // systems refuse some
			want[text] = true
		}
	}
	s.open(kedgetest.Wire{}, 0)
	got := map[string]bool{}
	for _, r := range all(s, s.Resources) {
		text := s.read(r.URI)[0].Text
		got[text] = s.read(r.URI + "?part=1")[0].Text == text
	}
	equal(t, got, want)
	equal(t, s.read(base + "%c3%a9.txt")[0].Text, `"é.txt"`)
}

func TestNothingElseCanBeRead(t *testing.T) {
	s := serve(t, files{
		"a.md": "open", "../outside.txt": "secret", ".env": "secret", ".git/config": "secret", "sub/.key/x": "secret",
		"a.md~": "secret", "~$a.docx": "secret", "a.TMP": "secret", "prompts/p.md": "secret",
	})
	equal(t, s.names(), []string{"a.md"})
	for _, path := range []string{
		"../outside.txt", "%2e%2e/outside.txt", "..%2Foutside.txt", s.path("../outside.txt"), ".env", "%2Eenv", ".env?part=1",
		".bytes/%252Eenv", ".git/config", "sub/.key/x", "sub/../.env", "sub", "", "a.md~", "prompts/p.md", "a.md%00",
	} {
		_, err := s.ReadResource(t.Context(), base+path)
		expect.Error(t, err, "no resource")
	}
	text, _ := s.search("secret")
	expect.Contains(t, text, "Nothing matches")
}

func TestLongTextIsReadInParts(t *testing.T) {
	text := strings.Repeat("Ein Satz über Häfen.\n", 20_000) + "zeppelin " + strings.Repeat("語", 30_000) + strings.Repeat("\x01", 130_000)
	s := serve(t, files{"long.txt": text})
	contents := s.read(base + "long.txt")
	expect.Contains(t, contents[1].Text, "does not fit", "part 1 of 11")
	got := contents[0].Text
	for len(contents) > 1 {
		_, next, _ := strings.Cut(contents[1].Text, "The next is ")
		contents = s.read(next)
		got += contents[0].Text
	}
	equal(t, got, text)
	_, links := s.search("zeppelin")
	expect.Contains(t, s.read(links[0])[0].Text, "zeppelin")
	_, err := s.ReadResource(t.Context(), base+"long.txt?part=12")
	expect.Error(t, err, "only 11 parts")
	_, err = s.ReadResource(t.Context(), base+"long.txt?part=0")
	expect.Error(t, err, "part=1")
}

func TestLargeFiles(t *testing.T) {
	large := files{"scan.pdf": strings.Repeat("x", 400_000), "huge.log": ""}
	s := serve(t, large)
	s.check(os.Truncate(s.path("huge.log"), 17<<20))
	for name := range large {
		_, err := s.ReadResource(t.Context(), base+name)
		expect.Error(t, err, "450000 bytes", "max-reply-bytes")
	}
	text, _ := s.search("anything")
	expect.Contains(t, text, "huge.log (it is too large")
	equal(t, len(newFolder(t, large).open(kedgetest.Wire{}, 600_000).read(base + "scan.pdf")[0].Blob), 400_000)
}

func TestTheLargestListsAndHitsFitInAReply(t *testing.T) {
	s := newFolder(t, nil)
	long := strings.Repeat(`"`, 190)
	for i := range 110 {
		front := "---\ntitle: '" + long + long + "'\ndescription: '" + long + long + "'\n---\n"
		s.write(files{fmt.Sprintf("%s/%s/%s%d.md", long, long, long, i): front + "word " + strings.Repeat("\x01", 1400)})
	}
	s.write(files{strings.Repeat(long+"/", 4) + "deep.md": "text"})
	s.open(kedgetest.Wire{}, 0)
	equal(t, len(s.names()), 110)
	expect.Contains(t, s.logged(), "longer than 600 bytes")
	result, err := s.CallTool(t.Context(), "search_documents", map[string]any{"query": "word", "limit": 20})
	s.check(err)
	equal(t, len(result.Content), 40)
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	s := newFolder(t, files{"a.md": ""})
	_, err := filesource.Open(t.Context(), s.path("nowhere"), nil)
	expect.Error(t, err, "nowhere", "no such folder")
	_, err = filesource.Open(t.Context(), s.path("a.md"), nil)
	expect.Error(t, err, "a.md", "not a folder")
	_, err = filesource.Open(t.Context(), s.dir, &filesource.Options{MaxBytes: 1000})
	expect.Error(t, err, "at least 450000")
}
