package sqlite

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

var plainName = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

// reserved are the keywords that do not name a column or table unless quoted.
var reserved = strings.Fields(`
	ADD ALL ALTER AND AS AUTOINCREMENT BETWEEN CASE CAST CHECK COLLATE COMMIT CONSTRAINT CREATE CROSS
	CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP DEFAULT DEFERRABLE DELETE DISTINCT DROP ELSE ESCAPE EXCEPT
	EXISTS FOREIGN FROM FULL GROUP HAVING IN INDEX INDEXED INNER INSERT INTERSECT INTO IS ISNULL JOIN LEFT
	LIMIT NATURAL NOT NOTHING NOTNULL NULL ON OR ORDER OUTER PRIMARY RAISE REFERENCES RETURNING RIGHT SELECT
	SET TABLE THEN TO TRANSACTION UNION UNIQUE UPDATE USING VALUES WHEN WHERE WITH`)

// Quote implements [engine.DB].
func (*DB) Quote(name string) string { return quote(name) }

func quote(name string) string {
	if plainName.MatchString(name) && !slices.Contains(reserved, strings.ToUpper(name)) {
		return name
	}
	return sqlite3.QuoteIdentifier(name)
}
