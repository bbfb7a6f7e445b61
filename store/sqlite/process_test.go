package sqlite_test

import (
	"context"
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge/store/sqlite"
)

const childPath = "KEDGE_TEST_COUNT_IN"

func TestMain(m *testing.M) {
	if path := os.Getenv(childPath); path != "" {
		log.Fatal(count(path))
	}
	goleak.VerifyTestMain(m)
}

// count raises a counter and publishes each number that it reaches, until it is killed.
func count(path string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	s, err := sqlite.Open(ctx, path)
	for err == nil {
		var old []byte
		if old, err = s.Get(ctx, "count"); err != nil {
			break
		}
		n, _ := strconv.Atoi(string(old))
		next := []byte(strconv.Itoa(n + 1))
		var swapped bool
		if swapped, err = s.Swap(ctx, "count", old, next, 0); swapped {
			err = s.Publish(ctx, next)
		}
		time.Sleep(200 * time.Microsecond) // SQLite's lock has no queue
	}
	return err
}

func TestProcessesShareFileAndAreKilled(t *testing.T) {
	path := newPath(t)
	reached := map[int]bool{}
	for range 4 {
		s := open(t, path)
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		messages, err := s.Subscribe(ctx)
		check(t, err)
		var children [3]*exec.Cmd
		for i := range children {
			children[i] = exec.CommandContext(ctx, os.Args[0])
			children[i].Env, children[i].Stderr = append(os.Environ(), childPath+"="+path), new(strings.Builder)
			check(t, children[i].Start())
		}
		highest := 0
		for range 300 {
			n, err := strconv.Atoi(string(<-messages))
			if err != nil || reached[n] {
				t.Errorf("%d was reached twice, or the messages stopped: %v", n, err)
				break
			}
			reached[n], highest = true, max(highest, n)
		}
		cancel()
		for _, child := range children {
			if _ = child.Wait(); child.Stderr.(*strings.Builder).Len() > 0 {
				t.Errorf("a process failed: %s", child.Stderr)
			}
		}
		// A copy is the file as it would be had every process been killed, ours too.
		survivor := newPath(t)
		for _, suffix := range []string{"", "-wal", "-shm"} {
			data, err := os.ReadFile(path + suffix)
			check(t, err)
			check(t, os.WriteFile(survivor+suffix, data, 0o600))
		}
		path = survivor
		value, err := open(t, path).Get(t.Context(), "count")
		if n, _ := strconv.Atoi(string(value)); n < highest {
			t.Fatalf("the count had reached %d, and is now %d (error: %v)", highest, n, err)
		}
		if verdict := query(t, direct(t, path), "PRAGMA integrity_check"); verdict != "ok" {
			t.Fatal(verdict)
		}
	}
}
