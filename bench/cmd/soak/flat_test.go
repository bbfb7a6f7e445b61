package main

import (
	"testing"

	"github.com/kedge-mcp/kedge/bench/internal/proc"
)

func TestJudge(t *testing.T) {
	for name, c := range map[string]struct {
		goroutines func(sample int) int
		flat       bool
	}{
		"a warm-up": {func(i int) int { return min(5*i, 100) }, true},
		"bursts":    {func(i int) int { return 100 + 500*(i%7/6) }, true},
		"a leak":    {func(i int) int { return 100 + i/2 }, false},
	} {
		samples := make([]proc.Usage, tenths*samplesEach)
		for i := range samples {
			samples[i].Goroutines = float64(c.goroutines(i))
		}
		if err := judge(samples); (err == nil) != c.flat {
			t.Errorf("%s: got %v, want flat to be %t", name, err, c.flat)
		}
	}
}
