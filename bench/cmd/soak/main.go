// Soak gives two replicas of the kedge binary mixed work, restarts one of them
// and the gateway's children meanwhile, and fails unless what the other holds
// stays flat. Run it in the bench directory.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/kedge-mcp/kedge/bench/internal/proc"
)

const (
	config = `version: 1
serve: {store: %q, idle-timeout: 15s}
sources:
  db: {demo: true}
  own: {command: %[2]q}
  brief: {command: %[2]q, isolation: session, idle-timeout: 5s}
`
	restartEvery = 25 * time.Second
)

// A soak has one replica that lasts, and one that is restarted.
type soak struct {
	lasting, restarted *proc.Replica
	// upheavals is odd while the second replica is away.
	upheavals atomic.Int64
	tally     tally
}

func main() {
	log.SetFlags(0)
	duration := flag.Duration("duration", 10*time.Minute, "how long to go on")
	pace := flag.Duration("pace", 150*time.Millisecond, "each caller's pause between jobs")
	flag.Parse()
	if flag.NArg() > 0 || *duration < 20*time.Second || *pace <= 0 {
		fmt.Fprintln(os.Stderr, "soak takes only flags, -duration is 20s or more and -pace is positive; see -help")
		os.Exit(2)
	}
	if err := run(*duration, *pace); err != nil {
		log.Fatal(err)
	}
}

func run(duration, pace time.Duration) error {
	lab, err := proc.NewLab()
	if err != nil {
		return err
	}
	defer lab.Close()
	redis, store, err := lab.StartRedis()
	if err != nil {
		return err
	}
	defer redis.Stop()
	binary, err1 := lab.BuildKedge()
	worker, err2 := lab.Build("worker")
	file := filepath.Join(lab.Dir, "kedge.yaml")
	if err := errors.Join(err1, err2, os.WriteFile(file, fmt.Appendf(nil, config, store, worker), 0o600)); err != nil {
		return err
	}
	s := new(soak)
	for _, replica := range []**proc.Replica{&s.lasting, &s.restarted} {
		if *replica, err = lab.StartReplica(callers, binary, "serve", "--config", file); err != nil {
			return err
		}
		defer (*replica).Stop(syscall.SIGTERM)
	}
	fmt.Printf("%s.\n%d callers, for %v.\n", lab.Hardware(), len(callers), duration)
	return s.run(duration, pace)
}

func (s *soak) run(duration, pace time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), duration)
	defer cancel()
	var running sync.WaitGroup
	for _, name := range callers {
		running.Go(func() { s.work(ctx, name, pace) })
	}
	var restartErr error
	running.Go(func() { restartErr = s.restart(ctx) })
	samples, err := watch(ctx, s.lasting, duration)
	cancel()
	running.Wait()
	if err != nil {
		return fmt.Errorf("%w; the replica's log ends:\n%s", err, s.lasting.LogTail())
	}
	err = errors.Join(restartErr, s.tally.judge(), judge(samples))
	fmt.Printf("\nThe other replica was restarted %d times. The lasting one used %.0f%% of a core.\n",
		s.upheavals.Load()/2, 100*s.lasting.CPU().Seconds()/duration.Seconds())
	return err
}

// restart takes turns at a deploy and a crash.
func (s *soak) restart(ctx context.Context) error {
	for turn := 0; pause(ctx, restartEvery); turn++ {
		s.upheavals.Add(1)
		s.restarted.Stop([]os.Signal{syscall.SIGTERM, os.Kill}[turn%2])
		if err := s.restarted.Start(); err != nil {
			return err
		}
		s.upheavals.Add(1)
	}
	return nil
}

// pause reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
