package sqlsource

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

const (
	maxHits = 20
	// maxMatches bounds the columns that one hit shows.
	maxMatches = 8
	maxKey     = 1000
	// Tables with more rows than this are searched last, so that the time limit
	// costs as few tables as it can.
	largeTable = 10_000
)

type searchInput struct {
	Text string `json:"text" minLength:"1" maxLength:"500" doc:"Words that a record must all contain, such as a name. Plain text: no wildcards, quotes or operators."`
}

type searchResult struct {
	Hits      []hit  `json:"hits" doc:"The best matches first."`
	Total     int    `json:"total" doc:"How many rows matched."`
	Truncated bool   `json:"truncated" doc:"Whether some matches or tables were left out."`
	Note      string `json:"note,omitempty" doc:"What was left out, and why."`
}

type hit struct {
	Table   string                     `json:"table"`
	Key     map[string]json.RawMessage `json:"key" doc:"The columns by which run_query finds the whole row."`
	Matches map[string]json.RawMessage `json:"matches" doc:"The matching text, by column."`
	score   int
}

// A search reads every row of every table, so it needs no index and is never
// out of date.
type search struct {
	*matcher
	db      engine.DB
	catalog *catalog

	hits []hit
	// totals counts the matching rows of each table.
	totals map[string]int
	// late names the tables that time ran out for, and failures says why others
	// were not read to their end.
	late, failures []string

	// These describe the table being read.
	table   *engine.Table
	columns []string
}

func (s *Source) searchRecords(ctx context.Context, in searchInput) (searchResult, error) {
	m := newMatcher(in.Text)
	if len(m.words) == 0 {
		return searchResult{}, errors.New("text is blank; give a word to search for")
	}
	c, err := s.refresh(ctx)
	if err != nil {
		return searchResult{}, err
	}
	find := &search{matcher: m, db: s.db, catalog: c, totals: map[string]int{}}
	var large []*engine.Table
	for _, t := range c.ranked {
		switch {
		case t.Kind == engine.View: // its rows are in the tables
		case find.isLarge(ctx, t):
			large = append(large, t)
		default:
			find.scan(ctx, t)
		}
	}
	for _, t := range large {
		find.scan(ctx, t)
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return searchResult{}, ctx.Err()
	}
	return find.result(s), nil
}

// isLarge leaves any error for scan to meet.
func (s *search) isLarge(ctx context.Context, t *engine.Table) bool {
	var found anyRow
	_ = s.db.Query(ctx, fmt.Sprintf("SELECT 1 FROM %s LIMIT 1 OFFSET %d", s.db.Quote(t.Name), largeTable), &found)
	return bool(found)
}

type anyRow bool

func (*anyRow) Columns([]string) {}

func (a *anyRow) Row([]engine.Value) bool {
	*a = true
	return false
}

func (s *search) scan(ctx context.Context, t *engine.Table) {
	// The key comes first. Any column may hold text, whatever its declared type.
	s.table, s.columns = t, slices.Clone(t.Key)
	for _, column := range t.Columns {
		if !column.Binary && !slices.Contains(t.Key, column.Name) {
			s.columns = append(s.columns, column.Name)
		}
	}
	var err error
	if t.Problem != "" {
		err = errors.New(t.Problem)
	} else {
		err = s.db.Query(ctx, "SELECT "+s.catalog.list(s.columns)+" FROM "+s.db.Quote(t.Name), s)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		s.late = append(s.late, t.Name)
	case err != nil:
		s.failures = append(s.failures, fmt.Sprintf("Could not search %s: %s. ", s.catalog.name(t.Name), shorten(err.Error(), 200)))
	}
}

func (*search) Columns([]string) {}

func (s *search) Row(row []engine.Value) bool {
	score := s.score(row)
	if score == 0 {
		return true
	}
	s.totals[s.table.Name]++
	rank := slices.IndexFunc(s.hits, func(h hit) bool { return h.score < score })
	if rank < 0 {
		rank = len(s.hits)
	}
	if rank < maxHits {
		s.hits = slices.Insert(s.hits[:min(len(s.hits), maxHits-1)], rank, s.newHit(row, score))
	}
	return true
}

func (s *search) newHit(row []engine.Value, score int) hit {
	h := hit{Table: s.table.Name, Key: map[string]json.RawMessage{}, Matches: map[string]json.RawMessage{}, score: score}
	for i, v := range row {
		if i < len(s.table.Key) {
			h.Key[s.columns[i]] = appendCut(nil, v, maxKey)
		}
		if part, ok := s.snippet(v); ok && len(h.Matches) < maxMatches {
			h.Matches[s.columns[i]] = appendValue(nil, part)
		}
	}
	return h
}

func (s *search) result(source *Source) searchResult {
	var r searchResult
	for _, n := range s.totals {
		r.Total += n
	}
	// The note names tables, so it may outgrow the reserve.
	gaps := s.gaps(source.opts)
	room := source.room() - cost(jsonx.Quote(gaps))
	for _, h := range s.hits {
		encoded, err := jsonx.Marshal(h)
		if room -= cost(encoded) + cost([]byte(",")); err != nil || room < 0 {
			break
		}
		r.Hits = append(r.Hits, h)
	}
	r.Note = gaps
	if len(r.Hits) < r.Total {
		r.Note += fmt.Sprintf("These are the best %d of %d matching rows (%s). Add words, or use run_query.", len(r.Hits), r.Total, s.spread())
	}
	r.Note, r.Truncated = strings.TrimSpace(r.Note), r.Note != ""
	return r
}

// gaps says which tables were not read to their end.
func (s *search) gaps(opts Options) (note string) {
	const named = 5
	if s.late != nil {
		note += fmt.Sprintf("Stopped at the time limit of %s before finishing %s. ", opts.Timeout, s.catalog.mention(s.late, named))
	}
	note += strings.Join(s.failures[:min(named, len(s.failures))], "")
	if more := len(s.failures) - named; more > 0 {
		note += "Nor " + count(more, "other table") + ". "
	}
	return note
}

// spread says which tables hold the most matches.
func (s *search) spread() string {
	names := slices.DeleteFunc(tableNames(s.catalog.ranked), func(name string) bool { return s.totals[name] == 0 })
	slices.SortStableFunc(names, func(a, b string) int { return s.totals[b] - s.totals[a] })
	var parts []string
	for _, name := range names[:min(5, len(names))] {
		parts = append(parts, fmt.Sprintf("%d in %s", s.totals[name], s.catalog.name(name)))
	}
	return strings.Join(parts, ", ")
}
