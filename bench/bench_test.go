package main

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/bench/internal/proc"
	"github.com/kedge-mcp/kedge/internal/testenv"
)

// entrants keeps the test short. Rivals take the large cases through only one
// interface of each side. Those that CI does without, as they take over half a
// gigabyte, are slow to start, so even if installed they enter few workloads.
func entrants(suite, workload string) []string {
	if strings.HasSuffix(workload, "large") && !slices.Contains([]string{"server", "client", "gateway"}, suite) {
		return []string{kedge}
	}
	folders := map[string]string{dbHub: "databases", toolbox: "databases", inspector: "cli"}
	return slices.DeleteFunc(slices.Clone(contenders), func(name string) bool {
		_, err := os.Stat(filepath.Join(folders[name], "node_modules"))
		return folders[name] != "" && (err != nil || !slices.Contains([]string{"key", "call", "demo"}, workload))
	})
}

// TestWorkloads runs every workload on its contenders. With no duration, that
// is one call a connection to warm up and one to measure, each of them checked.
func TestWorkloads(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the benchmarks run on Linux only")
	}
	testenv.Program(t, "taskset")
	lab, err := proc.NewLab()
	if err != nil {
		t.Fatal(err)
	}
	defer lab.Close()
	for _, s := range suites {
		for _, w := range s.workloads {
			t.Run(s.name+"/"+w.name, func(t *testing.T) {
				if w.name == "timeouts" {
					t.Skip("it waits out a minute of real time")
				}
				if w.name == "redis" {
					testenv.Program(t, "redis-server")
				}
				if strings.HasPrefix(s.name, "gateway") {
					testenv.Packages(t, "bench/node")
				}
				var out strings.Builder
				b := &bench{contenders: entrants(s.name, w.name), rounds: 1, inFlight: 2, scale: 0.0005, lab: lab, out: &out}
				if s.name == "postgres" {
					testenv.Program(t, "psql")
				}
				if err := b.try(w); err != nil {
					t.Fatal(err)
				}
				if table := out.String(); !strings.Contains(table, "|---|") || strings.Contains(table, "NaN") {
					t.Errorf("got no table of figures:\n%s", table)
				}
			})
		}
	}
	t.Run("profile", func(t *testing.T) {
		b := &bench{contenders: []string{kedge}, rounds: 1, inFlight: 2, lab: lab, out: t.Output(), profiles: t.TempDir(), current: "small"}
		if err := b.try(suites[0].workloads[0]); err != nil {
			t.Fatal(err)
		}
		if profile, err := os.ReadFile(filepath.Join(b.profiles, "small.pprof")); len(profile) == 0 {
			t.Errorf("got no profile: %v", err)
		}
	})
}
