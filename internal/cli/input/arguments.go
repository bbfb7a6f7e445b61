package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// Arguments are those of a command line, before a schema has typed them.
type Arguments struct {
	// json holds what was given as JSON, and needs no schema.
	json  mcp.Object
	names []string
	texts map[string][]string
}

// ParseArguments reads words of the forms name=text, name:=JSON, {JSON}, @file
// and -, which is stdin. Name=text overrides what JSON gives for that name.
func ParseArguments(words []string, stdin io.Reader) (*Arguments, error) {
	a := &Arguments{texts: map[string][]string{}}
	for _, word := range words {
		if err := a.add(word, stdin); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func (a *Arguments) add(word string, stdin io.Reader) error {
	name, text, isPair := strings.Cut(word, "=")
	switch {
	case word == "-" || word == "@-":
		return a.read("standard input", stdin)
	case strings.HasPrefix(word, "@"):
		file, err := os.Open(word[1:])
		if err != nil {
			return err
		}
		defer file.Close()
		return a.read(word[1:], file)
	case strings.HasPrefix(strings.TrimSpace(word), "{"):
		return a.read("the arguments", strings.NewReader(word))
	case !isPair || name == "":
		return fmt.Errorf("%.80q is not an argument; write name=value, a JSON object, @file, or - for standard input", word)
	case !utf8.ValidString(word):
		return fmt.Errorf("the value of %s is not UTF-8 text", name)
	case strings.HasSuffix(name, ":"):
		value, err := parseJSON([]byte(text))
		if err != nil {
			return fmt.Errorf("%s= takes JSON, not %.80q; for text, leave out the colon", name, text)
		}
		a.json = a.json.With(strings.TrimSuffix(name, ":"), value)
	default:
		if a.texts[name] == nil {
			a.names = append(a.names, name)
		}
		a.texts[name] = append(a.texts[name], text)
	}
	return nil
}

// read adds the members of the JSON object in r.
func (a *Arguments) read(source string, r io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), jsonrpc.MaxSize+1))
	switch {
	case err != nil:
		return err
	case len(data) > jsonrpc.MaxSize:
		return fmt.Errorf("%s is over the limit of %d MiB for a message", source, jsonrpc.MaxSize>>20)
	case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
		return fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", source)
	case !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")):
		return fmt.Errorf(`%s must hold one JSON object, such as {"name": "value"}`, source)
	}
	object, err := mcp.ParseObject(data)
	if err != nil {
		offset, cause := jsonx.Locate(err)
		if offset >= 0 {
			source += fmt.Sprintf(", line %d", 1+bytes.Count(data[:offset], []byte("\n")))
		}
		return fmt.Errorf("%s: not valid JSON: %w", source, cause)
	}
	given := make(map[string]bool, len(object))
	for _, member := range object {
		given[member.Name] = true
	}
	a.json = append(slices.DeleteFunc(a.json, func(m mcp.Member) bool { return given[m.Name] }), object...)
	return nil
}

// NeedSchema reports whether [Arguments.Typed] depends on its schema.
func (a *Arguments) NeedSchema() bool { return len(a.names) > 0 }

// Typed returns the arguments as a tool with that input schema takes them.
func (a *Arguments) Typed(schema json.RawMessage) (mcp.Object, error) {
	whole := Schema(schema)
	fields, object := whole.Properties(), a.json
	for _, name := range a.names {
		field := whole.inner(name, "additionalProperties")
		if i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == name }); i >= 0 {
			field = fields[i]
		}
		value, err := field.parseAll(a.texts[name])
		if err != nil {
			return nil, err
		}
		object = object.With(name, value)
	}
	return object, nil
}

// parseAll returns the value of a field whose name came with these texts.
func (f Field) parseAll(texts []string) (json.RawMessage, error) {
	if len(texts) == 1 {
		if value, err := f.parse(texts[0]); err == nil || !f.isList() {
			return value, err
		}
	}
	if !f.allows("array") {
		return nil, fmt.Errorf("%s is given %d times, but is not a list", f.Name, len(texts))
	}
	item, values, errs := f.items(), make([]json.RawMessage, len(texts)), make([]error, len(texts))
	for i, text := range texts {
		values[i], errs[i] = item.parse(text)
	}
	return jsonx.Array(values), errors.Join(errs...)
}

// Texts returns the arguments as a prompt takes them, which is all as text.
func (a *Arguments) Texts() (mcp.Object, error) {
	object, err := a.Typed(nil)
	var texts mcp.Object
	for _, member := range object {
		if string(member.Value) != "null" {
			texts = append(texts, mcp.Member{Name: member.Name, Value: jsonx.Quote(jsonx.Spell(member.Value))})
		}
	}
	return texts, err
}
