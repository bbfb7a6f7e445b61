package rank_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/rank"
)

var fields = []rank.Field{{Name: "title", Weight: 1}, {Name: "body", Weight: 0.5}}

var shelf = []rank.Document{
	{"list_invoices", "Shows the invoices of a customer."},
	{"list_invoice_lines", "Shows the lines of an invoice."},
	{"createPullRequest", "Opens one on GitHub."},
	{"HTTPServerStatus", "Checks URLs."},
	{"weatherforecast", "Rain or shine."},
	{"café", "Réserver une table"},
	{"счета", "Показать счета клиента"},
	{"天気", "明日の天気予報を調べる"},
	{"อากาศ", "พยากรณ์อากาศวันนี้"},
	{"주문", "고객의 주문을 취소합니다"},
	{"मौसम", "आज का मौसम बताएं"},
	{"report_2023", "Yearly figures."},
	{"", ""},
}

func TestSearch(t *testing.T) {
	index := rank.New(fields, shelf)
	for query, want := range map[string]string{
		"list my invoices":  "list_invoices",
		"invoice lines":     "list_invoice_lines",
		"customers":         "list_invoices",
		"custommer":         "list_invoices",
		"pull requests":     "createPullRequest",
		"github":            "createPullRequest",
		"http server":       "HTTPServerStatus",
		"url":               "HTTPServerStatus",
		"forecast":          "weatherforecast",
		"CAFE":              "café",
		"re\u0301server":    "café",
		"клиенту":           "счета",
		"天気はどうですか":          "天気",
		"พยากรณ์":           "อากาศ",
		"취소":                "주문",
		"मौसम कैसा है":      "मौसम",
		"2023":              "report_2023",
		"2024":              "",
		"":                  "",
		"zebra \xff\x00 ?!": "",
	} {
		var got string
		if hits := index.Search(query, 1); hits != nil {
			got = shelf[hits[0].Doc][0]
		}
		if got != want {
			t.Errorf("%q found %q, want %q", query, got, want)
		}
	}
	if hits := rank.New(fields, nil).Search("anything", 5); hits != nil {
		t.Errorf("an empty index found %v", hits)
	}
}

func TestWeightsAndTies(t *testing.T) {
	index := rank.New(fields, []rank.Document{{"rope", "anchor"}, {"anchor", "rope"}, {"anchor", "rope"}})
	var order []int
	for _, hit := range index.Search("anchor", 9) {
		order = append(order, hit.Doc)
	}
	if !slices.Equal(order, []int{1, 2, 0}) {
		t.Errorf("the order is %v", order)
	}
}

func TestExplain(t *testing.T) {
	var got []string
	for _, m := range rank.New(fields, shelf).Explain("Invoice zebra customers", 0) {
		got = append(got, m.Query+" "+m.Word+" "+m.Field)
	}
	if want := []string{"Invoice invoices title", "customers customer body", "Invoice invoices body"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSimilarity(t *testing.T) {
	index := rank.New(fields, shelf)
	if s, shared := index.Similarity(0, 1); s < 0.3 || s > 0.9 || !slices.Equal(shared, []string{"invoices", "list", "Shows"}) {
		t.Errorf("two tools for invoices: %v, %q", s, shared)
	}
	if s, _ := index.Similarity(2, 2); !near(s, 1) {
		t.Errorf("a document with itself: %v", s)
	}
	if s, shared := index.Similarity(0, len(shelf)-1); s != 0 || shared != nil {
		t.Errorf("with an empty document: %v, %q", s, shared)
	}
}

func TestTopicsCoverTheDocuments(t *testing.T) {
	docs := []rank.Document{{"get_order_line", ""}, {"get_order_line_tax", ""}, {"get_order_line_2", ""}, {"get_stock", ""}}
	if got := rank.New(fields, docs).Topics(0, 2, "get"); !slices.Equal(got, []string{"order", "stock"}) {
		t.Errorf("got %q", got)
	}
}

// Scores are worked out in two ways, for speed and for explanation.
func TestFastAndSlowAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	docs := corpus(random, 150)
	index := rank.New(fields, docs)
	for i := range docs[:30] {
		query := sentence(random, 6)
		hits := index.Search(query, 5)
		if all := index.Search(query, len(docs)); len(hits) == 0 || !slices.Equal(hits, all[:len(hits)]) {
			t.Fatalf("%q: the first five are %v of %v", query, hits, all)
		}
		for _, hit := range hits {
			var sum float64
			for _, m := range index.Explain(query, hit.Doc) {
				sum += m.Score
			}
			if !near(sum, hit.Score) {
				t.Errorf("%q: the parts of %v add up to %v", query, hit, sum)
			}
		}
		for _, hit := range index.Similar(i, 3) {
			if s, _ := index.Similarity(hit.Doc, i); hit.Doc == i || !near(s, hit.Score) {
				t.Errorf("%d: %v has the similarity %v", i, hit, s)
			}
		}
	}
}

func TestAnIndexIsNotMuchLargerThanItsText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	docs, text := make([]rank.Document, 5000), 0
	for i := range docs {
		docs[i] = rank.Document{sentence(random, 3), sentence(random, 100)}
		text += len(docs[i][0]) + len(docs[i][1])
	}
	live := func() int {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int(m.HeapAlloc)
	}
	before := live()
	index := rank.New(fields, docs)
	index.Search(docs[0][0], 5)
	if size := live() - before; size > 2*text {
		t.Errorf("the index of %d bytes takes %d", text, size)
	}
	runtime.KeepAlive(index)
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-4*max(a, 1) }

// sentence has made-up words, a few of them common and most rare.
func sentence(random *rand.Rand, n int) string {
	syllables := strings.Fields("an ker ro pe sail do ck ti de ma st hul")
	var text strings.Builder
	for range n {
		for k := int(math.Pow(5000, random.Float64())) + len(syllables); k > 0; k /= len(syllables) {
			text.WriteString(syllables[k%len(syllables)])
		}
		text.WriteString([]string{" ", "s ", "ing the "}[random.IntN(3)])
	}
	return text.String()
}

func corpus(random *rand.Rand, n int) (docs []rank.Document) {
	for i := range n {
		docs = append(docs, rank.Document{fmt.Sprint(sentence(random, 3), i), sentence(random, 40)})
	}
	return docs
}

func BenchmarkIndexOf5000(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	docs := corpus(random, 5000)
	index := rank.New(fields, docs)
	b.Run("build", func(b *testing.B) {
		for b.Loop() {
			rank.New(fields, docs)
		}
	})
	b.Run("search", func(b *testing.B) {
		for b.Loop() {
			index.Search(sentence(random, 12), 5)
		}
	})
	b.Run("similar", func(b *testing.B) {
		for b.Loop() {
			index.Similar(random.IntN(len(docs)), 3)
		}
	})
}
