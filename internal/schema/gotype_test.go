package schema_test

import (
	"encoding/json"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/schema"
)

type (
	line struct {
		SKU   string  `json:"sku" pattern:"^[A-Z]+-[0-9]+$"`
		Qty   int     `json:"qty" min:"1" max:"99"`
		Price float64 `json:"price,omitempty"`
	}
	order struct {
		Customer string     `json:"customer" minLength:"2" maxLength:"5"`
		Lines    []line     `json:"lines,omitempty" minItems:"1" maxItems:"3"`
		Limit    int        `json:"limit" default:"20"`
		Rush     *bool      `json:"rush"`
		IDs      []int64    `json:"ids,omitempty"`
		Status   string     `json:"status,omitempty" enum:"open,closed"`
		Note     string     `json:"note,omitempty"`
		Due      *time.Time `json:"due"`
		Extra    any        `json:"extra,omitempty"`
	}
	// assorted holds the Go types whose JSON is narrower than its schema can say.
	assorted struct {
		Small  uint8          `json:"small,omitempty"`
		Single float32        `json:"single,omitempty"`
		Blob   []byte         `json:"blob,omitempty"`
		Pair   [2]int8        `json:"pair,omitzero"`
		Quoted *int16         `json:"quoted,string"`
		Text   string         `json:"text,string,omitempty"`
		ByID   map[uint8]bool `json:"byID,omitempty"`
		Exact  json.Number    `json:"exact,omitempty"`
		Spelt  json.Number    `json:"spelt,string,omitempty"`
		Wait   time.Duration  `json:"wait,omitempty"`
		Mail   string         `json:"mail,omitempty" format:"email"`
		Order  *order         `json:"order"`
		Tree   *tree          `json:"tree"`
	}
	tree struct {
		Size int    `json:"size" default:"1"`
		Kids []tree `json:"kids,omitempty"`
	}
	Audit struct {
		By   string `json:"by"`
		Name int    `json:"name"`
	}
	Left  struct{ Both, Tagged int }
	Right struct {
		Both  int
		Other string `json:"Tagged"`
	}
	hidden struct{ Shown int }
)

type builder func(reflect.Type) (*schema.Schema, error)

