package sqlsource

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	maxHits = 20
	// maxMatches bounds the columns that one hit shows.
	maxMatches = 8
	maxKey     = 1000
	// A table with more rows than this is searched through an index, if it has a
	// key. Any other is read afresh by every search.
	largeTable = 10_000
)

type searchInput struct {
	Text   string   `json:"text" minLength:"1" maxLength:"500" doc:"Words that a record must all contain, such as a name. Plain text: no wildcards, quotes or operators."`
	Tables []string `json:"tables,omitempty" maxItems:"100" doc:"Names of the tables or views to search. Leave out to search every table."`
}

type searchResult struct {
	Hits      []hit  `json:"hits" doc:"The best matches first."`
	Total     int    `json:"total" doc:"How many rows matched."`
	Truncated bool   `json:"truncated" doc:"Whether some matches or tables were, or may have been, left out."`
	Note      string `json:"note,omitempty" doc:"What was left out, and why."`
}

type hit struct {
	Table   string                     `json:"table"`
	Key     map[string]json.RawMessage `json:"key" doc:"The columns by which run_query finds the whole row."`
	Matches map[string]json.RawMessage `json:"matches" doc:"The matching text, by column."`
	score   int
	link    mcp.Resource
}

// A search is one call of search_records. Every hit is a row that it has just
// read from the database.
type search struct {
	*Source
	*matcher
	catalog *catalog

	hits []hit
	// totals counts the matching rows of each table.
	totals map[string]int
	// late names the tables that time ran out for, and gaps says what others may lack.
	late, gaps []string
}

func (s *Source) searchRecords(ctx context.Context, in searchInput) (mcp.Object, error) {
	m := newMatcher(in.Text)
	if len(m.words) == 0 {
		return nil, errors.New("text is blank; give a word to search for")
	}
	c, err := s.refresh(ctx)
	if err != nil {
		return nil, err
	}
	tables, err := c.searched(in.Tables)
	if err != nil {
		return nil, err
	}
	find := &search{Source: s, matcher: m, catalog: c, totals: map[string]int{}}
	// Small tables go first, so that the time limit costs as few as it can.
	var indexed, keyless []*engine.Table
	for _, t := range tables {
		switch {
		case !find.isLarge(ctx, t):
			find.scan(ctx, t)
		case len(t.Key) > 0:
			indexed = append(indexed, t)
		default:
			keyless = append(keyless, t)
		}
	}
	if err := find.scanIndexes(ctx, indexed); err != nil {
		return nil, err
	}
	for _, t := range keyless {
		find.scan(ctx, t)
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil, ctx.Err()
	}
	return find.result()
}

// searched returns the named tables, or else all whose rows are their own.
func (c *catalog) searched(names []string) (tables []*engine.Table, err error) {
	if len(names) == 0 {
		return slices.DeleteFunc(slices.Clone(c.ranked), func(t *engine.Table) bool { return t.Kind != engine.Stored && t.Kind != engine.Virtual }), nil
	}
	for _, name := range names {
		if t := c.find(name); t == nil {
			return nil, fmt.Errorf("no table %q. %s", phrase.Clip(name, maxName), c.tableHint(name))
		} else if !slices.Contains(tables, t) {
			tables = append(tables, t)
		}
	}
	return tables, nil
}

// searchedColumns puts the key first. In SQLite any column may hold text,
// whatever its declared type.
func searchedColumns(t *engine.Table) []string {
	columns := slices.Clone(t.Key)
	for _, column := range t.Columns {
		if column.Holds != engine.Blob && !slices.Contains(t.Key, column.Name) {
			columns = append(columns, column.Name)
		}
	}
	return columns
}

func (c *catalog) selectSearched(t *engine.Table) string {
	return "SELECT " + c.list(searchedColumns(t)) + " FROM " + t.SQL
}

// isLarge leaves any error for scan to meet.
func (s *search) isLarge(ctx context.Context, t *engine.Table) bool {
	if s.indexes.has(t) {
		return true
	}
	found, _ := engine.Count(ctx, s.db, engine.Statement{SQL: fmt.Sprintf("SELECT 1 FROM %s LIMIT 1 OFFSET %d", t.SQL, largeTable)})
	return found > 0
}

func (s *search) scan(ctx context.Context, t *engine.Table) {
	switch {
	case t.Problem != "":
		s.failed(t, errors.New(t.Problem))
	case searchedColumns(t) != nil:
		s.failed(t, s.read(ctx, t, engine.Statement{SQL: s.catalog.selectSearched(t), Generated: true}))
	}
}

