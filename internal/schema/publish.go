package schema

import (
	stdjson "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/jsonx"
)

// maxUnrolled is how many times a recursive type is written out inside itself.
const maxUnrolled = 3

// keywords is one published schema.
type keywords struct {
	Type                 string               `json:"type,omitempty"`
	AnyOf                []*keywords          `json:"anyOf,omitempty"`
	Title                string               `json:"title,omitempty"`
	Description          string               `json:"description,omitempty"`
	Enum                 []stdjson.RawMessage `json:"enum,omitempty"`
	Default              stdjson.RawMessage   `json:"default,omitempty"`
	Minimum              stdjson.Number       `json:"minimum,omitempty"`
	Maximum              stdjson.Number       `json:"maximum,omitempty"`
	MinLength            int                  `json:"minLength,omitempty"`
	MaxLength            *int                 `json:"maxLength,omitempty"`
	Pattern              string               `json:"pattern,omitempty"`
	Format               string               `json:"format,omitempty"`
	ContentEncoding      string               `json:"contentEncoding,omitempty"`
	Items                *keywords            `json:"items,omitempty"`
	MinItems             int                  `json:"minItems,omitempty"`
	MaxItems             *int                 `json:"maxItems,omitempty"`
	Properties           orderedProperties    `json:"properties,omitzero"`
	Required             []string             `json:"required,omitempty"`
	AdditionalProperties any                  `json:"additionalProperties,omitempty"` // false or a schema
	Header               string               `json:"x-mcp-header,omitempty"`

	name string // as a property
}

// orderedProperties keeps the order of the Go fields, which hosts show to people.
type orderedProperties []*keywords

func (ps orderedProperties) MarshalJSONTo(enc *jsontext.Encoder) error {
	if err := enc.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for _, p := range ps {
		if err := enc.WriteToken(jsontext.String(p.name)); err != nil {
			return err
		}
		if err := json.MarshalEncode(enc, p); err != nil {
			return err
		}
	}
	return enc.WriteToken(jsontext.EndObject)
}

// A publisher writes a plan out as a tree, since some hosts drop a tool that has a $ref.
type publisher struct {
	use      purpose
	unrolled int
	open     map[body]int // how often each composite type encloses the current node
	written  int
}

// A body identifies a composite type, whichever field's node refers to it.
type body struct {
	object *object
	items  *node
}

// publish returns the JSON Schema of a plan. Types that refer to each other
// multiply as they unroll, so they are cut sooner if they must be.
func publish(plan *node, use purpose) ([]byte, error) {
	for unrolled := maxUnrolled; unrolled > 0; unrolled-- {
		p := publisher{use: use, unrolled: unrolled, open: map[body]int{}}
		if root := p.node(plan); p.written <= maxSubschemas {
			return jsonx.Marshal(root)
		}
	}
	return nil, fmt.Errorf("more than %d subschemas", maxSubschemas)
}

func (p *publisher) node(n *node) *keywords {
	if p.written++; n.types == typeAny || p.written > maxSubschemas {
		return &keywords{}
	}
	k := scalarKeywords(n)
	if n.object != nil || n.items != nil {
		p.composite(k, n)
	}
	if p.use == form {
		k.restrictToForm()
	}
	if n.types.has(typeNull) {
		p.written += 2
		return &keywords{AnyOf: []*keywords{k, {Type: "null"}}}
	}
	return k
}

func scalarKeywords(n *node) *keywords {
	k := &keywords{MinLength: n.length.min, MaxLength: n.length.cap(), MinItems: n.count.min, MaxItems: n.count.cap()}
	for _, t := range typeNames {
		if t.set == n.types&^typeNull {
			k.Type = t.keyword
		}
	}
	for _, value := range n.enum {
		k.Enum = append(k.Enum, n.literal(value))
	}
	if n.min.isStated() {
		k.Minimum = stdjson.Number(n.min.text)
	}
	if n.max.isStated() {
		k.Maximum = stdjson.Number(n.max.text)
	}
	if n.pattern != nil {
		k.Pattern = n.pattern.String()
	}
	if n.format == base64Format {
		k.ContentEncoding = n.format.name
	} else if n.format != nil {
		k.Format = n.format.name
	}
	return k
}

func (s span) cap() *int {
	if !s.capped {
		return nil
	}
	return &s.max
}

func (p *publisher) composite(k *keywords, n *node) {
	id := body{n.object, n.items}
	p.open[id]++
	defer func() { p.open[id]-- }()
	cut := p.open[id] > p.unrolled
	if cut {
		k.Description = "Has the same shape as the enclosing value of its kind."
	}
	switch {
	case n.items != nil && cut:
		k.Items = &keywords{}
	case n.items != nil:
		k.Items = p.node(n.items)
	case cut:
		k.Properties = orderedProperties{}
	default:
		p.object(k, n.object)
	}
}

func (p *publisher) object(k *keywords, o *object) {
	k.Properties = orderedProperties{}
	for _, prop := range o.properties {
		v := p.node(prop.value)
		v.name, v.Title, v.Default, v.Header = prop.name, prop.title, prop.fallback, prop.header
		v.Description = Sentences(prop.doc, v.Description, prop.value.element().note, p.choices(prop.value))
		if p.use == form {
			v.Header = ""
		}
		k.Properties = append(k.Properties, v)
		if prop.required {
			k.Required = append(k.Required, prop.name)
		}
	}
	switch {
	case o.rest == nil:
		k.AdditionalProperties = false
	case o.rest != anything:
		k.AdditionalProperties = p.node(o.rest)
	}
}

// choices names the values of an enum, for readers who will not see the keyword:
// Copilot Studio ignores it, and a form has it only for strings.
func (p *publisher) choices(n *node) string {
	e := n.element()
	switch {
	case e.enum == nil, p.use == output, p.use == form && e.types == typeString:
		return ""
	case e != n:
		return "Each is one of: " + strings.Join(e.enum, ", ") + "."
	}
	return "One of: " + strings.Join(e.enum, ", ") + "."
}

// Sentences joins the parts that are not empty, with a full stop between them.
func Sentences(parts ...string) (text string) {
	for _, part := range parts {
		switch {
		case text == "" || part == "":
			text += part
		case strings.ContainsAny(text[len(text)-1:], ".!?"):
			text += " " + part
		default:
			text += ". " + part
		}
	}
	return text
}

// fitsForm reports whether an elicitation form has a control for n.
func (n *node) fitsForm() bool {
	if n.items != nil {
		return n.items.types == typeString && n.items.enum != nil
	}
	return n.types&(typeObject|typeArray) == 0
}

// restrictToForm drops the keywords that a requestedSchema may not have.
func (k *keywords) restrictToForm() {
	k.Pattern, k.ContentEncoding, k.AdditionalProperties = "", "", nil
	if k.Type != "string" {
		k.Enum = nil
	}
	if k.Enum != nil {
		k.MinLength, k.MaxLength = 0, nil
	}
	if k.Enum != nil || !slices.Contains([]string{"email", "uri", "date", "date-time"}, k.Format) {
		k.Format = ""
	}
}
