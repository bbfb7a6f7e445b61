package client_test

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualQuotesTheExamples(t *testing.T) {
	squeeze := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	examples := squeeze(string(must(os.ReadFile("example_test.go"))))
	blocks := strings.Split(string(must(os.ReadFile("../docs/client.md"))), "```go")[1:]
	equal(t, len(blocks) > 0, true)
	for _, block := range blocks {
		if code, _, _ := strings.Cut(block, "```"); !strings.Contains(examples, squeeze(code)) {
			t.Errorf("no example holds:%s", code)
		}
	}
}
