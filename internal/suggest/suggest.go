// Package suggest finds the names that a mistaken one was probably meant to be.
package suggest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const (
	maxSuggestions = 3
	maxEdits       = 3
	minFragment    = 3      // bytes; anything shorter is part of too many names
	maxName        = 128    // bytes; longer names are never compared
	maxCandidates  = 10_000 // later ones are never compared
)

// Unknown words the refusal of a request for a tool, prompt or other kind of
// thing whose name is not among known.
func Unknown(method, kind, name string, known []string) string {
	if name == "" {
		return fmt.Sprintf("%s needs the name of a %s, as a string", method, kind)
	}
	advice := "list them again, as they may have changed"
	if near := Nearest(name, known); len(near) > 0 {
		advice = "did you mean " + strings.Join(near, " or ") + "?"
	}
	return fmt.Sprintf("there is no %s named %.100q; %s", kind, name, advice)
}

// Nearest returns up to three candidates that name could be a slip for, best
// first: those within a few edits of it, then those that contain it or that it
// contains. Case and the separators between words count for nothing.
func Nearest(name string, candidates []string) []string {
	type match struct {
		name  string
		score int
	}
	want := fold(name)
	if want == "" {
		return nil
	}
	var matches []match
	for _, c := range candidates[:min(len(candidates), maxCandidates)] {
		if score, ok := closeness(want, fold(c)); ok {
			matches = append(matches, match{c, score})
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(a.score, b.score) })
	var names []string
	for _, m := range matches {
		if len(names) < maxSuggestions && !slices.Contains(names, m.name) {
			names = append(names, m.name)
		}
	}
	return names
}

// fold returns the form in which names are compared, or "" if name is too long.
func fold(name string) string {
	if len(name) > maxName {
		return ""
	}
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("_-. ", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// closeness scores two folded names, lower being closer, and reports whether
// one is a plausible slip for the other.
func closeness(a, b string) (int, bool) {
	short, long := []rune(a), []rune(b)
	if len(short) > len(long) {
		short, long, a, b = long, short, b, a
	}
	gap, allowed := len(long)-len(short), min(len(long)/3, maxEdits)
	if gap <= allowed {
		if n := edits(short, long, allowed); n <= allowed {
			return n, true
		}
	}
	return maxEdits + gap, len(a) >= minFragment && strings.Contains(b, a)
}

// edits counts the insertions, deletions, substitutions and swaps of neighbours
// that turn a into b. It gives up, with a count above limit, as early as it can.
func edits(a, b []rune, limit int) int {
	var rows [3][maxName + 1]int
	older, prev, row := &rows[0], &rows[1], &rows[2]
	for j := range len(b) + 1 {
		prev[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			best := prev[j]
			if a[i] != b[j] {
				best = 1 + min(prev[j], prev[j+1], row[j])
			}
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				best = min(best, older[j-1]+1)
			}
			row[j+1] = best
		}
		if slices.Min(row[:len(b)+1]) > limit {
			return limit + 1
		}
		older, prev, row = prev, row, older
	}
	return prev[len(b)]
}
