package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/bench/internal/report"
)

const (
	textOverCSV = 1.3
	queryMemory = 60e6
	searchTime  = 200 * time.Millisecond
)

// databaseSuite serves one table of a million people.
func databaseSuite(name string, e engine, rowsLead float64) suite {
	return suite{name, []workload{
		{"key", func(b *bench) error { return e.rows(b, "One row by key", 1, usualLead) }},
		{"rows", func(b *bench) error { return e.rows(b, "100 rows", 100, rowsLead) }},
		{"text", e.textSize},
		{"million", e.everyRow},
		{"search", e.warmSearch},
	}}
}

// withDatabase starts the named server afresh for use.
func withDatabase[T any](b *bench, e engine, name string, use func(*server) (T, error)) (none T, _ error) {
	defer b.scope()()
	s, err := e.serve(b, name)
	if err != nil {
		return none, err
	}
	return use(s)
}

func sqlCall(name, sql string) load.Call {
	if name == kedge {
		return toolCall("run_query", object{"sql": sql})
	}
	return toolCall("execute_sql", object{"sql": sql})
}

const firstPerson = 4711

// selectPeople returns the query for n rows, and what its result must mention.
// No two calls have the same SQL, and none can be answered from a cache.
func selectPeople(n int) (sql string, emails []string) {
	for id := range n {
		emails = append(emails, fmt.Sprintf("person%d@example.com", firstPerson+id))
	}
	where := fmt.Sprintf("id BETWEEN %d AND %d", firstPerson, firstPerson+n-1)
	if n == 1 {
		where = fmt.Sprint("id = ", firstPerson)
	}
	return "SELECT * FROM people WHERE " + where + " AND 0 < " + load.Serial, emails
}

func (e engine) rows(b *bench, title string, n int, lead float64) error {
	sql, emails := selectPeople(n)
	c := contest{title: e.title + ": calls a second", rivals: []string{dbHub, toolbox}, figure: callsASecond}
	_, err := b.enter(c, title, lead, nil, func(name string) (*subject, error) {
		s, err := e.serve(b, name)
		if err != nil {
			return nil, err
		}
		call := sqlCall(name, sql)
		result, _, err := s.read(call, emails...)
		if err = cmp.Or(err, json.Unmarshal(result, &call.Want)); err != nil {
			return nil, err
		}
		return &subject{Process: s.Process, source: s.Repeat(call), jit: name == dbHub}, nil
	})
	return err
}

func (e engine) textSize(b *bench) error {
	t := report.Table{Title: e.title + ": the model's text for 100 rows", Columns: []string{"", "Text", "Over CSV", "Whole result"}}
	sql, emails := selectPeople(100)
	csv := "id,name,email,city,balance\n"
	for id := range 100 {
		csv += personCSV(firstPerson + id)
	}
	for _, name := range b.among(kedge, dbHub, toolbox) {
		sizes, err := withDatabase(b, e, name, func(s *server) ([2]float64, error) {
			result, text, err := s.read(sqlCall(name, sql), emails...)
			return [2]float64{float64(len(text)), float64(len(result))}, err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		ratio := sizes[0] / float64(len(csv))
		if t.Add(name, report.Bytes(sizes[0]), report.Times(ratio), report.Bytes(sizes[1])); name == kedge {
			b.judge(t.Title, "within "+report.Times(textOverCSV)+" of CSV", report.Times(ratio), ratio <= textOverCSV)
		}
	}
	t.Print(b.out)
	return nil
}

// everyRow sends a query with no LIMIT. Kedge stops at its cap on rows, and the rivals have none by default.
func (e engine) everyRow(b *bench) error {
	title, names := e.title+": SELECT * of "+report.Count(b.people())+" rows", b.among(kedge, dbHub, toolbox)
	all, err := interleave(b, names, func(name string) (oneCall, error) {
		return withDatabase(b, e, name, func(s *server) (oneCall, error) {
			return s.time(sqlCall(name, "SELECT * FROM people"), "000@example.com") // PostgreSQL may begin anywhere
		})
	})
	if err != nil {
		return err
	}
	if m, ran := b.printCalls(title, names, all)[kedge]; ran {
		b.judge(title, "under "+report.Bytes(queryMemory), report.Bytes(m.peak), m.peak < queryMemory)
	}
	return nil
}

// warmSearch has no rival: neither searches rows.
func (e engine) warmSearch(b *bench) error {
	if len(b.among(kedge)) == 0 {
		return nil
	}
	const first, one, every = "first search", "one row matches", "every row matches"
	title := e.title + ": a search of " + report.Count(b.people()) + " rows by Kedge"
	search := func(text string) load.Call { return toolCall("search_records", object{"text": text}) }
	rare, total := search(fmt.Sprintf("PERSON%d@", b.people())), fmt.Sprintf(`"total":%d,`, b.people())
	all, err := withDatabase(b, e, kedge, func(s *server) (map[string][]oneCall, error) {
		began := time.Now()
		cold, err := s.time(rare, `"total":1,"truncated":false`)
		for ; err != nil && time.Since(began) < time.Minute; time.Sleep(100 * time.Millisecond) { // the index is incomplete
			cold, err = s.time(rare, `"total":1,"truncated":false`)
		}
		cold.seconds = time.Since(began).Seconds()
		all := map[string][]oneCall{first: {cold}}
		for range b.rounds {
			few, err1 := s.time(rare, `"total":1,"truncated":false`)
			many, err2 := s.time(search("example person"), total)
			all[one], all[every], err = append(all[one], few), append(all[every], many), errors.Join(err, err1, err2)
		}
		return all, err
	})
	if err != nil {
		return err
	}
	medians := b.printCalls(title, []string{first, one, every}, all)
	slowest := max(medians[one].seconds, medians[every].seconds)
	b.judge(title, "warm, within "+searchTime.String(), report.Seconds(slowest), slowest <= searchTime.Seconds())
	return nil
}
