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
func (x *Index) alike(stem string) (found []weight) {
	grams := gramsOf(stem)
	var sharing []int32 // a term appears once for each gram that it shares
	for _, g := range grams {
		sharing = append(sharing, x.byGram[g]...)
	}
	shared := make([]uint8, len(x.terms))
	for _, id := range sharing {
		shared[id]++
	}
	for _, id := range sharing {
		n, t := int(shared[id]), &x.terms[id]
		if shared[id] = 0; n < 2 || !t.topical || t.stem == stem {
			continue
		}
		likeness := 2 * float64(n) / float64(len(grams)+t.grams)
		if len(grams) >= minPart && strings.Contains(t.stem, stem) || t.grams >= minPart && strings.Contains(stem, t.stem) {
			likeness = max(likeness, partLikeness)
		}
		if likeness >= minLikeness {
			found = append(found, weight{id, float32(likeWorth * likeness)})
		}
	}
	slices.SortFunc(found, func(a, b weight) int { return cmp.Or(cmp.Compare(b.value, a.value), cmp.Compare(a.of, b.of)) })
	return found[:min(len(found), maxAlike)]
}
