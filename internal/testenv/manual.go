package testenv

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// ManualQuotesExamples checks that each Go block of a page under docs/ is part
// of the calling package's example_test.go, and so is compiled.
func ManualQuotesExamples(t testing.TB, page string) {
	t.Helper()
	manual, manualErr := os.ReadFile(filepath.Join(Root(t), "docs", page))
	examples, examplesErr := os.ReadFile("example_test.go")
	blocks := strings.Split(string(manual), "```go")[1:]
	if err := errors.Join(manualErr, examplesErr); err != nil || len(blocks) == 0 {
		t.Fatalf("found %d Go blocks in %s: %v", len(blocks), page, err)
	}
	squeeze := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	for _, block := range blocks {
		if code, _, _ := strings.Cut(block, "```"); !strings.Contains(squeeze(string(examples)), squeeze(code)) {
			t.Errorf("no example holds:%s", code)
		}
	}
}
