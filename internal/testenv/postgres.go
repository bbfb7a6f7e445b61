package testenv

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// PostgresPassword is that of the superuser, postgres.
const PostgresPassword = "superuser-secret"

// nobody is the user that runs the server for root, which PostgreSQL refuses.
const nobody = 65534

// A PostgresServer is a PostgreSQL server on loopback, which ends with its test.
// Every login needs a password.
type PostgresServer struct {
	// Addr is its host and port. A restart keeps it.
	Addr string

	t        testing.TB
	bin, dir string
	daemon   *daemon
}

// Postgres creates a cluster and starts its server.
func Postgres(t testing.TB) *PostgresServer {
	t.Helper()
	p := &PostgresServer{t: t, bin: postgresPrograms(t), Addr: FixedAddr(t)}
	var err error
	// Another user could not enter a t.TempDir.
	if p.dir, err = os.MkdirTemp("", "kedge-postgres-"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(p.dir) })
	password := filepath.Join(p.dir, "password")
	if err = os.WriteFile(password, []byte(PostgresPassword), 0o644); err == nil && os.Geteuid() == 0 {
		err = os.Chown(p.dir, nobody, nobody)
	}
	if err != nil {
		t.Fatal(err)
	}
	argv := p.command("initdb", "--no-sync", "--username=postgres", "--pwfile="+password, "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C")
	if output, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	p.Start()
	return p
}

// postgresPrograms returns their folder, which Debian keeps off the PATH.
func postgresPrograms(t testing.TB) string {
	t.Helper()
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); found != nil {
		return filepath.Dir(found[len(found)-1])
	}
	return filepath.Dir(Program(t, "initdb"))
}

func (p *PostgresServer) command(program string, args ...string) []string {
	argv := append([]string{filepath.Join(p.bin, program), "-D", filepath.Join(p.dir, "data")}, args...)
	if os.Geteuid() != 0 {
		return argv
	}
	id := strconv.Itoa(nobody)
	return append([]string{Program(p.t, "setpriv"), "--reuid", id, "--regid", id, "--clear-groups", "--pdeathsig", "QUIT"}, argv...)
}

// Start runs a stopped server again, with the data that it had.
func (p *PostgresServer) Start() {
	p.t.Helper()
	host, port, _ := net.SplitHostPort(p.Addr)
	argv := p.command("postgres", "-h", host, "-p", port, "-k", "", "-F", "--autovacuum=off", "--shared_buffers=16MB")
	p.daemon = startDaemon(p.t, p.dir, "ready to accept connections", argv[0], argv[1:]...)
	p.t.Cleanup(p.Stop)
}

// Stop ends every session and shuts the server down.
func (p *PostgresServer) Stop() {
	if p.daemon.cmd.Process.Signal(os.Interrupt) != nil {
		p.daemon.kill()
	}
	<-p.daemon.exited
}

// URL opens a database as a user.
func (p *PostgresServer) URL(user, password, database string) string {
	return "postgres://" + user + ":" + password + "@" + p.Addr + "/" + database
}

// Do runs a script in a database as the superuser. It returns the rows, one a
// line, with | between values.
func (p *PostgresServer) Do(database, script string) string {
	p.t.Helper()
	return p.client("psql", database, script, "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1")
}

// Dump returns all that a database holds, as SQL.
func (p *PostgresServer) Dump(database string) string {
	p.t.Helper()
	var dump strings.Builder
	for line := range strings.Lines(p.client("pg_dump", database, "")) {
		if !strings.Contains(line, `restrict `) { // a new random key each time
			dump.WriteString(line)
		}
	}
	return dump.String()
}

func (p *PostgresServer) client(program, database, input string, args ...string) string {
	p.t.Helper()
	cmd := exec.Command(filepath.Join(p.bin, program), append(args, p.URL("postgres", PostgresPassword, database)+"?client_encoding=UTF8")...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", program, err, output)
	}
	return strings.TrimSpace(string(output))
}
