package suggest_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/suggest"
)

func TestNearest(t *testing.T) {
	candidates := []string{"id", "limit", "customer_id", "search_records", "run_query", "query", "größe", "tab1", "tab2", "tab3", "tab4"}
	for name, want := range map[string][]string{
		"limt":       {"limit"},
		"lmiit":      {"limit"},
		"ID":         {"id"},
		"customerId": {"customer_id"},
		"search":     {"search_records"},
		"Query":      {"query", "run_query"},
		"GRÖSE":      {"größe"},
		"tab4":       {"tab4", "tab1", "tab2"},
		"weather":    nil,
		"ix":         nil,
		"":           nil,
	} {
		if got := suggest.Nearest(name, candidates); !slices.Equal(got, want) {
			t.Errorf("Nearest(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestNearestIgnoresWhatIsOverItsBounds(t *testing.T) {
	huge, longest := strings.Repeat("a", 1<<20), strings.Repeat("a", 128)
	if got := suggest.Nearest(huge, []string{huge, "aaa"}); got != nil {
		t.Errorf("got %d names for a huge one", len(got))
	}
	if got := suggest.Nearest(longest, []string{huge, longest, longest}); !slices.Equal(got, []string{longest}) {
		t.Errorf("got %d names, want the longest allowed, once", len(got))
	}
}
