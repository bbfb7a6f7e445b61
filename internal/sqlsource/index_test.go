package sqlsource

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
	"github.com/kedge-mcp/kedge/internal/sqlsource/sqlitetest"
)

func TestBlocksMatchAsRowsDo(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("aÁb1 \n")), 0, 5, -1)
	rapid.Check(t, func(t *rapid.T) {
		m := newMatcher("a " + text.Draw(t, "search"))
		var records []byte
		var want, got []int
		for _, texts := range rapid.SliceOf(rapid.SliceOfN(text, 2, 2)).Draw(t, "rows") {
			row := []engine.Value{{Kind: engine.Text, Bytes: []byte(texts[0])}, {Kind: engine.Number, Bytes: []byte("11")}, {Kind: engine.Text, Bytes: []byte(texts[1])}}
			if score := m.scoreRow(row); score > 0 {
				want = append(want, score, len(records))
			}
			records = appendRecord(records, &m.folder, row)
		}
		m.each(records, func(score, start int) { got = append(got, score, start) })
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestIndexSaysWhatItLacks(t *testing.T) {
	path := sqlitetest.Create(t, `PRAGMA journal_mode = WAL; CREATE TABLE parts (id INTEGER PRIMARY KEY, name);
		INSERT INTO parts SELECT value, 'stainless steel shackle no' || value FROM generate_series(1, 15000)`)
	search := func(s *Source, text string, want ...string) {
		t.Helper()
		result, err := s.searchRecords(t.Context(), searchInput{Text: text})
		for _, part := range want {
			if got := string(result.Get("structuredContent")); err != nil || !strings.Contains(got, part) {
				t.Errorf("want %q in %.400s (error %v)", part, got, err)
			}
		}
	}
	open := func(limit int64) *Source {
		s, err := Open(t.Context(), path, nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = s.Close() })
		s.indexes.limit = limit
		return s
	}
	search(open(blockBytes+100), "no14999", `"hits":[]`, `"truncated":true`, "limit on the size of indexes")

	writer := sqlitetest.Write(t, path, "UPDATE parts SET name = 'cleat' WHERE id = 1")
	s := open(maxIndexBytes)
	search(s, "no14999", `"total":1,"truncated":false`)
	s.indexes.tables["parts"].took = time.Hour // so that it rests
	search(s, "no14999", `"total":1,"truncated":false`)
	if err := writer.Exec("DELETE FROM parts WHERE id = 14999; UPDATE parts SET name = 'bent no14998' WHERE id = 14998"); err != nil {
		t.Fatal(err)
	}
	search(s, "no14999", `"hits":[],"total":0,"truncated":true`, "The index of parts is behind")
	search(s, "no14998", `"name":"bent no14998"`)
}
