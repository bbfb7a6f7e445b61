package adapter

import (
	"context"
	"errors"
	"testing"
)

func TestCallContextEndsLikeAnyOther(t *testing.T) {
	cause := errors.New("cause")
	for _, byParent := range []bool{false, true} {
		for _, waitedOn := range []bool{false, true} {
			parent, end := context.WithCancelCause(t.Context())
			defer end(nil)
			c := &callContext{parent: parent}
			var watched context.Context = c
			if waitedOn {
				var stop context.CancelFunc
				watched, stop = context.WithCancel(c)
				defer stop()
			}
			if err := watched.Err(); err != nil {
				t.Fatalf("ended early: %v", err)
			}
			if byParent {
				end(cause)
			} else {
				c.cancel(cause)
			}
			if got := context.Cause(watched); !errors.Is(got, cause) || !errors.Is(watched.Err(), context.Canceled) {
				t.Errorf("by parent %t, waited on %t: %v, %v", byParent, waitedOn, got, watched.Err())
			}
			<-watched.Done()
		}
	}
}
