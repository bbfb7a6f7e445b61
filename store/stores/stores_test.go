package stores_test

import (
	"os"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/store"
	"github.com/kedge-mcp/kedge/store/stores"
)

func TestOpenCreatesOnlyFilesThatWereMeant(t *testing.T) {
	t.Chdir(t.TempDir())
	if open(t, " None\r\n") != store.None || open(t, "MEMORY").Close() != nil {
		t.Error("a mode's name depends on its case")
	}
	for _, spec := range []string{
		"", "redis", ":memory:", "localhost:6379", "file:sessions.db", "sqlite://sessions.db", "postgres://u:hunter2@localhost/db",
		":hunter2@localhost:6379", "localhost,password=hunter2,ssl=True", "redis:/:hunter2@localhost", "REDISS://:hunter2/@localhost",
	} {
		if _, err := stores.Open(t.Context(), spec); err == nil || !strings.Contains(err.Error(), "redis") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Open(%q): %v", spec, err)
		}
	}
	if err := open(t, "sessions").Close(); err != nil {
		t.Fatal(err)
	}
	if files, _ := os.ReadDir("."); len(files) != 1 || files[0].Name() != "sessions" {
		t.Errorf("the folder holds %v", files)
	}
}
