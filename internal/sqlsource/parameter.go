package sqlsource

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/schema"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
	"github.com/kedge-mcp/kedge/mcp"
)

// A Parameter is a value that the model gives a [Query], or that the caller's token does.
type Parameter struct {
	// Claim names the claim that gives the value. The model never sees such a parameter.
	Claim string `yaml:"claim"`

	// Type is one of parameterTypes. The default is string.
	Type        string `yaml:"type"`
	Description string `yaml:"description"`
	// Optional lets it be left out, and so be NULL. With a Default it is optional anyway.
	Optional bool     `yaml:"optional"`
	Default  *string  `yaml:"default"`
	Enum     []string `yaml:"enum"`
	Min      *string  `yaml:"min"`
	Max      *string  `yaml:"max"`
}

var (
	parameterTypes = []string{"string", "integer", "number", "boolean", "date"}
	parameterName  = regexp.MustCompile(`^[A-Za-z]\w*$`)
	// A claim that is an emptyCollection is contained in every row's.
	emptyCollection = regexp.MustCompile(`^[\[{]\s*[\]}]$`)
)

// A property is a parameter's JSON Schema.
type property struct {
	Type        string            `json:"type"`
	Format      string            `json:"format,omitempty"`
	Description string            `json:"description,omitempty"`
	Enum        []json.RawMessage `json:"enum,omitempty"`
	Default     json.RawMessage   `json:"default,omitzero"`
	Minimum     json.RawMessage   `json:"minimum,omitzero"`
	Maximum     json.RawMessage   `json:"maximum,omitzero"`
}

func inputSchema(parameters map[string]Parameter) (json.RawMessage, error) {
	object := struct {
		Type       string                     `json:"type"`
		Properties map[string]json.RawMessage `json:"properties"`
		Required   []string                   `json:"required,omitempty"`
		Additional bool                       `json:"additionalProperties"`
	}{Type: "object", Properties: map[string]json.RawMessage{}}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		var err error
		switch p := parameters[name]; {
		case !parameterName.MatchString(name):
			err = errors.New("a name starts with a letter, and has only letters, digits and underscores")
		case p.Claim == "":
			if object.Properties[name], err = p.schema(); !p.Optional && p.Default == nil {
				object.Required = append(object.Required, name)
			}
		case !reflect.DeepEqual(p, Parameter{Claim: p.Claim, Description: p.Description}):
			err = errors.New("a claim is always required and is bound as it is, so it takes no type, default or bounds")
		}
		if err != nil {
			return nil, fmt.Errorf("parameter %s: %w", name, err)
		}
	}
	return jsonx.Marshal(object)
}

func (p Parameter) schema() (json.RawMessage, error) {
	s := property{Type: cmp.Or(p.Type, "string"), Description: p.Description}
	switch {
	case !slices.Contains(parameterTypes, s.Type):
		return nil, fmt.Errorf("the type must be one of %s", strings.Join(parameterTypes, ", "))
	case (p.Min != nil || p.Max != nil) && s.Type != "integer" && s.Type != "number":
		return nil, errors.New("min and max are for integers and numbers")
	case s.Type == "date":
		s.Type, s.Format, s.Description = "string", "date", s.Description+" (YYYY-MM-DD)"
	}
	literal := func(text *string) json.RawMessage {
		switch {
		case text == nil:
			return nil
		case s.Type == "string":
			return jsonx.Quote(*text)
		}
		return []byte(cmp.Or(*text, `""`))
	}
	s.Default, s.Minimum, s.Maximum = literal(p.Default), literal(p.Min), literal(p.Max)
	for _, value := range p.Enum {
		s.Enum = append(s.Enum, literal(&value))
	}
	if p.Enum != nil { // some hosts drop the keyword
		s.Description += " (one of " + strings.Join(p.Enum, ", ") + ")"
	}
	s.Description = strings.TrimSpace(s.Description)
	return s.encode()
}

// encode checks the schema's own values against it.
func (s property) encode() (json.RawMessage, error) {
	encoded, err := jsonx.Marshal(s)
	var compiled *schema.Schema
	if err == nil {
		compiled, err = schema.Compile(encoded)
	}
	for _, value := range append([]json.RawMessage{s.Default}, s.Enum...) {
		if err == nil && value != nil {
			err = compiled.Validate(value)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("its default, enum, min and max must each be a valid %s, and agree with one another", s.Type)
	}
	return encoded, nil
}

// bindParameters gives every parameter its value. The arguments have been validated.
func bindParameters(parameters map[string]Parameter, arguments mcp.Object, caller *mcp.Caller) (map[string]engine.Value, error) {
	args := make(map[string]engine.Value, len(parameters))
	for name, p := range parameters {
		v := fromJSON(arguments.Get(name))
		switch {
		case p.Claim != "" && caller == nil:
			return nil, fmt.Errorf("refused: this tool needs a caller who signed in with a token that has the claim %q", p.Claim)
		case p.Claim != "":
			claim := caller.Claims.Get(p.Claim)
			if v = fromJSON(claim); len(v.Bytes) == 0 || emptyCollection.Match(claim) {
				return nil, fmt.Errorf("refused: this tool needs the claim %q, which your credentials lack", p.Claim)
			}
		case v.Kind == engine.Null:
		case p.Type == "date":
			if _, err := time.Parse(time.DateOnly, string(v.Bytes)); err != nil {
				return nil, fmt.Errorf("%s must be a date such as 2025-01-31", name)
			}
		case p.Type == "integer": // which JSON may write as 2.0 or 1e3
			if v.Bytes = integer(v.Bytes); v.Bytes == nil {
				return nil, fmt.Errorf("%s is beyond the range of a 64-bit integer", name)
			}
		}
		args[name] = v
	}
	return args, nil
}

// integer returns a number as plain digits, or nil if it is no int64.
func integer(number []byte) []byte {
	if f, _, err := big.ParseFloat(string(number), 10, 128, big.ToZero); err == nil {
		if n, accuracy := f.Int64(); accuracy == big.Exact {
			return fmt.Append(nil, n)
		}
	}
	return nil
}

// fromJSON keeps an array or an object as its JSON text.
func fromJSON(value []byte) engine.Value {
	if text, ok := jsonx.Unquote(value); ok {
		return engine.Value{Kind: engine.Text, Bytes: []byte(text)}
	}
	switch {
	case len(value) == 0 || value[0] == 'n':
		return engine.Value{}
	case value[0] == 't' || value[0] == 'f':
		return engine.Value{Kind: engine.Bool, Bytes: value}
	case value[0] == '[' || value[0] == '{':
		return engine.Value{Kind: engine.Text, Bytes: value}
	}
	return engine.Value{Kind: engine.Number, Bytes: value}
}
