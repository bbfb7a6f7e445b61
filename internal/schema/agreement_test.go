package schema

import (
	"flag"
	"math/big"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// check runs a property from a fixed seed, unless -rapid.seed gives another.
func check(t *testing.T, property func(*rapid.T)) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "3000", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			if err := f.Value.Set(value); err != nil {
				t.Fatal(err)
			}
		}
	}
	rapid.Check(t, property)
}

// specimen has only types whose published schema is the whole truth.
type specimen struct {
	Word   string            `json:"word" minLength:"1" maxLength:"2"`
	Code   *string           `json:"code" pattern:"^a"`
	Kind   string            `json:"kind,omitempty" enum:"a,é"`
	Count  int8              `json:"count" default:"1" min:"-1"`
	Level  *uint16           `json:"level" enum:"0,100"`
	Ratio  float64           `json:"ratio,omitempty" min:"-0.5" max:"100"`
	On     *bool             `json:"on"`
	Quoted bool              `json:"quoted,string,omitempty"`
	Tags   []string          `json:"tags,omitempty" maxLength:"1" minItems:"1" maxItems:"2"`
	Scores map[string]*uint8 `json:"scores,omitempty"`
	Extra  any               `json:"extra,omitempty"`
	Rows   []struct {
		Pair [2]int16 `json:"pair"`
	} `json:"rows,omitempty"`
}

var scraps = strings.Fields(`null true false 0 -0 1 -1 1.0 1e2 0.1e3 100.5 -0.5 -0.51 127 128 256 1e-2 {} [] [1] {"x":1}
	"" "a" "ab" "abc" "é" "\u00e9" "\u0061" "\ud83d\ude00" "\ud83d\ude00b" "true" "1"`)

// near draws JSON that mostly fits n, so that a verdict often turns on one value.
func near(t *rapid.T, n *node) string {
	odds := func(n int) bool { return rapid.IntRange(0, n).Draw(t, "odds") == n/2+1 }
	var parts []string
	switch {
	case odds(8):
		return rapid.SampledFrom(scraps).Draw(t, "scrap")
	case n.items != nil:
		for range rapid.IntRange(max(n.count.min-1, 0), 3).Draw(t, "items") {
			parts = append(parts, near(t, n.items))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case n.object != nil:
		for _, p := range rapid.Permutation(n.object.properties).Draw(t, "order") {
			if p.required != odds(4) {
				parts = append(parts, `"`+p.name+`": `+near(t, p.value))
			}
		}
		if odds(10) {
			parts = append(parts, `"other":`+near(t, anything))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	var candidates []string
	for _, s := range scraps {
		if n.types.has(typeOf([]byte(s))) {
			candidates = append(candidates, s)
		}
	}
	return rapid.SampledFrom(candidates).Draw(t, "leaf")
}

func TestWalkAgreesWithGeneralValidator(t *testing.T) {
	for _, use := range []purpose{input, output} {
		typed, err := forType(reflect.TypeFor[specimen](), use)
		if err != nil {
			t.Fatal(err)
		}
		compiled, err := Compile(typed.JSON())
		if err != nil {
			t.Fatal(err)
		}
		verdicts := map[bool]int{}
		check(t, func(t *rapid.T) {
			data := []byte(near(t, typed.plan))
			walked, general := typed.Validate(data), compiled.Validate(data)
			if (walked == nil) != (general == nil) {
				t.Fatalf("%s\n   walk: %v\ngeneral: %v", data, walked, general)
			}
			verdicts[walked == nil]++
		})
		if min(verdicts[true], verdicts[false]) < 30 {
			t.Errorf("verdicts %v are too one-sided to show much", verdicts)
		}
	}
}

func TestDecimalAgreesWithBigRat(t *testing.T) {
	number := rapid.StringMatching(`-?(0|[12][012]{0,3})(\.[012]{1,4})?([eE][+-]?0?[0-5])?`)
	check(t, func(t *rapid.T) {
		a, b := number.Draw(t, "a"), number.Draw(t, "b")
		x, _ := new(big.Rat).SetString(a)
		y, _ := new(big.Rat).SetString(b)
		d := parseDecimal([]byte(a))
		if got := d.compare(parseDecimal([]byte(b))); got != x.Cmp(y) || d.isInteger() != x.IsInt() {
			t.Fatalf("compare(%s, %s) = %d, isInteger = %v", a, b, got, d.isInteger())
		}
		if plain := string(appendPlain(nil, []byte(a))); x.IsInt() && (plain != x.RatString() || isPlain([]byte(a)) != (plain == a)) {
			t.Fatalf("appendPlain(%s) = %s, isPlain = %v", a, plain, isPlain([]byte(a)))
		}
	})
}
