package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// The causes with which a signal ends a command's context.
var (
	errInterrupted = errors.New("interrupted")
	errTerminated  = errors.New("terminated")
)

// untilSignal returns a context that ends at the first SIGINT or SIGTERM. The
// second ends the process.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		cause := errTerminated
		if <-signals == os.Interrupt {
			cause = errInterrupted
		}
		cancel(cause)
		<-signals
		os.Exit(exitFailed)
	}()
	return ctx
}
