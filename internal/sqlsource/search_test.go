package sqlsource_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/sqlsource"
	"github.com/kedge-mcp/kedge/internal/sqlsource/sqlitetest"
)

type hits struct {
	Hits []struct {
		Key     map[string]json.RawMessage `json:"key"`
		Matches map[string]string          `json:"matches"`
	} `json:"hits"`
	Total     int    `json:"total"`
	Truncated bool   `json:"truncated"`
	Note      string `json:"note"`
}

func TestSearch(t *testing.T) {
	u := serve(t, `CREATE TABLE t (id TEXT PRIMARY KEY, a VARCHAR(40), b STRING, n INT); INSERT INTO t VALUES
		('1', 'Luís', 'Gonçalves', NULL), ('2', 'Weißmüller', 'Bjørn', NULL), ('3', 'Łódź', 'Βόλος', 70174),
		('4', 'O''Brien & Co.', '50% off_peak', NULL), ('5', '東京タワー', 'МОСКВА', NULL), ('6', 'a "b" \ (c*) OR -d', NULL, NULL),
		('7', 'Hannah', NULL, NULL), ('8', 'Annabel', NULL, NULL), ('9', 'Lee, Anna', NULL, NULL), ('10', 'Anna', NULL, NULL),
		('11', 'Anna Lee', NULL, NULL), ('12', x'616e6e61', NULL, NULL)`, nil)
	for text, want := range map[string]string{
		"Goncalves": "1", " goncalves\tLUIS ": "1", "luis bjorn": "", "WEISSMULLER bjorn": "2", "lodz ΒΟΛΟΣ": "3",
		"70174": "3", "7017": "", "o’brien": "4", "%": "4", "_": "4", "f%k": "", "京タ": "5", "москва": "5",
		`"b"`: "6", `\`: "6", "(c*) OR -d": "6", "'; DROP TABLE t; --": "",
		"anna": "10 9 11 8 7", "anna lee": "11 9",
	} {
		got := structured[struct {
			Hits []struct {
				Key map[string]string `json:"key"`
			} `json:"hits"`
			Truncated bool `json:"truncated"`
		}](t, u.search(text))
		var ids []string
		for _, h := range got.Hits {
			ids = append(ids, h.Key["id"])
		}
		if strings.Join(ids, " ") != want || got.Truncated {
			t.Errorf("%q found %v (truncated %t), want %q", text, ids, got.Truncated, want)
		}
	}
	fails(t, u.search(" \u0301"), "blank")
}

func TestSearchEveryKindOfTable(t *testing.T) {
	u := serve(t, odd, nil)
	for text, want := range map[string]string{
		"brest":    `{"table":"Order","key":{"id":4},"matches":{"loud":"BREST","ship to":"Brest"}}`,
		"quoted":   `{"table":"Order","key":{"id":4},"matches":{"a\"b;--":"quoted"}}`,
		"halyard":  `{"table":"línea.items","key":{"n":2,"order":4},"matches":{"null":"halyard"}}`,
		"shadowed": `{"table":"log","key":{"_rowid_":1},"matches":{"rowid":"shadowed"}}`,
		"tiller":   `{"table":"notes","key":{"rowid":1},"matches":{"body":"spare tiller"}}`,
	} {
		succeeds(t, u.search(text), `"hits":[`+want+`],"total":1,"truncated":true`, "Could not search old: no such module: fts3")
	}
}

func TestSearchShowsTheMatchingPart(t *testing.T) {
	u := serve(t, `CREATE TABLE t (body); INSERT INTO t VALUES (printf('%.9000c Gonçalves %.9000c', 'é', 'ß'))`, nil)
	body := structured[hits](t, u.search("goncalves")).Hits[0].Matches["body"]
	expect.Contains(t, body, "…éé", "é Gonçalves ß", "ßß…")
	u.fits(3000)
}

func TestSearchKeepsTheBest(t *testing.T) {
	u := serve(t, `CREATE TABLE t (name); INSERT INTO t SELECT 'ropes' FROM generate_series(1, 10500); INSERT INTO t VALUES ('rope')`, nil)
	got := structured[hits](t, u.search("rope"))
	if len(got.Hits) != 20 || got.Total != 10501 || !got.Truncated || got.Hits[0].Matches["name"] != "rope" {
		t.Errorf("got %+v", got)
	}
	expect.Contains(t, got.Note, "best 20 of 10501", "10501 in t")
}

func TestSearchByteCap(t *testing.T) {
	u := serve(t, `CREATE TABLE t (id TEXT PRIMARY KEY); INSERT INTO t SELECT printf('rope %d %.900c', value, '"') FROM generate_series(1, 20)`,
		&sqlsource.Options{MaxBytes: 16_000})
	got := structured[hits](t, u.search("rope"))
	u.fits(16_000)
	if len(got.Hits) == 0 || !got.Truncated {
		t.Errorf("%d hits, truncated %t", len(got.Hits), got.Truncated)
	}
}

func TestSearchWaitsOnlySoLongForAnIndex(t *testing.T) {
	// Each row of the large table takes milliseconds to compute.
	u := serve(t, `CREATE TABLE a_large (n); INSERT INTO a_large SELECT value FROM generate_series(1, 10001);
		ALTER TABLE a_large ADD COLUMN slow AS (length(printf('%.*c', 2000000 + n, 'é')));
		CREATE TABLE small (name); INSERT INTO small VALUES ('rope')`, with(sqlsource.Config{Timeout: time.Second}))
	succeeds(t, u.search("rope"), `"table":"small"`, `"truncated":true`, "The index of a_large is incomplete")
}

func TestSearchTimeCap(t *testing.T) {
	u := serve(t, `CREATE TABLE small (name); INSERT INTO small VALUES ('rope'); CREATE VIEW endless AS `+sqlitetest.Endless,
		with(sqlsource.Config{Timeout: 500 * time.Millisecond}))
	r := u.callWith(t.Context(), "search_records", args{"text": "rope", "tables": []string{"small", "endless"}})
	succeeds(t, r, `"table":"small"`, `"truncated":true`, "time limit of 500ms before finishing endless.")
}
