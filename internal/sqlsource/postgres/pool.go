package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

const (
	// maxConns is how many statements run at once, unless the URL has pool_max_conns.
	maxConns    = 16
	connectWait = 10 * time.Second
	// endWait bounds a commit or a rollback, which the caller's context does not.
	endWait = 30 * time.Second
)

var (
	// strayAt finds an @ that does not end the user and password. The parser would
	// take part of the password for a host or database, which errors then quote.
	strayAt = regexp.MustCompile(`^\w+://.*[@/?].*@`)
	errURL  = errors.New("the PostgreSQL URL is not valid, or names a file that cannot be read; write it as " +
		"postgres://user:password@host:5432/database, and in the password write @ as %40, / as %2F, ? as %3F and % as %25")
)

// parse never passes on the driver's error, which may quote the password.
func parse(target string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(target)
	if err != nil || strayAt.MatchString(target) {
		return nil, errURL
	}
	// A mistyped ? leaves the parameters in the database's name, which errors quote.
	if strings.Contains(strings.ToLower(config.ConnConfig.Database), "password=") {
		return nil, errURL
	}
	if !strings.Contains(target, "pool_max_conns") {
		config.MaxConns = maxConns
	}
	c := config.ConnConfig
	if c.ConnectTimeout == 0 {
		c.ConnectTimeout = connectWait
	}
	if c.Database == "" {
		c.Database = c.User
	}
	if c.RuntimeParams["application_name"] == "" {
		c.RuntimeParams["application_name"] = "kedge"
	}
	c.RuntimeParams["client_encoding"] = "UTF8"
	c.MaxProtocolMessageBodyLen = engine.MaxValue
	return config, nil
}

// Describe returns the database that target names, and a URL for it that holds no secret.
func Describe(target string) (database, safeURL string, err error) {
	config, err := parse(target)
	if err != nil {
		return "", "", err
	}
	c := config.ConnConfig
	u := url.URL{Scheme: "postgres", User: url.User(c.User), Host: net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))), Path: "/" + c.Database}
	return c.Database, u.String(), nil
}

// A pool lends connections, one transaction at a time.
type pool struct {
	*pgxpool.Pool
	slots *quota.Queue
}

func newPool(target string) (pool, error) {
	config, err := parse(target)
	if err != nil {
		return pool{}, err
	}
	p, err := pgxpool.NewWithConfig(context.Background(), config)
	return pool{p, quota.NewQueue(int(config.MaxConns), engine.Connections)}, err
}

// A tx is a connection within a transaction. It speaks only the extended
// protocol, in which the server refuses more than one statement a message.
type tx struct {
	*pgconn.PgConn
	// parsed describes the statement that the transaction was begun for. The server
	// has it as the unnamed statement, until any other is run.
	parsed *pgconn.StatementDescription
	// ended says that [ending] has run.
	ended bool
}

const (
	beginRead  = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"
	beginWrite = "BEGIN READ WRITE"
)

// settings fixes the form of values, and has the server end a statement whose
// cancellation was lost. As a query, it also makes READ ONLY irrevocable.
const settings = `SELECT set_config('statement_timeout', '%d', true), set_config('lock_timeout', '5s', true),
	set_config('DateStyle', 'ISO', true), set_config('extra_float_digits', '3', true), set_config('bytea_output', 'hex', true)`

// ending undoes whatever was not committed, and resets the session.
var ending = []string{"ROLLBACK", "DISCARD ALL"}

// transact runs job in a transaction, and sees to its [ending].
func (p pool) transact(ctx context.Context, begin string, job func(*tx) error) error {
	return p.transactFor(ctx, begin, "", job)
}

// transactFor is transact, with sql parsed in the round trip that begins.
func (p pool) transactFor(ctx context.Context, begin, sql string, job func(*tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := p.slots.Enter(ctx); err != nil {
		return err
	}
	defer p.slots.Leave(ctx)
	for retried := false; ; retried = true {
		conn, err := p.Acquire(ctx)
		if err != nil {
			return explain(ctx, err)
		}
		if begun, err := lend(ctx, conn, begin, sql, job); begun || retried || ctx.Err() != nil {
			return err
		}
		p.Reset() // after a restart, the other idle connections are dead too
	}
}

// lend runs job on conn, unless no transaction can be begun, and releases conn.
func lend(ctx context.Context, conn *pgxpool.Conn, begin, sql string, job func(*tx) error) (begun bool, err error) {
	defer conn.Release()
	t := &tx{PgConn: conn.Conn().PgConn()}
	if begun, err = t.begin(ctx, begin, sql); err == nil {
		err = job(t)
	}
	err = explain(ctx, err)
	if !t.ended && !t.IsClosed() {
		end, cancel := context.WithTimeout(context.WithoutCancel(ctx), endWait)
		defer cancel()
		if t.exec(end, ending...) != nil {
			_ = t.Close(end) // which the pool notices
		}
	}
	return begun, err
}

// begin starts the transaction and has sql parsed, but not run. If it has begun,
// an error is about sql.
func (t *tx) begin(ctx context.Context, begin, sql string) (begun bool, err error) {
	var timeout time.Duration
	if deadline, ok := ctx.Deadline(); ok {
		timeout = min(max(0, time.Until(deadline))+time.Second, 24*time.Hour)
	}
	pipe := t.StartPipeline(ctx)
	pipe.SendQueryParams(begin, nil, nil, nil, nil)
	pipe.SendQueryParams(fmt.Sprintf(settings, timeout.Milliseconds()), nil, nil, nil, nil)
	pipe.SendPrepare("", sql, nil)
	if err = pipe.Sync(); err == nil {
		err = skip(pipe, 2)
	}
	if err != nil {
		_ = pipe.Close() // repeats err
		return false, err
	}
	result, err := pipe.GetResults()
	if parsed, ok := result.(*pgconn.StatementDescription); ok {
		t.parsed, parsed.SQL = parsed, sql
	}
	return true, cmp.Or(err, pipe.Close())
}

// skip reads the results of n statements, up to the first error.
func skip(pipe *pgconn.Pipeline, n int) error {
	for range n {
		result, err := pipe.GetResults()
		if rows, ok := result.(*pgconn.ResultReader); ok {
			_, err = rows.Close()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// exec runs statements of our own in one round trip.
func (t *tx) exec(ctx context.Context, statements ...string) error {
	var batch pgconn.Batch
	for _, sql := range statements {
		batch.ExecParams(sql, nil, nil, nil, nil)
	}
	return t.ExecBatch(ctx, &batch).Close()
}

// text returns the first value that a query of our own selects, or "".
func (t *tx) text(ctx context.Context, sql string) (string, error) {
	result := t.ExecParams(ctx, sql, nil, nil, nil, nil).Read()
	if len(result.Rows) == 0 {
		return "", result.Err
	}
	return string(result.Rows[0][0]), result.Err
}
