package sqlsource

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// maxKeys is one more than a completion can hold, so that it can say there are more.
	maxKeys = 101
	// maxBlurb bounds a table's description, so that a page of 1,000 fits a reply.
	maxBlurb = 180
)

var notInHosts = regexp.MustCompile(`[^a-z0-9_-]+`)

// uri keeps apart the resources of several databases behind one endpoint.
func (s *Source) uri(path string) string {
	return "db://" + notInHosts.ReplaceAllString(strings.ToLower(s.name), "-") + "/" + path
}

func (s *Source) tableURI(table string) string { return s.uri("tables/" + escape(table)) }

func (s *Source) rowURI(table, key string) string { return s.tableURI(table) + "/rows/" + escape(key) }

// escape expands a template's variable, as RFC 6570 does.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// addResources makes the resources those of c, and announces how they differ from old's.
func (s *Source) addResources(old, c *catalog) {
	kedge.AddResource(s.server, mcp.Resource{
		URI: s.uri("schema"), Name: "schema", Title: "Schema of " + s.title, MIMEType: "text/plain",
		Description: "Every table with its columns and relations: " + c.headline(hintTables) + ".",
	}, forHost(s, func(ctx context.Context, _ string) (string, error) { return s.describeTables(ctx, describeInput{}) }))
	for _, t := range c.Tables {
		kedge.AddResource(s.server, mcp.Resource{
			URI: s.tableURI(t.Name), Name: t.Name, MIMEType: "text/plain",
			Description: phrase.Clip(fmt.Sprintf("The %s %s%s: %s", t.Kind, t.SQL, remark(t.Comment, maxBlurb/2), mention(columnNames(t), 30, c.quote)), maxBlurb),
		}, forHost(s, func(ctx context.Context, _ string) (string, error) {
			return s.describeTables(ctx, describeInput{Tables: []string{t.Name}})
		}))
	}
	if old == nil {
		s.addRows()
		return
	}
	for _, t := range old.Tables {
		now := c.byName[t.Name]
		if now == nil {
			s.server.RemoveResource(s.tableURI(t.Name))
		}
		if !reflect.DeepEqual(t, now) || len(old.referrers[t.Name]) != len(c.referrers[t.Name]) {
			s.server.ResourceUpdated(s.tableURI(t.Name))
		}
	}
	if !reflect.DeepEqual(old.Schema, c.Schema) {
		s.server.ResourceUpdated(s.uri("schema"))
	}
}

func (s *Source) addRows() {
	pattern := s.uri("tables/{table}/rows/{key}")
	kedge.AddTemplate(s.server, mcp.Template{
		URITemplate: pattern, Name: "row", Title: "A row of " + s.title, MIMEType: "application/json",
		Description: "One row, by its table and its key. The parts of a compound key are separated by commas.",
	}, forHost(s, s.readRow))
	kedge.AddCompletion(s.server, mcp.TemplateRef(pattern), "table", s.completeTable(func(t *engine.Table) bool { return len(t.Key) > 0 }))
	kedge.AddCompletion(s.server, mcp.TemplateRef(pattern), "key", func(ctx context.Context, typed string, filled map[string]string) ([]string, error) {
		return forHost(s, s.completeKey)(ctx, rowInput{filled["table"], typed})
	})
}

// forHost is [timed] for what is not a tool, whose error a client sees only if it is the protocol's.
func forHost[In, Out any](s *Source, run func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (Out, error) {
		out, err := timed(s, run)(ctx, in)
		if _, bare := errors.AsType[*mcp.Error](err); err != nil && !bare && !errors.Is(err, fs.ErrNotExist) {
			err = mcp.Errorf(mcp.CodeInternal, "%v", err)
		}
		return out, err
	}
}

type rowInput struct {
	Table string `json:"table"`
	Key   string `json:"key"`
}