func build[T any](t testing.TB, from builder) *schema.Schema {
	t.Helper()
	s, err := from(reflect.TypeFor[T]())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func compile(t testing.TB, text string) *schema.Schema {
	t.Helper()
	s, err := schema.Compile([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// holder returns a struct type with one field, F, whose JSON name is f unless tag says otherwise.
func holder[T any](tag string) reflect.Type {
	return reflect.StructOf([]reflect.StructField{{Name: "F", Type: reflect.TypeFor[T](), Tag: reflect.StructTag(tag + ` json:"f"`)}})
}

func TestPublishedField(t *testing.T) {
	in, out, form := builder(schema.ForInput), builder(schema.ForOutput), builder(schema.ForForm)
	for _, c := range []struct {
		from builder
		typ  reflect.Type
		want string
	}{
		{in, holder[string](`doc:"who" title:"Name" header:"Who"`), `{"type":"string","title":"Name","description":"who","x-mcp-header":"Who"}`},
		{in, holder[*string](`doc:"Order" enum:"asc, desc" default:"asc"`), `{"type":"string","description":"Order. One of: asc, desc.","enum":["asc","desc"],"default":"asc"}`},
		{in, holder[[]int](`enum:"1,2" default:"1,2" maxItems:"2"`), `{"type":"array","description":"Each is one of: 1, 2.","default":[1,2],"items":{"type":"integer","enum":[1,2]},"maxItems":2}`},
		{in, holder[int64](``), `{"type":"integer"}`},
		{in, holder[uint](``), `{"type":"integer","minimum":0}`},
		{in, holder[int8](`min:"1"`), `{"type":"integer","minimum":1,"maximum":127}`},
		{in, holder[float64](`max:"0.5"`), `{"type":"number","maximum":0.5}`},
		{in, holder[int](`json:"f,string" default:"7"`), `{"type":"string","default":"7","pattern":"^(0|-?[1-9][0-9]*)$"}`},
		{in, holder[json.Number](``), `{"type":"number"}`},
		{out, holder[json.Number](``), `{"type":"number"}`},
		{in, holder[time.Time](``), `{"type":"string","format":"date-time"}`},
		{in, holder[time.Duration](``), `{"type":"integer","description":"In nanoseconds."}`},
		{in, holder[[]byte](``), `{"type":"string","contentEncoding":"base64"}`},
		{in, holder[[2]bool](``), `{"type":"array","items":{"type":"boolean"},"minItems":2,"maxItems":2}`},
		{in, holder[[]any](``), `{"type":"array","items":{}}`},
		{in, holder[map[string]bool](``), `{"type":"object","properties":{},"additionalProperties":{"type":"boolean"}}`},
		{in, holder[netip.Addr](``), `{"type":"string"}`},
		{in, holder[json.RawMessage](``), `{}`},
		{in, holder[big.Int](`min:"0"`), `{"type":"number","minimum":0}`},
		{in, holder[struct{}](``), `{"type":"object","properties":{},"additionalProperties":false}`},
		{out, holder[*bool](`doc:"d"`), `{"anyOf":[{"type":"boolean"},{"type":"null"}],"description":"d"}`},
		{out, holder[*bool](`json:"f,omitempty"`), `{"type":"boolean"}`},
		{out, holder[error](``), `{}`},
		{form, holder[string](`pattern:"^a" format:"uuid" minLength:"1"`), `{"type":"string","minLength":1}`},
		{form, holder[string](`format:"email" title:"Mail"`), `{"type":"string","title":"Mail","format":"email"}`},
		{form, holder[int](`enum:"1,2"`), `{"type":"integer","description":"One of: 1, 2."}`},
		{form, holder[[]string](`enum:"a,b" minItems:"1" maxLength:"3"`), `{"type":"array","items":{"type":"string","enum":["a","b"]},"minItems":1}`},
	} {
		s, err := c.from(c.typ)
		if err != nil {
			t.Errorf("%v: %v", c.typ, err)
			continue
		}
		var got struct {
			Properties map[string]json.RawMessage `json:"properties"`
		}
		if err := jsonx.Unmarshal(s.JSON(), &got); err != nil || string(got.Properties["f"]) != c.want {
			t.Errorf("%v:\n got %s, %v\nwant %s", c.typ, got.Properties["f"], err, c.want)
		}
	}
}

func TestPublishedRoot(t *testing.T) {
	type embedding struct {
		Name string `json:"name"`
		*Audit
		Left
		Right
		hidden
		Skipped int `json:"-"`
	}
	for s, want := range map[*schema.Schema]string{
		build[*hidden](t, schema.ForInput):         `{"type":"object","properties":{"Shown":{"type":"integer"}},"required":["Shown"],"additionalProperties":false}`,
		build[hidden](t, schema.ForForm):           `{"type":"object","properties":{"Shown":{"type":"integer"}},"required":["Shown"]}`,
		build[json.RawMessage](t, schema.ForInput): `{"type":"object","properties":{}}`,
		build[[]string](t, schema.ForOutput):       `{"type":"array","items":{"type":"string"}}`,
		build[*embedding](t, schema.ForOutput): `{"type":"object","properties":{"name":{"type":"string"},"by":{"type":"string"},` +
			`"Tagged":{"type":"string"},"Shown":{"type":"integer"}},"required":["name","Tagged","Shown"]}`,
	} {
		if got := string(s.JSON()); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

func TestRecursionIsCutButChecked(t *testing.T) {
	s := build[tree](t, schema.ForInput)
	if text := string(s.JSON()); strings.Count(text, `"size"`) != 3 || strings.Contains(text, "$ref") {
		t.Errorf("want three levels and no $ref, got %s", text)
	}
	deep := strings.Repeat(`{"kids":[`, 5) + `{"size":true}` + strings.Repeat(`]}`, 5)
	expect.Error(t, s.Validate([]byte(deep)), strings.Repeat("kids[0].", 5)+"size: got true")

	type nest []nest
	type dense struct{ A, B, C, D, E, F, G, H, I, J, K, L, M, N, O, P, Q, R *dense }
	for _, s := range []*schema.Schema{build[nest](t, schema.ForOutput), build[dense](t, schema.ForOutput)} {
		compile(t, string(s.JSON()))
	}
}

func TestBadTypesAndTags(t *testing.T) {
	type loop *loop
	for typ, want := range map[reflect.Type]string{
		reflect.TypeFor[string]():            "must be a struct",
		reflect.TypeFor[struct{ *hidden }](): "field Shown: an embedded pointer",
		holder[chan int](``):                 "field F: type chan int has no JSON form",
		holder[error](``):                    "field F: type error has no JSON form",
		holder[map[bool]int](``):             "field F: type bool cannot be the key",
		holder[loop](``):                     "field F: types nest more than",
		holder[int](`json:"a'b"`):            "field F: a json name",
		holder[int](`minimum:"1"`):           "field F: there is no tag minimum",
		holder[int](`min:"one"`):             `field F: tag min:"one"`,
		holder[int](`min:"5" max:"4"`):       `field F: tag max:"4"`,
		holder[uint8](`max:"300"`):           `field F: tag max:"300"`,
		holder[string](`min:"1"`):            "field F: tag min does not apply to a string",
		holder[string](`minItems:"1"`):       "field F: tag minItems does not apply",
		holder[string](`minLength:"-1"`):     `field F: tag minLength:"-1"`,
		holder[[2]int](`maxItems:"1"`):       `field F: tag maxItems:"1"`,
		holder[string](`pattern:"("`):        `field F: tag pattern:"("`,
		holder[time.Time](`format:"date"`):   "always in date-time format",
		holder[string](`enum:""`):            `field F: tag enum:""`,
		holder[string](`enum:"a,a"`):         "appears twice",
		holder[int](`enum:"1,b"`):            `"b" is not a number`,
		holder[int](`default:"1" min:"2"`):   `field F: tag default:"1"`,
		holder[netip.Addr](`default:"x"`):    `field F: tag default:"x"`,
		holder[float64](`header:"X"`):        `field F: tag header:"X"`,
		holder[string](`header:"a b"`):       "HTTP token",
		holder[[]struct {
			X int `header:"X"`
		}](``): `x-mcp-header at "f.X"`,
	} {
		_, err := schema.ForInput(typ)
		expect.Error(t, err, want)
	}
	for _, typ := range []reflect.Type{holder[line](``), holder[[]string](``), holder[[]int](`enum:"1"`), holder[any](``)} {
		_, err := schema.ForForm(typ)
		expect.Error(t, err, "field F: a form holds only")
	}
}

func TestFormEnforcesWhatItCannotPublish(t *testing.T) {
	s := build[line](t, schema.ForForm)
	expect.Error(t, s.Validate([]byte(`{"sku":"x","qty":1}`)), "sku: got \"x\", expected a string matching")
}

func TestOutputFitsItsSchema(t *testing.T) {
	type report struct {
		*Audit
		Rows  []*hidden
		Index map[int]*string
		Deep  **int `json:",omitempty"`
		Sum   big.Int
		Addr  netip.Addr
		At    time.Time
		Any   any
		Count *int `json:",string"`
		Next  *report
	}
	s := build[report](t, schema.ForOutput)
	published := compile(t, string(s.JSON()))
	full := report{
		Audit: &Audit{}, Rows: []*hidden{nil, {}}, Index: map[int]*string{-1: nil}, Deep: new(*int),
		Sum: *big.NewInt(7), Any: []int{1}, Count: new(3), Next: &report{Next: &report{Next: &report{Next: &report{}}}},
	}
	for _, v := range []report{{}, full} {
		data, err := s.Encode(v)
		if err != nil || s.Validate(data) != nil || published.Validate(data) != nil {
			t.Errorf("%s: %v, %v, %v", data, err, s.Validate(data), published.Validate(data))
		}
	}
}

func TestEncodeRefusesWhatDoesNotFit(t *testing.T) {
	_, err := build[line](t, schema.ForOutput).Encode(line{SKU: "A-1"})
	expect.Error(t, err, "qty: got 0")
	_, err = build[*hidden](t, schema.ForOutput).Encode((*hidden)(nil))
	expect.Error(t, err, "got null, expected an object")
	_, err = compile(t, `{"required":["a"]}`).Encode(hidden{})
	expect.Error(t, err, "a: missing")
}

func TestFields(t *testing.T) {
	type brief struct {
		Topic string   `json:"topic" title:"Topic" doc:"about what"`
		Tones []string `json:"tones,omitempty" enum:"dry,warm"`
		Count *int     `json:"count" enum:"1,2"`
	}
	want := []schema.Field{
		{Name: "topic", Title: "Topic", Description: "about what", Required: true},
		{Name: "tones", Enum: []string{"dry", "warm"}},
		{Name: "count", Enum: []string{"1", "2"}},
	}
	given := compile(t, `{"$ref":"#/$defs/a b","$defs":{"n":{"enum":[1,2]},"a b":{"required":["topic"],"properties":{
		"topic":{"title":"Topic","description":"about what"},
		"tones":{"type":"array","items":{"anyOf":[{"const":"dry"},{"const":"warm"}]}},
		"count":{"anyOf":[{"$ref":"#/$defs/n"},{"type":"null"}]}}}}}`)
	for _, s := range []*schema.Schema{build[brief](t, schema.ForInput), given} {
		if got := s.Fields(); !reflect.DeepEqual(got, want) {
			t.Errorf("\n got %+v\nwant %+v", got, want)
		}
	}
}
