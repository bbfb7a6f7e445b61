package schema_test

import (
	"encoding/json/jsontext"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/schema"
)

// bothKinds runs a test on the schema of order and on its JSON, compiled.
func bothKinds(t *testing.T, test func(*testing.T, *schema.Schema)) {
	typed := build[order](t, schema.ForInput)
	t.Run("Go type", func(t *testing.T) { test(t, typed) })
	t.Run("compiled", func(t *testing.T) { test(t, compile(t, string(typed.JSON()))) })
}

func wantPrepared(t *testing.T, s *schema.Schema, readOnly bool, args, want string) {
	t.Helper()
	if got, err := s.Prepare([]byte(args), readOnly); err != nil || string(got) != want {
		t.Errorf("Prepare(%s)\n got %s, %v\nwant %s", args, got, err, want)
	}
}

func TestRepairs(t *testing.T) {
	bothKinds(t, func(t *testing.T, s *schema.Schema) {
		for args, want := range map[string]string{
			`"limit":0`:                         `"limit":0`,
			`"note":"20"`:                       `"note":"20","limit":20`,
			`"limit":null,"rush":null`:          `"limit":20`,
			`"extra":null,"note":"","ids":[]`:   `"extra":null,"note":"","ids":[],"limit":20`,
			`"limit":"5","rush":1`:              `"limit":5,"rush":true`,
			`"rush":0`:                          `"rush":false,"limit":20`,
			`"rush":"true"`:                     `"rush":true,"limit":20`,
			`"ids":"[4, \"5\"]"`:                `"ids":[4,5],"limit":20`,
			`"limit":"9007199254740995"`:        `"limit":9007199254740995`,
			`"l\u0069mit":"\u0037"`:             `"l\u0069mit":7`,
			`"lines":[{"sku":"A-1","qty":"2"}]`: `"lines":[{"sku":"A-1","qty":2}],"limit":20`,
		} {
			wantPrepared(t, s, false, `{"customer":"ab",`+args+`}`, `{"customer":"ab",`+want+`}`)
		}
		for _, args := range []string{
			`"limit":"2.5"`, `"limit":"007"`, `"limit":"\"7\""`, `"limit":true`, `"limit":"null"`, `"rush":2`, `"note":7`,
			`"ids":"4"`, `"ids":"[4"`, `"ids":[null]`, `"lines":["{\"sku\":\"A-1\",\"qty\":1,\"qty\":2}"]`, `"other":null`,
		} {
			if got, err := s.Prepare([]byte(`{"customer":"ab",`+args+`}`), true); err == nil {
				t.Errorf("Prepare(%s) = %s, want an error", args, got)
			}
		}
	})
}

func TestBlanksAreDroppedOnlyWhenReadOnly(t *testing.T) {
	bothKinds(t, func(t *testing.T, s *schema.Schema) {
		for _, blank := range []string{`"limit":""`, `"status": ""`, `"lines":[ ]`, `"note":[]`, `"ids":""`} {
			args := `{` + blank + `,"customer":"ab"}`
			wantPrepared(t, s, true, args, `{"customer":"ab","limit":20}`)
			if got, err := s.Prepare([]byte(args), false); err == nil {
				t.Errorf("Prepare(%s) for a write = %s, want an error", args, got)
			}
		}
		for _, args := range []string{`{"customer":""}`, `{"customer":null}`, ``, `null`} {
			_, err := s.Prepare([]byte(args), true)
			expect.Error(t, err, "customer: ")
		}
	})
}

func TestAbsentArgumentsGetDefaults(t *testing.T) {
	s := build[tree](t, schema.ForInput)
	wantPrepared(t, s, false, ``, `{"size":1}`)
	wantPrepared(t, s, false, ` null `, `{"size":1}`)
	wantPrepared(t, s, false, `{"kids":[{}]}`, `{"kids":[{"size":1}],"size":1}`)
}

func TestIntegersAreSpelledForGo(t *testing.T) {
	s := build[assorted](t, schema.ForInput)
	wantPrepared(t, s, false, `{"small":-0,"pair":[1.0,-1.2e2],"exact":1.0,"wait":"1e3","quoted":7}`,
		`{"small":0,"pair":[1,-120],"exact":1.0,"wait":1000,"quoted":"7"}`)
}

func TestMessages(t *testing.T) {
	s := build[assorted](t, schema.ForInput)
	for args, want := range map[string]string{
		`[]`:                        `got an array, expected an object`,
		`{"smal":1}`:                `smal: unknown name (did you mean "small"?)`,
		`{"tree":{"a b":1}}`:        `tree["a b"]: unknown name, expected one of: size, kids`,
		`{"small":256,"pair":[1]}`:  `small: got 256, expected an integer from 0 to 255; pair: got 1 item, expected an array of 2 items`,
		`{"wait":1e19}`:             `wait: got 1e19, expected an integer from -9223372036854775808 to 9223372036854775807`,
		`{"single":1e999999999999}`: `single: got 1e999999999999, expected a number from -3.4028235e+38 to 3.4028235e+38`,
		`{"blob":"a"}`:              `blob: got "a", expected a string in base64 format`,
		`{"mail":"nobody"}`:         `mail: got "nobody", expected a string in email format`,
		`{"small":""}`:              `small: got "", expected an integer from 0 to 255 (omit it to give no value)`,
		`{"byID":{"300":true}}`:     `byID[300]: got the name "300", expected a string holding an integer from 0 to 255`,
		`{"order":{"due":"today"}}`: `order.due: got "today", expected a string in date-time format (2026-01-31T09:30:00Z); ` +
			`order.customer: missing, expected a string of 2 to 5 characters`,
		`{"order":{"customer":"ab","status":"x","lines":[{"sku":"A-1","qty":1},{"sku":"A-1","qty":0}]}}`: `order.status: got "x", ` +
			`expected a string, one of: open, closed; order.lines[1].qty: got 0, expected an integer from 1 to 99`,
	} {
		if _, err := s.Prepare([]byte(args), false); err == nil || err.Error() != want {
			t.Errorf("Prepare(%s)\n got %v\nwant %s", args, err, want)
		}
	}
}

