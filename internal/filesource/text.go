package filesource

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errNotText = errors.New("save it as UTF-8 text")

// decode returns a text file as UTF-8, without its byte-order mark.
func decode(data []byte) (string, error) {
	text, _, err := transform.Bytes(encoding.BOMOverride(transform.Nop), data)
	switch {
	case err != nil || !utf8.Valid(text):
		return "", fmt.Errorf("it is not UTF-8, nor UTF-16 with a byte-order mark; %w", errNotText)
	case bytes.IndexByte(text, 0) >= 0:
		return "", fmt.Errorf("it holds a NUL byte, as UTF-16 without a byte-order mark does; %w", errNotText)
	}
	return string(text), nil
}

// decodeLines is decode, with every line ending in \n.
func decodeLines(data []byte) (string, error) {
	text, err := decode(data)
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"), err
}

// frontMatter decodes the YAML between two lines of --- at the top of text, if
// there is any, and returns what follows. Keys may be in any case.
func frontMatter(text string, into any) (body string, err error) {
	end, open := 0, false
	for line := range strings.Lines(text) {
		switch mark := strings.TrimRightFunc(line, unicode.IsSpace); {
		case open && (mark == "---" || mark == "..."):
			var root yaml.Node
			if err := yaml.Unmarshal([]byte(text[:end]), &root); err != nil {
				return "", err
			}
			lowerKeys(&root)
			return text[end+len(line):], root.Decode(into)
		case mark == "---":
			open = true
		case !open && mark != "":
			return text, nil
		}
		if end += len(line); end > maxPrompt {
			break
		}
	}
	if open {
		return "", errors.New("it opens with --- and no second line of --- closes it")
	}
	return text, nil
}

func lowerKeys(n *yaml.Node) {
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 {
			child.Value = strings.ToLower(child.Value)
		}
		lowerKeys(child)
	}
}

// oneLine makes a label of text: valid, on one line, and of at most size bytes.
func oneLine(text string, size int) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(text, "?"), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	if text = strings.Join(words, " "); len(text) > size {
		return strings.TrimSpace(text[:cut(text, size-len("…"))]) + "…"
	}
	return text
}

// cut returns where to end a piece of text that has at most size bytes: after a
// space if one is near, and never within a character.
func cut(text string, size int) int {
	if len(text) <= size {
		return len(text)
	}
	if space := strings.LastIndexByte(text[:size], ' '); space > size/2 {
		return space + 1
	}
	return len(strings.ToValidUTF8(text[:size], ""))
}
