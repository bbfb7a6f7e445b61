package postgres

import (
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5"
)

var plainName = regexp.MustCompile(`^[\p{Ll}\p{Lo}_][\p{Ll}\p{Lo}\pN_]*$`)

// keywords are the words that the server does not take as names unless quoted.
type keywords []string

const selectKeywords = "SELECT to_json(word) FROM pg_get_keywords() WHERE catcode IN ('R', 'T')"

func (k keywords) quote(name string) string {
	if k != nil && plainName.MatchString(name) && !slices.Contains(k, name) {
		return name
	}
	return pgx.Identifier{name}.Sanitize()
}

// Quote implements [engine.DB].
func (db *DB) Quote(name string) string {
	if l := db.layout.Load(); l != nil {
		return l.keywords.quote(name)
	}
	return keywords(nil).quote(name)
}
