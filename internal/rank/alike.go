package rank

import (
	"cmp"
	"slices"
	"strings"
)

// A gram is a run of letters within a stem, whose start and end count as letters.
type gram [3]rune

const (
	// minLikeness is the share of their grams that two stems must have in common.
	minLikeness = 0.5
	// partLikeness is that of a compound to a stem in it of minPart letters or more.
	partLikeness = 0.7
	minPart      = 4
	// likeWorth is what the nearest spelling is worth beside the stem itself.
	likeWorth = 0.6
	// maxAlike bounds the stems that a word matches besides its own.
	maxAlike = 16
)

// gramsOf returns the different grams of stem. A number has none, since 2023 is
// nothing like 2024.
func gramsOf(stem string) (grams []gram) {
	runes := []rune(" " + stem + " ")
	if len(runes) < 5 || strings.Trim(stem, "0123456789") == "" {
		return nil
	}
	for i := range len(runes) - 2 {
		if g := gram(runes[i:]); !slices.Contains(grams, g) {
			grams = append(grams, g)
		}
	}
	return grams
}

// alike returns the other stems that are spelled much like stem, nearest first.
// Shared has a zero for every term, and is left so.
func (x *Index) alike(stem string, shared []uint8) (found []weight) {
	grams := gramsOf(stem)
	for _, g := range grams {
		for _, id := range x.byGram[g] {
			shared[id]++
		}
	}
	for _, g := range grams {
		for _, id := range x.byGram[g] {
			n := int(shared[id])
			if shared[id] = 0; n < 2 {
				continue
			}
			if l := x.terms[id].likeness(stem, len(grams), n); l >= minLikeness {
				found = append(found, weight{id, float32(likeWorth * l)})
			}
		}
	}
	slices.SortFunc(found, func(a, b weight) int { return cmp.Or(cmp.Compare(b.value, a.value), cmp.Compare(a.of, b.of)) })
	return found[:min(len(found), maxAlike)]
}

// likeness is that of t to a stem with so many grams, of which they share some.
func (t *term) likeness(stem string, grams, shared int) float64 {
	if !t.topical || t.stem == stem {
		return 0
	}
	own := int(t.grams)
	likeness := 2 * float64(shared) / float64(grams+own)
	// A compound has all the grams of a part, but for the two at its ends.
	if grams >= minPart && shared >= grams-2 && strings.Contains(t.stem, stem) ||
		own >= minPart && shared >= own-2 && strings.Contains(stem, t.stem) {
		return max(likeness, partLikeness)
	}
	return likeness
}
