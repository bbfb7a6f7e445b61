package proc

import (
	"errors"
	"fmt"
	"runtime"
	"testing"

	"github.com/kedge-mcp/kedge/internal/testenv"
)

// Postgres returns the address of a server on the Other core, which lasts until
// Close. The first call starts it, and runs the script in its database postgres.
func (l *Lab) Postgres(script string) (string, error) {
	if l.postgres != "" {
		return l.postgres, nil
	}
	owner, done := &owner{lab: l}, make(chan struct{})
	go func() {
		defer close(done)
		server := testenv.Postgres(owner)
		server.Do("postgres", script)
		l.postgres = server.Addr
	}()
	<-done
	return l.postgres, owner.err
}

// An owner stands in for the test that package testenv expects.
type owner struct {
	testing.TB
	lab *Lab
	err error
}

func (o *owner) Helper()                           {}
func (o *owner) Cleanup(f func())                  { o.lab.cleanups = append(o.lab.cleanups, f) }
func (o *owner) Skip(args ...any)                  { o.Fatal(args...) }
func (o *owner) Fatalf(format string, args ...any) { o.Fatal(fmt.Sprintf(format, args...)) }

func (o *owner) Fatal(args ...any) {
	o.err = errors.New(fmt.Sprint(args...))
	runtime.Goexit()
}
