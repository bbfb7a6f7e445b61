package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/bench/internal/report"
)

// The rival database servers, which are npm packages under databases/.
const (
	dbHub   = "dbhub"
	toolbox = "toolbox"
)

const (
	textOverCSV = 1.3
	queryMemory = 60e6
	searchTime  = 200 * time.Millisecond
	// fewestPeople keeps a scaled table large enough to be searched through an index.
	fewestPeople = 12_000
)

// databaseSuite serves one SQLite table of a million people.
func databaseSuite() suite {
	return suite{"database", []workload{
		{"key", rowsLoad{title: "One row by key", rows: 1, lead: 2}.run},
		{"rows", rowsLoad{title: "100 rows", rows: 100, lead: 4}.run},
		{"text", textSize},
		{"million", everyRow},
		{"search", warmSearch},
	}}
}

func (b *bench) people() int { return max(fewestPeople, b.scaled(1_000_000)) }

// personCSV returns a row of the table, as peopleFile makes it.
func personCSV(id int) string {
	return fmt.Sprintf("%d,Person %[1]d,person%[1]d@example.com,Town %d,%d.25\n", id, id%997, id%5000)
}

func (b *bench) peopleFile() (string, error) {
	path, err := filepath.Abs(filepath.Join(b.lab.Dir, "people.sqlite"))
	if _, missing := os.Stat(path); err != nil || missing == nil {
		return path, err
	}
	conn, err := sqlite3.Open(path)
	if err != nil {
		return "", err
	}
	return path, errors.Join(conn.Exec(fmt.Sprintf(`CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT, email TEXT, city TEXT, balance REAL);
		INSERT INTO people SELECT value, 'Person ' || value, 'person' || value || '@example.com', 'Town ' || (value %% 997), value %% 5000 + 0.25
		FROM generate_series(1, %d)`, b.people())), conn.Close())
}

// serveDatabase starts the named server.
func serveDatabase(b *bench, name string) (*server, error) {
	path, err := b.peopleFile()
	if err != nil {
		return nil, err
	}
	return b.serveForeign(b.inFlight, func(address string) ([]string, error) {
		host, port, _ := strings.Cut(address, ":")
		switch name {
		case kedge:
			return b.kedgeServe(address, "--db", path)
		case toolbox:
			program, err := npmProgram("databases", "@toolbox-sdk/server-linux-x64/bin/toolbox")
			return []string{"env", "SQLITE_DATABASE=" + path, program, "--prebuilt", "sqlite", "--address", host, "--port", port, "--disable-version-check", "--log-level", "ERROR"}, err
		}
		program, err := npmProgram("databases", ".bin/dbhub")
		return []string{"node", program, "--transport", "http", "--host", host, "--port", port, "--dsn", "sqlite://" + path}, err
	})
}

// withDatabase starts the named server afresh for use.
func withDatabase[T any](b *bench, name string, use func(*server) (T, error)) (none T, _ error) {
	defer b.scope()()
	s, err := serveDatabase(b, name)
	if err != nil {
		return none, err
	}
	return use(s)
}

type object = load.Object

func toolCall(tool string, arguments object) load.Call {
	return load.Call{Method: "tools/call", Name: tool, Params: object{"name": tool, "arguments": arguments}}
}

func sqlCall(name, sql string) load.Call {
	if name == kedge {
		return toolCall("run_query", object{"sql": sql})
	}
	return toolCall("execute_sql", object{"sql": sql})
}

// read makes call once, and returns its result and the text that a model would
// read, which must have each of the wanted parts.
func (s *server) read(call load.Call, want ...string) (result json.RawMessage, text string, err error) {
	if result, err = s.Once(call); err != nil {
		return nil, "", err
	}
	var parsed struct {
		Content []struct{ Text string }
		IsError bool
	}
	err = json.Unmarshal(result, &parsed)
	var all strings.Builder
	for _, block := range parsed.Content {
		all.WriteString(block.Text)
	}
	for _, part := range want {
		if parsed.IsError || !strings.Contains(all.String(), part) {
			return nil, "", fmt.Errorf("want %q in %.400s", part, result)
		}
	}
	return result, all.String(), err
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

type rowsLoad struct {
	title string
	rows  int
	// lead is the factor by which Kedge should outrun the faster rival.
	lead float64
}

func (l rowsLoad) run(b *bench) error {
	sql, emails := selectPeople(l.rows)
	c := contest{title: "Database: calls a second", rivals: []string{dbHub, toolbox}, figure: callsASecond}
	_, err := b.enter(c, l.title, l.lead, nil, func(name string) (*subject, error) {
		s, err := serveDatabase(b, name)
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

func textSize(b *bench) error {
	t := report.Table{Title: "Database: The model's text for 100 rows", Columns: []string{"", "Text", "Over CSV", "Whole result"}}
	sql, emails := selectPeople(100)
	csv := "id,name,email,city,balance\n"
	for id := range 100 {
		csv += personCSV(firstPerson + id)
	}
	for _, name := range b.among(kedge, dbHub, toolbox) {
		sizes, err := withDatabase(b, name, func(s *server) ([2]float64, error) {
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

// A oneCall is what a single call took.
type oneCall struct{ seconds, bytes, peak float64 }

func (s *server) time(call load.Call, want ...string) (oneCall, error) {
	began := time.Now()
	result, _, err1 := s.read(call, want...)
	took := time.Since(began)
	peak, err2 := s.PeakMemory()
	return oneCall{took.Seconds(), float64(len(result)), peak}, errors.Join(err1, err2)
}

// printCalls prints the median of each name's calls, and returns those.
func (b *bench) printCalls(title string, names []string, all map[string][]oneCall) map[string]oneCall {
	t := report.Table{Title: title, Columns: []string{"", "Time", "Result", "Peak memory"}}
	medians := map[string]oneCall{}
	for _, name := range names {
		m := oneCall{
			report.Median(all[name], func(c oneCall) float64 { return c.seconds }),
			report.Median(all[name], func(c oneCall) float64 { return c.bytes }),
			report.Median(all[name], func(c oneCall) float64 { return c.peak }),
		}
		medians[name] = m
		t.Add(name, report.Seconds(m.seconds), report.Bytes(m.bytes), report.Bytes(m.peak))
	}
	t.Print(b.out)
	return medians
}

// everyRow sends a query with no LIMIT. Kedge stops at its cap on rows, and the rivals have none by default.
func everyRow(b *bench) error {
	title, names := "Database: SELECT * of "+report.Count(b.people())+" rows", b.among(kedge, dbHub, toolbox)
	all, err := interleave(b, names, func(name string) (oneCall, error) {
		return withDatabase(b, name, func(s *server) (oneCall, error) {
			return s.time(sqlCall(name, "SELECT * FROM people"), "person1000@example.com")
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
func warmSearch(b *bench) error {
	if len(b.among(kedge)) == 0 {
		return nil
	}
	const first, one, every = "first search", "one row matches", "every row matches"
	title := "Database: A search of " + report.Count(b.people()) + " rows by Kedge"
	search := func(text string) load.Call { return toolCall("search_records", object{"text": text}) }
	rare, total := search(fmt.Sprintf("PERSON%d@", b.people())), fmt.Sprintf(`"total":%d,`, b.people())
	all, err := withDatabase(b, kedge, func(s *server) (map[string][]oneCall, error) {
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