func (s *search) scanIndexes(ctx context.Context, tables []*engine.Table) error {
	if tables == nil {
		return nil
	}
	asked := time.Now()
	version, err := s.db.Version(ctx)
	if err != nil && ctx.Err() == nil {
		return err
	}
	var builds []<-chan struct{}
	for _, t := range tables {
		if build := s.indexes.update(s.catalog, t, version); build != nil {
			builds = append(builds, build)
		}
	}
	wait, cancel := context.WithTimeout(ctx, min(buildWait, s.opts.Timeout/2))
	defer cancel()
	for _, build := range builds {
		select {
		case <-build:
		case <-wait.Done():
		}
	}
	for _, t := range tables {
		x, gap := s.indexes.open(t, version, asked)
		if gap != "" {
			s.gaps = append(s.gaps, fmt.Sprintf("The index of %s %s. ", s.mention(t.Name), gap))
		}
		if x != nil {
			s.failed(t, s.scanIndex(ctx, t, x))
			x.use(-1)
		}
	}
	return nil
}

// scanIndex reads the rows that x nominates, and judges them as they are now.
func (s *search) scanIndex(ctx context.Context, t *engine.Table, x *index) error {
	keys, total, err := x.scan(ctx, s.matcher, len(t.Key), maxHits)
	s.totals[t.Name] += total - len(keys)
	for _, key := range keys {
		if err == nil {
			err = s.read(ctx, t, s.catalog.withKey(s.catalog.selectSearched(t), t, key))
		}
	}
	return err
}

// read scores the rows that st selects from t.
func (s *search) read(ctx context.Context, t *engine.Table, st engine.Statement) error {
	columns, matches := searchedColumns(t), 0
	err := s.db.Query(ctx, st, engine.RowFunc(func(row []engine.Value) bool {
		if score := s.scoreRow(row); score > 0 {
			if matches++; len(s.hits) < maxHits || score > s.hits[maxHits-1].score {
				s.hits = keepBest(s.hits, s.newHit(t, columns, row, score), maxHits, func(h hit) int { return h.score })
			}
		}
		return true
	}))
	s.totals[t.Name] += matches
	return err
}

func (s *search) failed(t *engine.Table, err error) {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		s.late = append(s.late, t.Name)
	case err != nil:
		s.gaps = append(s.gaps, fmt.Sprintf("Could not search %s: %s. ", s.mention(t.Name), phrase.Clip(err.Error(), 200)))
	}
}

func (s *search) mention(tables ...string) string { return mention(tables, 5, s.catalog.spell) }

func (s *search) newHit(t *engine.Table, columns []string, row []engine.Value, score int) hit {
	h := hit{Table: t.Name, Key: map[string]json.RawMessage{}, Matches: map[string]json.RawMessage{}, score: score}
	for i, v := range row {
		if i < len(t.Key) {
			h.Key[columns[i]] = appendCut(nil, v, maxKey)
		}
		if part, ok := s.snippet(v); ok && len(h.Matches) < maxMatches {
			h.Matches[columns[i]] = appendValue(nil, part)
		}
	}
	if key := formatKey(t, row[:len(t.Key)]); key != "" && len(key) <= maxKey {
		h.link = mcp.Resource{URI: s.rowURI(t.Name, key), Name: phrase.Clip(t.Name+" "+key, 2*maxName), MIMEType: "application/json"}
	}
	return h
}

func (s *search) result() (mcp.Object, error) {
	r := searchResult{Note: s.note()}
	for _, n := range s.totals {
		r.Total += n
	}
	// The note names tables, so it may outgrow the reserve.
	room := s.room() - cost(jsonx.Quote(r.Note))
	var links [][]byte
	for _, h := range s.hits {
		encoded, err1 := jsonx.Marshal(h)
		link, err2 := jsonx.Marshal(mcp.Link(h.link))
		if room -= cost(encoded) + cost([]byte(",")) + len(link); err1 != nil || err2 != nil || room < 0 {
			break
		}
		if r.Hits = append(r.Hits, h); h.link.URI != "" {
			links = append(links, link)
		}
	}
	if len(r.Hits) < r.Total {
		r.Note += fmt.Sprintf("These are the best %d of %d matching rows (%s). Add words, name tables, or use run_query.", len(r.Hits), r.Total, s.spread())
	}
	r.Note, r.Truncated = strings.TrimSpace(r.Note), r.Note != ""
	structured, err := jsonx.Marshal(r)
	return toolResult(structured, structured, links...), err
}

// note says which tables were not searched to their end.
func (s *search) note() (note string) {
	const named = 5
	if s.late != nil {
		note += fmt.Sprintf("Stopped at the time limit of %s before finishing %s. ", s.opts.Timeout, s.mention(s.late...))
	}
	note += strings.Join(s.gaps[:min(named, len(s.gaps))], "")
	if more := len(s.gaps) - named; more > 0 {
		note += "Rows may be missing from " + phrase.Count(more, "other table") + " too. "
	}
	return note
}

// spread says which tables hold the most matches.
func (s *search) spread() string {
	names := slices.DeleteFunc(tableNames(s.catalog.ranked), func(name string) bool { return s.totals[name] == 0 })
	slices.SortStableFunc(names, func(a, b string) int { return s.totals[b] - s.totals[a] })
	var parts []string
	for _, name := range names[:min(5, len(names))] {
		parts = append(parts, fmt.Sprintf("%d in %s", s.totals[name], s.mention(name)))
	}
	return strings.Join(parts, ", ")
}
