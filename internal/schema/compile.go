package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/kedge-mcp/kedge/internal/jsonx"
)

const (
	maxSchemaSize  = 1 << 20 // bytes
	maxSchemaDepth = 128     // of JSON nesting; a level of properties takes two
	maxSubschemas  = 5000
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
	plan := newOutliner(general).node(general.root, true)
	return &Schema{json: compact.Bytes(), plan: plan, general: general, fields: declaredFields(plan, raw)}, nil
}

func newValidator(raw []byte) (*validator, error) {
	doc, err := decode(raw, maxSchemaDepth)
	if err != nil {
		return nil, err
	}
	var s survey
	if s.visit(doc, ""); s.subschemas > maxSubschemas {
		return nil, fmt.Errorf("more than %d subschemas", maxSubschemas)
	}
	c, err := newCompiler(doc)
	if err != nil {
		return nil, err
	}
	v := new(validator)
	if v.root, err = c.Compile(documentURL); err != nil {
		return nil, err
	}
	for _, pointer := range s.anchors {
		// What does not compile is data that only looks like an anchor.
		if anchor, err := c.Compile(documentURL + "#" + (&url.URL{Fragment: string(pointer)}).EscapedFragment()); err == nil {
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
	subschemas int                // an upper bound: every object and boolean
	anchors    []jsontext.Pointer // of what a dynamic reference may resolve to
}

func (s *survey) visit(v any, at jsontext.Pointer) {
	switch v := v.(type) {
	case bool:
		s.subschemas++
	case []any:
		for i, item := range v {
			s.visit(item, at.AppendToken(strconv.Itoa(i)))
		}
	case map[string]any:
		s.subschemas++
		if v["$dynamicAnchor"] != nil || v["$recursiveAnchor"] != nil {
			s.anchors = append(s.anchors, at)
		}
		for name, member := range v {
			s.visit(member, at.AppendToken(name))
		}
	}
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
		return fmt.Errorf("the number %s has more than %d digits", clip(raw, maxEcho), maxNumberSize)
	}
	return nil
}

// declaredFields returns the fields of an outline in the order of its document.
func declaredFields(plan *node, raw []byte) []Field {
	fields := plan.fields()
	rank := map[string]int{}
	for _, s := range conjuncts(plan.source, typeObject) {
		if len(s.Properties) == 0 {
			continue
		}
		for name := range members(child(locate(raw, s), "properties")) {
			if rank[name] == 0 {
				rank[name] = len(rank) - maxSchemaSize // negative, so undeclared names come last
			}
		}
	}
	for i := range fields {
		if s := plan.object.properties[i].value.source; s != nil {
			fields[i].Enum = enumOf(s, true)
		}
	}
	slices.SortStableFunc(fields, func(a, b Field) int { return rank[a.Name] - rank[b.Name] })
	return fields
}

// locate returns the text of s within its document, or nil.
func locate(raw []byte, s *jsonschema.Schema) []byte {
	u, err := url.Parse(s.Location)
	if err != nil || u.Scheme != "schema" {
		return nil
	}
	for token := range jsontext.Pointer(u.Fragment).Tokens() {
		raw = child(raw, token)
	}
	return raw
}

// enumOf returns the values that s lists, for itself or else for its items.
func enumOf(s *jsonschema.Schema, orItems bool) (texts []string) {
	for _, v := range listed(s) {
		if text, ok := v.(string); ok {
			texts = append(texts, text)
		} else if v != nil {
			texts = append(texts, string(marshal(v)))
		}
	}
	if items := itemsOf(s); texts == nil && orItems && items != nil {
		return enumOf(items, false)
	}
	for _, sub := range slices.Concat(present(s.Ref), s.AllOf, s.AnyOf, s.OneOf) {
		if listed(s) == nil {
			texts = append(texts, enumOf(sub, orItems)...)
		}
	}
	return texts
}

// marshal encodes a value that came from decode, which cannot fail.
func marshal(v any) []byte {
	raw, _ := jsonx.Marshal(v)
	return raw
}
