package connector

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kedge-mcp/kedge/internal/config"
	"github.com/kedge-mcp/kedge/internal/jsonx"
)

// Paths returns the places of the definition and the properties in dir.
func Paths(dir string) [2]string {
	return [2]string{filepath.Join(dir, "apiDefinition.swagger.json"), filepath.Join(dir, "apiProperties.json")}
}

// Write saves c's files in dir. Unless replace is set, it writes neither if one
// is there and says something else. One that says the same is left as it is.
func (c *Connector) Write(dir string, replace bool) error {
	paths, pending := Paths(dir), map[string][]byte{}
	for i, contents := range []any{c.definition(), c.properties()} {
		data, err := jsonx.Marshal(contents)
		if err != nil {
			return err
		}
		switch old, err := config.ReadText(paths[i]); {
		case err == nil && jsonx.Valid(old) && bytes.Equal(jsonx.Canonical(old), jsonx.Canonical(data)):
			continue
		case err == nil && !replace:
			return fmt.Errorf("%s is there already and says something else, so nothing was written; "+
				"give another --out and compare the two, or --force to replace it", paths[i])
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return err
		}
		pending[paths[i]] = append(jsonx.Indent(data), '\n')
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for path, data := range pending {
		if err := os.WriteFile(path, data, 0o644); err != nil {
			return err
		}
	}
	return nil
}
