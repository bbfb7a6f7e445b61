// Package config reads what `kedge serve --config` is given: a kedge.yaml, or
// the JSON file in which a host such as Claude, Cursor or VS Code lists its
// servers.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Version is the format of kedge.yaml that this package reads.
const Version = 1

// A File is a configuration with its variables filled in and its paths made
// absolute. It holds secrets.
type File struct {
	// Path is absolute.
	Path string
	// Name and Instructions, if set, are what clients are told of the server.
	Name, Instructions string
	// Settings stand in for flags of the serve command.
	Settings []Setting
	// Sources are in the file's order, less those that are disabled.
	Sources []Source
}

// A Setting is the value of a flag, or the values of a repeatable one.
type Setting struct {
	Flag   string
	Values []string
	Line   int
}

// Setting returns the value that the file gives a flag, or "".
func (f *File) Setting(flag string) string {
	for _, s := range f.Settings {
		if s.Flag == flag && len(s.Values) > 0 {
			return s.Values[0]
		}
	}
	return ""
}

// Load reads the file at path. No error quotes a value, which may be a secret.
func Load(path string) (*File, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	f := &File{Path: abs}
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		err = errors.New("it is empty")
	case isHostFile(path, text):
		err = f.readHost(text)
	default:
		err = f.readYAML(text)
	}
	if err == nil && len(f.Sources) == 0 {
		err = errors.New("it has no source that is enabled")
	}
	if at, ok := errors.AsType[*lineError](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", path, at.line, at.error)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// ReadText returns a text file as UTF-8, going by its byte-order mark if it has one.
func ReadText(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

func isHostFile(path string, text []byte) bool {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".json", ".jsonc":
		return true
	case ".yaml", ".yml":
		return false
	}
	return bytes.IndexAny(bytes.TrimSpace(text), "{/") == 0
}

// Resolve returns path as the file means it: relative to the file's folder, or
// to the user's home if it starts with ~.
func (f *File) Resolve(path string) string { return resolve(filepath.Dir(f.Path), path) }

func resolve(dir, path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, path[1:])
		}
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

var notInNames = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// defaultPrefix keeps apart the names of several sources. Disabled ones count,
// so that switching one off renames nothing.
func defaultPrefix(name string, sources int) string {
	if sources == 1 {
		return ""
	}
	return strings.Trim(notInNames.ReplaceAllString(name, "_"), "_") + "_"
}

// A lineError is a mistake at a known place.
type lineError struct {
	line int
	error
}

func errorAt(line int, format string, args ...any) error {
	return &lineError{line, fmt.Errorf(format, args...)}
}
