// Package jsonx is the one place that configures the JSON library.
//
// Go values behave as they do under encoding/json, except that names match
// exactly, duplicate names and invalid UTF-8 are refused on input, nil slices
// and maps encode as [] and {}, HTML is not escaped, a marshaler on a pointer
// receiver is called even for an unaddressable value, and a number decoded
// into an any is a json.Number, so it stays exact. An escaped lone surrogate is
// accepted, and reads as U+FFFD.
package jsonx

import (
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"unicode/utf8"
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
	// meaning is what Kedge's own tags rely on, whoever's encoder meets them.
	meaning         = jsonv1.OmitEmptyWithLegacySemantics(true)
	lenientDecoding = newDecoding(common)
	onePassDecoding = newDecoding(common, jsontext.AllowInvalidUTF8(false), jsonv1.ReportErrorsWithLegacySemantics(false))
)

// loneSurrogates lets data hold escapes such as \ud83d, which JavaScript writes
// when it cuts a string. The library has one switch for those and for invalid
// bytes, so it is on only where there are no such bytes. Names are still
// compared as decoded, so two that differ only there are duplicates.
func loneSurrogates(data []byte) json.Options { return jsontext.AllowInvalidUTF8(utf8.Valid(data)) }

// Marshal returns the compact JSON encoding of v, with map keys sorted.
func Marshal(v any) ([]byte, error) {
	return json.Marshal(v, common)
}

// Encode writes v as [Marshal] would, as part of a larger value.
func Encode(enc *jsontext.Encoder, v any) error { return json.MarshalEncode(enc, v, meaning) }

// Unmarshal decodes data into the value that v points to. It ignores unknown
// members, and v keeps no reference to data.
func Unmarshal(data []byte, v any) error {
	if json.Unmarshal(data, v, onePassDecoding.into(v)) == nil {
		return nil
	}
	// The mode that tolerates what encoding/json does (a struct with no exported
	// fields, a misplaced tag option) reads its input twice, so it goes second.
	return json.Unmarshal(data, v, lenientDecoding.into(v), loneSurrogates(data))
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
	if len(raw) == 0 || raw[0] != '"' {
		return "", false
	}
	var short [64]byte
	text, err := jsontext.AppendUnquote(short[:0], raw)
	if err != nil && !Valid(raw) {
		return "", false
	}
	return string(text), true
}

// Spell returns a value as a person would type it: a string without its quotes,
// and any other as it is.
func Spell(value []byte) string {
	if text, ok := Unquote(value); ok {
		return text
	}
	return string(value)
}

// Valid reports whether data is one JSON value that a [Scanner] accepts.
func Valid(data []byte) bool { return jsontext.Value(data).IsValid(loneSurrogates(data)) }
