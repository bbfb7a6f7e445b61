package portable

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/schema"
	"github.com/kedge-mcp/kedge/mcp"
)

// maxNamed bounds the values that a description is made to name.
const maxNamed = 100

// describe adds a sentence to the description of s.
func describe(s mcp.Object, sentence string) mcp.Object {
	if sentence == "" {
		return s
	}
	return s.With("description", jsonx.Quote(schema.Sentences(strings.TrimSpace(s.Text("description")), sentence)))
}

// nameValues adds the values of a property's enum to its description, and
// reports whether any was missing there.
func nameValues(s mcp.Object) (mcp.Object, bool) {
	listed, ofItems := enumOf(s)
	values := texts(distinct(slices.DeleteFunc(listed, isNull)))
	named, description := values[:min(len(values), maxNamed)], s.Text("description")
	if !slices.ContainsFunc(named, func(v string) bool { return v != `""` && !mentions(description, v) }) {
		return s, false
	}
	sentence := "One of: "
	if ofItems {
		sentence = "Each is one of: "
	}
	if sentence += strings.Join(named, ", "); len(named) < len(values) {
		sentence += fmt.Sprintf(" and %d more", len(values)-len(named))
	}
	return describe(s, sentence+"."), true
}

// enumOf returns all the values that s, or each of its items, can have, if it
// lists them.
func enumOf(s mcp.Object) (values []json.RawMessage, ofItems bool) {
	if values = elements(s.Get("enum")); values != nil {
		return values, false
	}
	const keyword = `"enum"`
	if items := s.Get("items"); bytes.Contains(items, []byte(keyword)) {
		values, _ = enumOf(object(items))
		return values, true
	}
	for _, union := range only(s, "anyOf", "oneOf", "allOf") {
		if !bytes.Contains(union.Value, []byte(keyword)) {
			continue
		}
		for _, raw := range elements(union.Value) {
			branch := object(raw)
			own, each := enumOf(branch)
			if own == nil && union.Name != "allOf" && branch.Text("type") != "null" {
				return nil, false
			}
			values, ofItems = append(values, own...), ofItems || each
		}
	}
	return values, ofItems
}

// texts spells values as a description would.
func texts(values []json.RawMessage) (all []string) {
	for _, v := range values {
		text, _ := jsonx.Unquote(v)
		if strings.TrimSpace(text) == "" {
			text = string(v)
		}
		all = append(all, text)
	}
	return all
}

// mentions reports whether word is in text other than as part of a longer one.
func mentions(text, word string) bool {
	inWord := func(r rune, _ int) bool {
		return r == '_' || r < unicode.MaxLatin1 && (unicode.IsLetter(r) || unicode.IsDigit(r))
	}
	for from := 0; ; {
		i := strings.Index(text[from:], word)
		if i < 0 {
			return false
		}
		start := from + i
		if from = start + len(word); !inWord(utf8.DecodeLastRuneInString(text[:start])) && !inWord(utf8.DecodeRuneInString(text[from:])) {
			return true
		}
	}
}
