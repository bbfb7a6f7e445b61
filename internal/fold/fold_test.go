package fold

import (
	"testing"
	"unicode"
)

func TestAppend(t *testing.T) {
	var f Folder
	fold := func(s string) string { return string(f.Append(nil, []byte(s))) }
	for _, pair := range [][2]string{
		{"Gonçalves", "GONCALVES"}, {"Gonc\u0327alves", "gonçalves"}, {"Straße", "STRASSE"}, {"STRAẞE", "strasse"},
		{"BJØRN", "bjorn"}, {"Łódź", "lodz"}, {"Sæther", "saether"}, {"Ǿ", "o"}, {"Đặng", "dang"}, {"Işıl İzmir", "isil izmir"},
		{"Βόλος", "ΒΟΛΟΣ"}, {"Ёлкин", "елкин"}, {"مُحَمَّد", "محمد"}, {"أحمد", "احمد"}, {"שָׁלוֹם", "שלום"},
		{"ＡＢＣ１", "abc1"}, {"ｶﾞｽ", "ガス"}, {"oﬃce", "office"}, {"O’Malley", "o'malley"}, {"a\u00a0b\u00adc", "a bc"},
	} {
		if a, b := fold(pair[0]), fold(pair[1]); a != b {
			t.Errorf("%q gives %q, but %q gives %q", pair[0], a, pair[1], b)
		}
	}
	for _, pair := range [][2]string{{"ガス", "カス"}, {"कुल", "कल"}, {"a-b", "a b"}, {"50%", "50"}} {
		if fold(pair[0]) == fold(pair[1]) {
			t.Errorf("%q and %q are confused", pair[0], pair[1])
		}
	}
	for r := range rune(0x20000) {
		if upper := unicode.ToUpper(r); upper != r && fold(string(r)) != fold(string(upper)) {
			t.Errorf("%U and its capital %U differ", r, upper)
		}
	}
}

func TestOrigin(t *testing.T) {
	var f Folder
	text := []byte("Weiße\u0301 \xffİ x")
	folded := f.Append(nil, text)
	if got := f.Origin(text, len(folded)-1); got != len(text)-1 {
		t.Errorf("the x of %q is at %d, want %d", folded, got, len(text)-1)
	}
}