func (s *Source) readRow(ctx context.Context, in rowInput) (string, error) {
	c, err := s.refresh(ctx)
	if err != nil {
		return "", err
	}
	t := c.find(in.Table)
	key := parseKey(t, in.Key)
	if key == nil {
		return "", fs.ErrNotExist
	}
	var row []byte
	err = s.db.Query(ctx, c.withKey("SELECT "+c.list(columnNames(t))+" FROM "+t.SQL, t, key), engine.RowFunc(func(values []engine.Value) bool {
		row = s.encodeRow(t, values)
		return true
	}))
	if err == nil && row == nil || errors.Is(err, engine.ErrValue) {
		return "", fs.ErrNotExist
	}
	return string(row), err
}

// encodeRow returns a row as an object, with its longest values cut until it fits a reply.
func (s *Source) encodeRow(t *engine.Table, values []engine.Value) []byte {
	for n := s.room(); ; n /= 2 {
		row := []byte{'{'}
		for i := 0; i < len(values) && len(row) <= s.room(); i++ {
			row = append(appendCut(append(jsonx.AppendQuote(row, t.Columns[i].Name), ':'), values[i], n), ',')
		}
		if row[len(row)-1] = '}'; quotedSize(row) <= s.room() {
			return row
		} else if n == 0 {
			return []byte(`{"error":"the row has too many columns for one reply"}`)
		}
	}
}

// withKey narrows sql, which selects from t, to the row with key.
func (c *catalog) withKey(sql string, t *engine.Table, key []engine.Value) engine.Statement {
	st := engine.Statement{Args: map[string]engine.Value{}, Generated: true}
	var terms []string
	for i, v := range key {
		name := "k" + strconv.Itoa(i)
		if st.Args[name] = v; v.Kind == engine.Null { // which SQLite allows in a key
			terms = append(terms, c.quote(t.Key[i])+" IS NULL")
		} else {
			terms = append(terms, c.quote(t.Key[i])+" = @"+name)
		}
	}
	st.SQL = sql + " WHERE " + strings.Join(terms, " AND ")
	return st
}

// completeTable completes the names of the tables that suit: those that start
// with what was typed, then those that contain it.
func (s *Source) completeTable(suits func(*engine.Table) bool) kedge.Completer {
	return func(ctx context.Context, typed string, _ map[string]string) ([]string, error) {
		c, err := forHost(s, func(ctx context.Context, _ string) (*catalog, error) { return s.refresh(ctx) })(ctx, typed)
		if err != nil {
			return nil, err
		}
		var first, second []string
		for _, t := range c.Tables {
			if at := strings.Index(strings.ToLower(t.Name), strings.ToLower(typed)); at == 0 && suits(t) {
				first = append(first, t.Name)
			} else if at > 0 && suits(t) {
				second = append(second, t.Name)
			}
		}
		return append(first, second...), nil
	}
}

func (s *Source) completeKey(ctx context.Context, in rowInput) (keys []string, err error) {
	c, err := s.refresh(ctx)
	if err != nil {
		return nil, err
	}
	t := c.find(in.Table)
	if t == nil || len(t.Key) == 0 {
		return nil, nil
	}
	start, _, _ := strings.Cut(in.Key, ",")
	st := engine.Statement{
		SQL: fmt.Sprintf("SELECT %s FROM %s WHERE substr(CAST(%s AS text), 1, %d) = @start ORDER BY %[1]s",
			c.list(t.Key), t.SQL, c.quote(t.Key[0]), utf8.RuneCountInString(start)),
		Args: map[string]engine.Value{"start": {Kind: engine.Text, Bytes: []byte(start)}}, Generated: true,
	}
	if len(t.Key) == 1 {
		st.SQL += " LIMIT " + strconv.Itoa(maxKeys)
	}
	wait, cancel := context.WithTimeout(ctx, listWait) // someone is typing
	defer cancel()
	err = s.db.Query(wait, st, engine.RowFunc(func(row []engine.Value) bool {
		if key := formatKey(t, row); key != "" && len(key) <= maxKey && strings.HasPrefix(key, in.Key) {
			keys = append(keys, key)
		}
		return len(keys) < maxKeys
	}))
	if wait.Err() != nil {
		return keys, nil
	}
	return keys, err
}
