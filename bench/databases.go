package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// The rival database servers, which are npm packages under databases/.
const (
	dbHub   = "dbhub"
	toolbox = "toolbox"
)

// fewestPeople keeps a scaled table large enough to be searched through an index.
const fewestPeople = 12_000

func (b *bench) people() int { return max(fewestPeople, b.scaled(1_000_000)) }

// personCSV returns a row of the table, as peopleSQL makes it.
func personCSV(id int) string {
	return fmt.Sprintf("%d,Person %[1]d,person%[1]d@example.com,Town %d,%d.25\n", id, id%997, id%5000)
}

// peopleSQL suits both engines.
func (b *bench) peopleSQL() string {
	return fmt.Sprintf(`CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT, email TEXT, city TEXT, balance REAL);
		INSERT INTO people SELECT value, 'Person ' || value, 'person' || value || '@example.com', 'Town ' || (value %% 997), value %% 5000 + 0.25
		FROM generate_series(1, %d) AS value;`, b.people())
}

// An engine holds the table of people, which it makes once for a lab.
type engine struct {
	title string
	open  func(*bench) (database, error)
}

// A database is the arguments by which each server opens it.
type database struct {
	kedge, dbHub string
	// toolbox is the name of its ready-made configuration, which reads toolboxEnv.
	toolbox    string
	toolboxEnv []string
}

var (
	sqlite   = engine{"SQLite", openSQLite}
	postgres = engine{"PostgreSQL", openPostgres}
)

func openSQLite(b *bench) (database, error) {
	path, err := filepath.Abs(filepath.Join(b.lab.Dir, "people.sqlite"))
	db := database{path, "sqlite://" + path, "sqlite", []string{"SQLITE_DATABASE=" + path}}
	if _, missing := os.Stat(path); err != nil || missing == nil {
		return db, err
	}
	conn, err := sqlite3.Open(path)
	if err != nil {
		return db, err
	}
	return db, errors.Join(conn.Exec(b.peopleSQL()), conn.Close())
}

func openPostgres(b *bench) (database, error) {
	const user, password, name = "reader", "reader-secret", "postgres"
	address, err := b.lab.Postgres(b.peopleSQL() + `VACUUM ANALYZE people;
		CREATE ROLE ` + user + ` LOGIN PASSWORD '` + password + `'; GRANT SELECT ON people TO ` + user)
	host, port, _ := strings.Cut(address, ":")
	url := "postgres://" + user + ":" + password + "@" + address + "/" + name + "?sslmode=disable"
	return database{url, url, "postgres", []string{
		"POSTGRES_HOST=" + host, "POSTGRES_PORT=" + port, "POSTGRES_DATABASE=" + name, "POSTGRES_USER=" + user, "POSTGRES_PASSWORD=" + password,
	}}, err
}

// serve starts the named server.
func (e engine) serve(b *bench, name string) (*server, error) {
	db, err := e.open(b)
	if err != nil {
		return nil, err
	}
	return b.serveForeign(b.inFlight, func(address string) ([]string, error) {
		switch name {
		case kedge:
			return b.kedgeServe(address, "--db", db.kedge)
		case dbHub:
			return dbHubCommand(address, "--dsn", db.dbHub)
		}
		host, port, _ := strings.Cut(address, ":")
		program, err := npmProgram("databases", "@toolbox-sdk/server-linux-x64/bin/toolbox")
		return append(append([]string{"env"}, db.toolboxEnv...),
			program, "--prebuilt", db.toolbox, "--address", host, "--port", port, "--disable-version-check", "--log-level", "ERROR"), err
	})
}

func dbHubCommand(address string, args ...string) ([]string, error) {
	host, port, _ := strings.Cut(address, ":")
	program, err := npmProgram("databases", ".bin/dbhub")
	return append([]string{"node", program, "--transport", "http", "--host", host, "--port", port}, args...), err
}
