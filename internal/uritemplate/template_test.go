package uritemplate_test

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/kedge-mcp/kedge/internal/uritemplate"
)

type vars = map[string]string

var matches = []struct {
	template, uri string
	want          vars // nil if it does not match
}{
	{"x://a.b", "x://a.b", vars{}},
	{"x://{a}.b", "x://1xb", nil},
	{"x://{p}", "x://a%2Fb", vars{"p": "a/b"}},
	{"x://{p}", "x://%252F+", vars{"p": "%2F+"}},
	{"x://{p}", "x://a/b", nil},
	{"x://{p}", "x://", nil},
	{"x://{p}", "x://%zz", nil},
	{"x://{p}", "x://%ff", nil},
	{"x://{a}2{b}", "x://a%20b", nil},
	{"x://{a,b}/c", "x://1,2/c", vars{"a": "1", "b": "2"}},
	{"x://{a:2}", "x://%C3%A9e", vars{"a": "ée"}},
	{"x://{a:2}", "x://abc", nil},
	{"x://{+dir}/{file}", "x://a/b/c", vars{"dir": "a/b", "file": "c"}},
	{"x://{+path}{?v}", "x://a/b?v=1", vars{"path": "a/b", "v": "1"}},
	{"x://{+path}{#part}", "x://a/b#c/d", vars{"path": "a/b", "part": "c/d"}},
	{"x://{name}{.ext}", "x://a.tar.gz", vars{"name": "a.tar", "ext": "gz"}},
	{"x://{name}{.ext}", "x://a", vars{"name": "a"}},
	{"x://r{/a,b}", "x://r/1", vars{"a": "1"}},
	{"x://r{/a}", "x://r/1/2", nil},
	{"x://r{/a*}{?q}", "x://r/1/2?q", vars{"a": "1/2", "q": ""}},
	{"x://r{;a}{;b}/s", "x://r;b=2;a=1/s", vars{"a": "1", "b": "2"}},
	{"shop://items{?sort,max}", "shop://items", vars{}},
	{"shop://items{?sort,max}", "shop://items?max=5&sort=a%26b", vars{"sort": "a&b", "max": "5"}},
	{"shop://items{?sort}{&max}", "shop://items?max=5", vars{"max": "5"}},
	{"shop://items{?sort,max}", "shop://items?srot=a", nil},
	{"shop://items{?sort,max}", "shop://items?max=1&max=2", nil},
	{"shop://items{?tag*}", "shop://items?tag=a&tag=b", vars{"tag": "a,b"}},
	{"shop://items?q={q}{&max}", "shop://items?q=a/b&max=5", vars{"q": "a/b", "max": "5"}},
}

func parse(t testing.TB, text string) *uritemplate.Template {
	t.Helper()
	template, err := uritemplate.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return template
}

func TestMatch(t *testing.T) {
	for _, c := range matches {
		if got, ok := parse(t, c.template).Match(c.uri); ok != (c.want != nil) || !maps.Equal(got, c.want) {
			t.Errorf("%s against %s = %v, %v; want %v", c.template, c.uri, got, ok, c.want)
		}
	}
}

func TestParts(t *testing.T) {
	template := parse(t, "db://t/{table}/rows{?max,sort}")
	if vars, prefix, literals := template.Vars(), template.Prefix(), template.Literals(); !slices.Equal(vars, []string{"table", "max", "sort"}) || prefix != "db://t/" || literals != 12 {
		t.Errorf("got %q, %q, %d", vars, prefix, literals)
	}
}

func TestParseRefuses(t *testing.T) {
	many := "{?a" + strings.Join(strings.Split("_abcdefghijklmnopqrstuvwxyzABCDEFG", ""), ",") + "}"
	for _, text := range []string{
		"{a", "a}", "}{a", "{a{b}}", "{}", "{a,}", "{=a}", "{a b}", "{a:0}", "{a:2*}", "\xff",
		"{a}/{a}", "{a}{b}", "{?a}/b", "{?a}{/b}", many, strings.Repeat("a", 2049),
	} {
		if _, err := uritemplate.Parse(text); err == nil {
			t.Errorf("Parse(%.40q) succeeded", text)
		}
	}
}

// A backtracking matcher would not finish this.
func TestAmbiguityCostsLinearTime(t *testing.T) {
	template := parse(t, "{+a}/{+b}/{+c}/{+d}/{+e}/{+f}!")
	if got, ok := template.Match(strings.Repeat("/", 60_000)); ok {
		t.Errorf("matched with %d variables", len(got))
	}
}

func FuzzMatch(f *testing.F) {
	for _, c := range matches {
		f.Add(c.template, c.uri)
	}
	f.Fuzz(func(t *testing.T, text, uri string) {
		template, err := uritemplate.Parse(text)
		if err != nil {
			return
		}
		got, ok := template.Match(uri)
		if ok && (!strings.HasPrefix(uri, template.Prefix()) || len(uri) < template.Literals()) {
			t.Errorf("%q matches without its literals", uri)
		}
		for name, value := range got {
			if !slices.Contains(template.Vars(), name) || !utf8.ValidString(value) {
				t.Errorf("got %q = %q", name, value)
			}
		}
	})
}

func FuzzRoundTrip(f *testing.F) {
	f.Add("a/b%2F", "c&d=#é")
	template := parse(f, "x://{p}/y{?q}")
	escape := func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }
	f.Fuzz(func(t *testing.T, p, q string) {
		if p == "" || !utf8.ValidString(p) || !utf8.ValidString(q) || len(p+q) > 10_000 {
			return
		}
		if got, _ := template.Match("x://" + escape(p) + "/y?q=" + escape(q)); !maps.Equal(got, vars{"p": p, "q": q}) {
			t.Errorf("got %q", got)
		}
	})
}
