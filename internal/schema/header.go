package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/phrase"
)

const (
	headerKeyword = "x-mcp-header"
	maxHeaders    = 100
)

// A HeaderParam is an argument that Streamable HTTP mirrors in a header.
type HeaderParam struct {
	Header string   // the part after Mcp-Param-
	Path   []string // the property names that lead to the argument
}

// HeaderParams returns the x-mcp-header annotations of a tool's input schema,
// ordered by path. An error means that they make the tool invalid.
func HeaderParams(inputSchema json.RawMessage) ([]HeaderParam, error) {
	// An escape could spell the keyword too.
	if !bytes.Contains(inputSchema, []byte(headerKeyword)) && !bytes.Contains(inputSchema, []byte(`\u00`)) {
		return nil, nil
	}
	var doc any
	if err := jsonx.Unmarshal(inputSchema, &doc); err != nil {
		return nil, err
	}
	var found headerParams
	if err := found.collect(doc, nil, true); err != nil {
		return nil, err
	}
	return found, nil
}

// The keywords that hold subschemas: directly or in an array, and by name.
var (
	applicators = []string{
		"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "items", "prefixItems", "additionalItems", "contains",
		"unevaluatedItems", "additionalProperties", "unevaluatedProperties", "propertyNames", "contentSchema",
	}
	namedApplicators = []string{"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}
)

type headerParams []HeaderParam

// collect searches a schema, or an array of them. It is reachable if nothing but
// properties lies between it and the root.
func (found *headerParams) collect(v any, path []string, reachable bool) error {
	list, _ := v.([]any)
	schema, _ := v.(map[string]any)
	if _, ok := schema[headerKeyword]; ok {
		if err := found.add(schema, path, reachable); err != nil {
			return fmt.Errorf("%s at %q: %w", headerKeyword, place(path), err)
		}
	}
	for _, keyword := range applicators {
		if sub, ok := schema[keyword]; ok {
			list = append(list, sub)
		}
	}
	for _, sub := range list {
		if err := found.collect(sub, path, false); err != nil {
			return err
		}
	}
	for _, keyword := range namedApplicators {
		subs, _ := schema[keyword].(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(subs)) {
			if err := found.collect(subs[name], append(path, name), reachable && keyword == "properties"); err != nil {
				return err
			}
		}
	}
	return nil
}

func (found *headerParams) add(schema map[string]any, path []string, reachable bool) error {
	name, _ := schema[headerKeyword].(string)
	switch {
	case !reachable || len(path) == 0:
		return errors.New("only a property that is reached through properties alone can be a header")
	case slices.ContainsFunc(*found, func(p HeaderParam) bool { return strings.EqualFold(p.Header, name) }):
		return fmt.Errorf("header %q is used twice", phrase.Clip(name, maxEcho))
	case len(*found) == maxHeaders:
		return fmt.Errorf("more than %d headers", maxHeaders)
	}
	*found = append(*found, HeaderParam{name, slices.Clone(path)})
	return checkHeader(name, declaredTypes(schema))
}

// declaredTypes reads a type keyword, or a schema that has one itself or in each branch.
func declaredTypes(v any) typeSet {
	switch v := v.(type) {
	case string:
		return typeNamed(v)
	case []any:
		return unionOf(v, declaredTypes)
	case map[string]any:
		return declaredTypes(v["type"]) & declaredTypes(v["anyOf"]) & declaredTypes(v["oneOf"])
	}
	return typeAny
}

var headerToken = regexp.MustCompile("^[0-9A-Za-z!#$%&'*+.^_`|~-]+$")

func checkHeader(name string, types typeSet) error {
	if !headerToken.MatchString(name) {
		return errors.New("the name must be an HTTP token")
	}
	if types &^= typeNull; types == 0 || !(typeString | typeInteger | typeBoolean).has(types) {
		return errors.New("only a string, an integer or a boolean can be a header")
	}
	return nil
}

// Value returns the text of the header, before any base64 wrapping. It returns
// false if the argument is absent, null, an object or an array.
func (p HeaderParam) Value(args []byte) (string, bool) {
	return headerText(p.find(args))
}

// Matches reports whether text, with any base64 wrapping removed, agrees with
// the argument. Numbers are compared by value, so 42.0 agrees with 42.
func (p HeaderParam) Matches(args []byte, text string) bool {
	raw := p.find(args)
	if isNumber(raw) && isNumber([]byte(text)) {
		return parseDecimal(raw).compare(parseDecimal([]byte(text))) == 0
	}
	value, ok := headerText(raw)
	return ok && value == text
}

func (p HeaderParam) find(raw []byte) []byte {
	for _, name := range p.Path {
		if !bytes.HasPrefix(bytes.TrimSpace(raw), []byte("{")) {
			return nil
		}
		raw = child(raw, name)
	}
	return raw
}

func headerText(raw []byte) (string, bool) {
	if len(raw) == 0 {
		return "", false
	}
	switch typeOf(raw) {
	case typeString:
		return string(unquote(raw)), true
	case typeInteger, typeFraction:
		return string(appendPlain(nil, raw)), true
	case typeBoolean:
		return string(raw), true
	}
	return "", false
}
