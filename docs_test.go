package kedge_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/expect"
)

// Every block of Go in the docs is an excerpt of a file that is compiled, and
// every link leads somewhere.
func TestDocs(t *testing.T) {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	var source strings.Builder
	expect.Equal(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if entry != nil && entry.Name() == "node_modules" {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, ".go") {
			source.WriteString(squeeze(string(expect.Must(os.ReadFile(path)))))
		}
		return err
	}), nil)

	blocks, links := regexp.MustCompile("(?s)```go\r?\n(.*?)```"), regexp.MustCompile(`\]\(([^):#\s]+)[#)]`)
	for _, page := range append(expect.Must(filepath.Glob("docs/*.md")), "README.md") {
		text := string(expect.Must(os.ReadFile(page)))
		for _, block := range blocks.FindAllStringSubmatch(text, -1) {
			if !strings.Contains(source.String(), squeeze(block[1])) {
				t.Errorf("%s: no Go file has this block:\n%s", page, block[1])
			}
		}
		for _, link := range links.FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
