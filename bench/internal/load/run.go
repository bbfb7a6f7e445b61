package load

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// InFlight is how many calls are open at once, by default.
const InFlight = 32

// patience is the longest wait for a reply.
const patience = time.Minute

// A Sample is a stretch of load, which begins and ends with no call open.
type Sample struct {
	Calls   int
	Elapsed time.Duration
	P99     time.Duration
}

// A Source applies load for a duration, and at least one call a worker.
type Source func(time.Duration) (Sample, error)

// Repeat returns the Source that keeps n workers calling.
func Repeat(n int, call func(worker int) error) Source {
	return func(d time.Duration) (Sample, error) {
		latencies := make([][]time.Duration, n)
		start := time.Now()
		err := each(n, func(worker int) error {
			for sent := time.Since(start); ; {
				if err := call(worker); err != nil {
					return err
				}
				now := time.Since(start)
				latencies[worker] = append(latencies[worker], now-sent)
				if sent = now; now >= d {
					return nil
				}
			}
		})
		if err != nil {
			return Sample{}, err
		}
		return summarize(time.Since(start), slices.Concat(latencies...)), nil
	}
}

// each runs n workers, and returns one of their errors.
func each(n int, work func(worker int) error) error {
	errs := make([]error, n)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() { errs[i] = work(i) })
	}
	wg.Wait()
	return cmp.Or(errs...)
}

// share has the workers do n jobs between them.
func share(workers, n int, do func(worker, job int) error) error {
	return each(workers, func(worker int) error {
		for job := worker; job < n; job += workers {
			if err := do(worker, job); err != nil {
				return err
			}
		}
		return nil
	})
}

func summarize(elapsed time.Duration, latencies []time.Duration) Sample {
	slices.Sort(latencies)
	return Sample{Calls: len(latencies), Elapsed: elapsed, P99: latencies[len(latencies)*99/100]}
}
