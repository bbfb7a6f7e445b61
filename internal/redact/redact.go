// Package redact keeps secrets out of text that another program may have put
// them in, on its way to a log, an error or a report.
package redact

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Mark is what stands for a secret that has no name.
const Mark = "[hidden]"

// Secrets holds, for each secret, what is shown in its place.
type Secrets map[string]string

// Add has mark stand for each of values.
func (s Secrets) Add(mark string, values ...string) {
	for _, value := range values {
		s[value] = mark
	}
}

var schemes = []string{"basic", "bearer", "dpop", "token"}

// InHeader returns the words of a header's value, less a scheme such as Bearer.
func InHeader(value string) []string {
	words := strings.Fields(value)
	if len(words) > 1 && slices.Contains(schemes, strings.ToLower(words[0])) {
		return words[1:]
	}
	return words
}

// Replacer hides the secrets that have at least shortest bytes, which must be
// one or more. Shorter ones, such as "true", would blank ordinary words.
func (s Secrets) Replacer(shortest int) *strings.Replacer {
	var pairs []string
	for _, secret := range s.longestFirst() {
		if len(secret) >= shortest {
			pairs = append(pairs, secret, s[secret])
		}
	}
	return strings.NewReplacer(pairs...)
}

// Pattern matches the secrets in text that may have been cut short within one.
// It is nil if there are none.
func (s Secrets) Pattern() *regexp.Regexp {
	// A secret is known by its first telling characters. One with fewer must be
	// a whole word, and one under the shortest cannot be told from ordinary text.
	const telling, shortest = 8, 4
	var patterns []string
	for _, secret := range s.longestFirst() {
		switch runes := []rune(secret); {
		case len(runes) >= telling:
			patterns = append(patterns, regexp.QuoteMeta(string(runes[:telling]))+`[^\s"\\]*`)
		case len(runes) >= shortest:
			patterns = append(patterns, `\b`+regexp.QuoteMeta(string(runes))+`\b`)
		}
	}
	if patterns == nil {
		return nil
	}
	return regexp.MustCompile(strings.Join(patterns, "|"))
}

// longestFirst keeps a secret that begins with another from showing its end.
func (s Secrets) longestFirst() []string {
	return slices.SortedFunc(maps.Keys(s), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
}
