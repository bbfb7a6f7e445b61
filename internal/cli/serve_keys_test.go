package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/expect"
)

func TestTheLongestKeyAndKeyFile(t *testing.T) {
	read := func(keyLength, fileSize int) error {
		file, text := filepath.Join(t.TempDir(), "keys"), "ada "+strings.Repeat("k", keyLength)+"\n"
		expect.Must(0, os.WriteFile(file, []byte(text+strings.Repeat("#", fileSize-len(text))), 0o600))
		_, err := readKeyFile(file)
		return err
	}
	expect.Equal(t, read(256, 1<<20), nil)
	expect.Error(t, read(257, 1000), "line 1", "at most 256")
	expect.Error(t, read(256, 1<<20+1), "over the limit of 1 MiB")
}
