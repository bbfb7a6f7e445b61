package schema

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/phrase"
)

const (
	maxSchemaSize  = 1 << 20 // bytes
	maxSchemaDepth = 128     // of JSON nesting; a level of properties takes two
	maxSubschemas  = 5000
	maxAnchors     = 32  // dynamic ones
	maxNumberSize  = 400 // digits, or powers of ten; the validator expands numbers in full

	// documentURL is the base against which a relative $ref fails to resolve.
	documentURL = "schema:///document"
)

// Compile prepares a schema given as JSON, in the dialect that its $schema names
// or else 2020-12. It never loads a reference from outside the document, and it
// refuses a schema that would take unreasonable work to apply.
func Compile(raw json.RawMessage) (*Schema, error) {
	s, err := compile(raw)
	if err != nil {
		return nil, fmt.Errorf("JSON Schema: %w", err)
	}
	return s, nil
}

func compile(raw []byte) (*Schema, error) {
	if len(raw) > maxSchemaSize {
		return nil, fmt.Errorf("larger than %d bytes", maxSchemaSize)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, raw); err != nil {
		return nil, err
	}
	general, err := newValidator(compact.Bytes())
	if err != nil {
		return nil, err
	}
	plan, err := outline(general)
	if err != nil {
		return nil, err
	}
	return &Schema{json: compact.Bytes(), plan: plan, general: general, fields: declaredFields(plan, raw)}, nil
}

func newValidator(raw []byte) (*validator, error) {
	doc, err := decode(raw, maxSchemaDepth)
	if err != nil {
		return nil, err
	}
	var s survey
	if s.visit(doc, nil); s.subschemas > maxSubschemas || len(s.anchors) > maxAnchors {
		return nil, fmt.Errorf("more than %d subschemas or %d dynamic anchors", maxSubschemas, maxAnchors)
	}
	c, err := newCompiler(doc)
	if err != nil {
		return nil, err
	}
	v := new(validator)
	if v.root, err = c.Compile(documentURL); err != nil {
		return nil, err
	}
	for _, path := range s.anchors {
		// What does not compile is data that only looks like an anchor.
		if anchor, err := c.Compile(locationOf(path)); err == nil {
			v.anchors = append(v.anchors, anchor)
		}
	}
	return v, v.checkExpansion()
}

func newCompiler(doc any) (*jsonschema.Compiler, error) {
	c := jsonschema.NewCompiler()
	c.DefaultDraft(jsonschema.Draft2020)
	c.UseLoader(noLoader{})
	return c, c.AddResource(documentURL, doc)
}

// noLoader replaces the library's loader, which reads files.
type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("external references and unknown dialects are not supported")
}

// A survey is what must be known of a document before it is compiled.
type survey struct {
	subschemas int        // an upper bound: every object and boolean
	anchors    [][]string // the paths of what a dynamic reference may resolve to
}

func (s *survey) visit(v any, path []string) {
	switch v := v.(type) {
	case bool:
		s.subschemas++
	case []any:
		for i, item := range v {
			s.visit(item, append(path, strconv.Itoa(i)))
		}
	case map[string]any:
		s.subschemas++
		if v["$dynamicAnchor"] != nil || v["$recursiveAnchor"] != nil {
			s.anchors = append(s.anchors, slices.Clone(path))
		}
		for name, member := range v {
			s.visit(member, append(path, name))
		}
	}
}

// isBuiltIn reports whether s is part of a metaschema that the library carries.
func isBuiltIn(s *jsonschema.Schema) bool { return !strings.HasPrefix(s.Location, documentURL+"#") }

func locationOf(path []string) string {
	var pointer jsontext.Pointer
	for _, token := range path {
		pointer = pointer.AppendToken(token)
	}
	return documentURL + (&url.URL{Fragment: string(pointer)}).String()
}

// decode returns JSON as the general validator wants it, if it is within bounds.
func decode(data []byte, depth int) (v any, err error) {
	if err := jsonx.Unmarshal(data, &v); err != nil {
		return nil, err
	}
	return v, checkBounds(v, depth)
}

var errTooDeep = errors.New("nested too deeply")

func checkBounds(v any, depth int) (err error) {
	if depth < 0 {
		return errTooDeep
	}
	switch v := v.(type) {
	case json.Number:
		return checkNumber([]byte(v))
	case []any:
		for i := 0; i < len(v) && err == nil; i++ {
			err = checkBounds(v[i], depth-1)
		}
	case map[string]any:
		for _, member := range v {
			if err = checkBounds(member, depth-1); err != nil {
				break
			}
		}
	}
	return err
}

func checkNumber(raw []byte) error {
	var exp int64
	if i := bytes.IndexAny(raw, "eE"); i >= 0 {
		exp = parseExponent(raw[i:])
	}
	if len(raw) > maxNumberSize || max(exp, -exp) > maxNumberSize {
		return fmt.Errorf("the number %s has more than %d digits", phrase.Clip(raw, maxEcho), maxNumberSize)
	}
	return nil
}

// marshal encodes a value that came from decode, which cannot fail.
func marshal(v any) []byte {
	raw, _ := jsonx.Marshal(v)
	return raw
}
