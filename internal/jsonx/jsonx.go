// Package jsonx is the one place that configures the JSON library.
//
// Go values behave as they do under encoding/json, except that names match
// exactly, duplicate names and invalid UTF-8 are refused on input, nil slices
// and maps encode as [] and {}, HTML is not escaped, a marshaler on a pointer
// receiver is called even for an unaddressable value, and a number decoded
// into an any is a json.Number, so it stays exact.
package jsonx

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

var (
	common = json.JoinOptions(
		jsonv1.DefaultOptionsV1(),
		jsonv1.CallMethodsWithLegacySemantics(false),
		json.FormatNilMapAsNull(false),
		json.FormatNilSliceAsNull(false),
		json.MatchCaseInsensitiveNames(false),
		jsontext.AllowDuplicateNames(false),
		jsontext.EscapeForHTML(false),
		jsontext.EscapeForJS(false),
		jsontext.PreserveRawStrings(false),
	)
	encoding        = newOptions(common)
	lenientDecoding = newOptions(common, jsontext.AllowInvalidUTF8(false))
	onePassDecoding = newOptions(lenientDecoding.plain, jsonv1.ReportErrorsWithLegacySemantics(false))
)

// Marshal returns the compact JSON encoding of v, with map keys sorted.
func Marshal(v any) ([]byte, error) {
	return json.Marshal(v, encoding.of(v))
}

// Unmarshal decodes data into the value that v points to. It ignores unknown
// members, and v keeps no reference to data.
func Unmarshal(data []byte, v any) error {
	if json.Unmarshal(data, v, onePassDecoding.of(v)) == nil {
		return nil
	}
	// The mode that tolerates what encoding/json does (a struct with no exported
	// fields, a misplaced tag option) reads its input twice, so it goes second.
	return json.Unmarshal(data, v, lenientDecoding.of(v))
}

// Quote returns s as a JSON string. Invalid UTF-8 becomes U+FFFD.
func Quote(s string) []byte {
	return AppendQuote(make([]byte, 0, len(s)+2), s)
}

// AppendQuote appends s to dst as a JSON string. Invalid UTF-8 becomes U+FFFD.
func AppendQuote[S ~string | ~[]byte](dst []byte, s S) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // the error only reports the replacement
	return dst
}

// Unquote returns the text of a JSON string, and false if raw is anything else.
func Unquote(raw []byte) (string, bool) {
	var short [64]byte
	text, err := jsontext.AppendUnquote(short[:0], raw)
	if err != nil {
		return "", false
	}
	return string(text), true
}
