package jsonx_test

import (
	"encoding/json"
	"errors"
	"math/big"
	"reflect"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge/internal/jsonx"
)

type (
	opaque struct{ hidden int }
	Label  string
)

// familiar gathers the habits that users bring from encoding/json.
type familiar struct {
	Label
	Zero     int             `json:"zero,omitempty"`
	Off      bool            `json:"off,omitempty"`
	Quoted   int64           `json:"quoted,string"`
	Flag     bool            `json:"flag,string"`
	Wait     time.Duration   `json:"wait"`
	When     time.Time       `json:"when"`
	Digest   [2]byte         `json:"digest"`
	Blob     []byte          `json:"blob"`
	Exact    json.Number     `json:"exact"`
	AsText   json.Number     `json:"asText,string"`
	Raw      json.RawMessage `json:"raw"`
	Anything any             `json:"anything"`
	Sorted   map[string]int  `json:"sorted"`
	Opaque   opaque          `json:"opaque"`
}

func TestAgreesWithEncodingJSON(t *testing.T) {
	in := familiar{
		Label: "l", Quoted: 9007199254740995, Flag: true, Wait: time.Second,
		When: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Digest: [2]byte{1, 2}, Blob: []byte("hi"),
		Exact: "9007199254740995", AsText: "1.50", Raw: json.RawMessage(`{"a":[1.0]}`),
		Anything: map[string]any{"n": []any{json.Number("9007199254740995"), "s", true, nil}},
		Sorted:   map[string]int{"c": 3, "a": 1, "b": 2}, Opaque: opaque{hidden: 0},
	}
	want, err := json.Marshal(in)
	if err != nil {
		t.Fatal(err)
	}
	got, err := jsonx.Marshal(in)
	if err != nil || string(got) != string(want) {
		t.Fatalf("Marshal = %s, %v\nwant      %s", got, err, want)
	}
	var out familiar
	if err := jsonx.Unmarshal(got, &out); err != nil || !reflect.DeepEqual(out, in) {
		t.Fatalf("Unmarshal = %+v, %v\nwant        %+v", out, err, in)
	}
}

func TestMarshal(t *testing.T) {
	for want, v := range map[string]any{
		`null`:           nil,
		`[]`:             []int(nil),
		`{}`:             map[string]int(nil),
		`"<a>&"`:         "<a>&",
		"\"a\uFFFD\"":    "a\xff",
		`[0,1e400]`:      []any{json.Number(""), json.Number("1e400")},
		`{"2":1}`:        map[json.Number]json.Number{"2": "1"},
		`{"a":[1.0,2]}`:  json.RawMessage("{\n \"a\": [1.0, 2]\n}"),
		`{"N":12345678}`: struct{ N big.Int }{*big.NewInt(12345678)},
	} {
		if got, err := jsonx.Marshal(v); err != nil || string(got) != want {
			t.Errorf("Marshal(%#v) = %s, %v; want %s", v, got, err, want)
		}
	}
	if got, err := jsonx.Marshal(json.Number("ten")); err == nil {
		t.Errorf("Marshal of a malformed Number = %s, want an error", got)
	}
}

func TestUnmarshalIsStrict(t *testing.T) {
	type named struct {
		Name string `json:"name"`
	}
	var v named
	if err := jsonx.Unmarshal([]byte(`{"name":"a","NAME":"b","other":1}`), &v); err != nil || v.Name != "a" {
		t.Errorf("got %+v, %v; want the exact name alone to match", v, err)
	}
	for _, bad := range []string{`{"name":"a","name":"b"}`, `{"x":{"y":1,"y":2}}`, "{\"name\":\"\xff\"}", `{"name":1}`, `{} {}`, ``} {
		if err := jsonx.Unmarshal([]byte(bad), new(named)); err == nil {
			t.Errorf("Unmarshal(%q) succeeded", bad)
		}
	}
}

func TestUnmarshalThroughAny(t *testing.T) {
	var n int
	var v any = &n
	if err := jsonx.Unmarshal([]byte(`7`), &v); err != nil || n != 7 {
		t.Errorf("n = %d, %v; want 7 stored through the pointer", n, err)
	}
}

func TestQuoting(t *testing.T) {
	if got, want := string(jsonx.Quote("a\"\n<\xff")), "\"a\\\"\\n<\uFFFD\""; got != want {
		t.Errorf("Quote = %s, want %s", got, want)
	}
	if got, ok := jsonx.Unquote([]byte(`"a\u00e9\n"`)); !ok || got != "aé\n" {
		t.Errorf("Unquote = %q, %v", got, ok)
	}
	for _, bad := range []string{``, `7`, `null`, `"open`, `"a"b`, "\"\xff\""} {
		if got, ok := jsonx.Unquote([]byte(bad)); ok {
			t.Errorf("Unquote(%q) = %q, want false", bad, got)
		}
	}
}

// JavaScript writes one when it cuts a string in the middle of a character.
func TestALoneSurrogateReadsAsInEncodingJSON(t *testing.T) {
	for _, raw := range []string{`"a\ud83d"`, `"\ude00a"`, `"\ud83d\u0041"`, `"\ud83d\ud83d\ude00"`, `"\ud83d\n"`} {
		var want, got string
		if err := errors.Join(json.Unmarshal([]byte(raw), &want), jsonx.Unmarshal([]byte(raw), &got)); err != nil || got != want {
			t.Errorf("Unmarshal(%s) = %q, %v; want %q", raw, got, err, want)
		}
		if got, ok := jsonx.Unquote([]byte(raw)); !ok || got != want {
			t.Errorf("Unquote(%s) = %q, %v; want %q", raw, got, ok, want)
		}
		if got, err := jsonx.Elements([]byte("[" + raw + "]")); err != nil || string(got[0]) != raw {
			t.Errorf("Elements changed %s to %s, %v", raw, got, err)
		}
		if got := string(jsonx.Canonical([]byte(`{"b":1, "a":` + raw + `}`))); got != `{"a":`+string(jsonx.Quote(want))+`,"b":1}` {
			t.Errorf("Canonical with %s = %s", raw, got)
		}
		if got := string(jsonx.Indent([]byte("[" + raw + "]"))); got != "[\n  "+string(jsonx.Quote(want))+"\n]" {
			t.Errorf("Indent with %s = %s", raw, got)
		}
	}
}

func TestALoneSurrogateLetsNothingElsePast(t *testing.T) {
	for _, bad := range []string{
		`{"\ud83d":1,"\ud83d":2}`, `{"\ud83d":1,"\ud83e":2}`, "{\"\\ud83d\":1,\"\uFFFD\":2}", `{"a":"\ud83d","a":2}`,
		"[\"\\ud83d\",\"\xff\"]", "\"\\ud83d\xff\"", "\"\xed\xa0\xbd\"", `"\ud83d\x"`, `"\ud83d`,
	} {
		s := jsonx.Scan([]byte(bad))
		s.Value()
		_, unquoted := jsonx.Unquote([]byte(bad))
		if s.Close() == nil || jsonx.Unmarshal([]byte(bad), new(any)) == nil || jsonx.Unmarshal([]byte(bad), new(map[string]any)) == nil || unquoted {
			t.Errorf("%q was accepted", bad)
		}
	}
}