func TestMessagesAreBounded(t *testing.T) {
	long := strings.Repeat("é", 100_000)
	bothKinds(t, func(t *testing.T, s *schema.Schema) {
		for _, args := range []string{
			fmt.Sprintf(`{"customer":%q,"status":%[1]q,%[1]q:1,"lines":[{"sku":%[1]q,"qty":1}]}`, long),
			`{"ids":[` + strings.Repeat("true,", 5000) + `1]}`,
		} {
			if _, err := s.Prepare([]byte(args), false); err == nil || len(err.Error()) > 1000 {
				t.Errorf("want a short error, got %.2000v", err)
			}
		}
	})
}

func TestMalformedJSONIsAnError(t *testing.T) {
	bothKinds(t, func(t *testing.T, s *schema.Schema) {
		for _, data := range []string{` `, `{`, `{"customer"`, `{"ids":[1,`, `{"ids":[1}}`, `{"customer":"ab"} 1`, `]`} {
			expect.Error(t, s.Validate([]byte(data)), "cannot be checked")
			if got, err := s.Prepare([]byte(data), true); err == nil {
				t.Errorf("Prepare(%s) = %s", data, got)
			}
		}
	})
}

func TestRepairStaysWithinBounds(t *testing.T) {
	deep := jsonx.Quote(strings.Repeat(`[{"kids":`, 100) + `[]` + strings.Repeat(`}]`, 100))
	_, err := build[tree](t, schema.ForInput).Prepare(fmt.Appendf(nil, `{"kids":%s}`, deep), false)
	expect.Error(t, err, "expected an array")

	s := compile(t, `{"properties":{"rows":{"items":{"properties":{"a":{"default":"`+strings.Repeat("x", 1<<16)+`"}}}}}}`)
	_, err = s.Prepare([]byte(`{"rows":[`+strings.Repeat(`{},`, 300)+`{}]}`), false)
	expect.Error(t, err, "defaults add more than")
}

const validOrder = `{"customer":"a\u00e9","limit":3,"status":"open","due":"2026-01-31T09:30:00Z","extra":{"a":[1]},` +
	`"lines":[{"sku":"A-1","qty":1,"price":9.95},{"qty":99,"sku":"B-2"}],"ids":[9007199254740995]}`

func TestValidArgumentsAreReturnedAsTheyAre(t *testing.T) {
	args := []byte(validOrder)
	bothKinds(t, func(t *testing.T, s *schema.Schema) {
		if got, err := s.Prepare(args, false); err != nil || &got[0] != &args[0] || len(got) != len(args) {
			t.Errorf("Prepare = %s, %v; want its argument", got, err)
		}
	})
}

func FuzzPrepare(f *testing.F) {
	f.Add(`{"order":`+validOrder+`}`, false)
	f.Add(`{"small":"1e2","single":3.4e38,"blob":"aGk=","pair":"[1.0,-0]","quoted":7,"text":"\"a\"","byID":{"7":1}}`, true)
	f.Add(`{"exact":"1.5","spelt":"2.5","wait":null,"mail":"","tree":{"kids":["{\"size\":\"2\"}",{}]}}`, true)
	typed := build[assorted](f, schema.ForInput)
	compiled := compile(f, string(typed.JSON()))
	f.Fuzz(func(t *testing.T, args string, readOnly bool) {
		for _, s := range []*schema.Schema{typed, compiled} {
			got, err := s.Prepare([]byte(args), readOnly)
			if err != nil || !jsontext.Value(args).IsValid() {
				continue
			}
			wantPrepared(t, s, false, string(got), string(got))
			if err := s.Validate(got); err != nil {
				t.Errorf("%s does not validate: %v", got, err)
			}
			if err := jsonx.Unmarshal(got, new(assorted)); s == typed && err != nil {
				t.Errorf("%s does not decode: %v", got, err)
			}
		}
	})
}

func BenchmarkPrepare(b *testing.B) {
	type basket struct {
		Lines []struct {
			SKU   string  `json:"sku"`
			Qty   int     `json:"qty" min:"1"`
			Price float64 `json:"price"`
		} `json:"lines"`
	}
	const item = `{"sku":"ABC-123","qty":12,"price":19.95}`
	for _, c := range []struct {
		name, args string
		typ        reflect.Type
	}{
		{"small", `{"f":"Ada"}`, holder[string](``)},
		{"20 lines", `{"lines":[` + strings.Repeat(item+",", 19) + item + `]}`, reflect.TypeFor[basket]()},
		{"256 KB", `{"f":"` + strings.Repeat("sixteen letters ", 1<<14) + `"}`, holder[string](`minLength:"1"`)},
	} {
		b.Run(c.name, func(b *testing.B) {
			s, err := schema.ForInput(c.typ)
			args := []byte(c.args)
			for b.ReportAllocs(); err == nil && b.Loop(); {
				_, err = s.Prepare(args, false)
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
