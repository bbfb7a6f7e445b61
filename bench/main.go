// Bench measures Kedge beside other Go libraries for the Model Context
// Protocol, and prints the results as Markdown. Run it in its own directory.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/bench/internal/proc"
)

// A suite is a group of workloads, in a file of its own.
type suite struct {
	name      string
	workloads []workload
}

// A workload measures something and prints its table.
type workload struct {
	name string
	run  func(*bench) error
}

var suites = append(featureSuites(),
	gatewaySuite("gateway", "Gateway CPU per call", false), gatewaySuite("gateway-session", "Gateway CPU per call, HTTP session", true),
	scalingSuite(), databaseSuite("database", sqlite, 4), databaseSuite("postgres", postgres, usualLead), documentSuite(), cliSuite(),
	sessionSuite(), authSuite(), limitSuite())

// The contenders. Their programs are cmd/NAME-server and cmd/NAME-client.
const (
	kedge = "kedge"
	mcpGo = "mcp-go"
	goSDK = "gosdk"
	bare  = "bare"
)

var (
	libraries  = []string{kedge, mcpGo, goSDK}
	contenders = []string{kedge, mcpGo, goSDK, bare, supergateway, mcpProxy, dbHub, toolbox, inspector}
)

func main() {
	log.SetFlags(0)
	var suiteNames, workloadNames []string
	for _, s := range suites {
		suiteNames = append(suiteNames, s.name)
		for _, w := range s.workloads {
			if !slices.Contains(workloadNames, w.name) {
				workloadNames = append(workloadNames, w.name)
			}
		}
	}
	b := &bench{out: os.Stdout}
	choose(&b.suites, "suites", suiteNames)
	choose(&b.workloads, "workloads", workloadNames)
	choose(&b.contenders, "contenders", contenders)
	flag.DurationVar(&b.duration, "duration", 750*time.Millisecond, "how long each contender is measured for in a workload, over all rounds")
	flag.IntVar(&b.rounds, "rounds", 3, "how many times the contenders are started afresh")
	flag.IntVar(&b.inFlight, "in-flight", load.InFlight, "how many calls are open at once; an eighth as many if they are large")
	flag.BoolVar(&b.detailed, "details", false, "also print each contender's calls a second, p99, memory and share of its core")
	flag.Float64Var(&b.scale, "scale", 1, "a factor on the numbers of sessions, streams, rows and documents")
	flag.StringVar(&b.profiles, "cpuprofile", "", "write a CPU profile of Kedge for each workload into this `directory`")
	flag.Parse()
	if flag.NArg() > 0 || b.rounds < 1 || b.inFlight < 1 || b.scale <= 0 {
		fmt.Fprintln(os.Stderr, "bench takes only flags, and -rounds, -in-flight and -scale must be positive; see -help")
		os.Exit(2)
	}
	if err := b.run(); err != nil {
		log.Fatal(err)
	}
}

// choose defines a flag that picks some of the names, and by default all.
func choose(chosen *[]string, flagName string, names []string) {
	*chosen = names
	flag.Func(flagName, "run only these, separated by commas: "+strings.Join(names, ", "), func(list string) error {
		*chosen = strings.Split(list, ",")
		for _, name := range *chosen {
			if !slices.Contains(names, name) {
				return fmt.Errorf("%q is not one of %s", name, strings.Join(names, ", "))
			}
		}
		return nil
	})
}

// run goes on past a workload that fails, and returns the failures at the end.
func (b *bench) run() (err error) {
	if b.lab, err = proc.NewLab(); err != nil {
		return err
	}
	defer b.lab.Close()
	b.printSetup()
	for _, s := range suites {
		for _, w := range s.workloads {
			if !slices.Contains(b.suites, s.name) || !slices.Contains(b.workloads, w.name) {
				continue
			}
			b.current = s.name + "-" + w.name
			if failure := b.try(w); failure != nil {
				b.judge(b.current, "right replies", "it failed", false)
				err = errors.Join(err, fmt.Errorf("%s: %w", b.current, failure))
			}
		}
	}
	if b.current == "" {
		return errors.New("none of these workloads is in these suites")
	}
	if b.detailed {
		b.details.Title, b.details.Columns = "Details", []string{"Workload", "", "CPU per call", "Calls/s", "p99", "Peak memory", "Busy"}
		b.details.Print(b.out)
	}
	b.targets.Title, b.targets.Columns = "Leads that fall short, and other targets", []string{"Workload", "Target", "Measured", "Met"}
	b.targets.Print(b.out)
	return err
}

func (b *bench) try(w workload) error {
	defer b.scope()()
	return b.lab.Explain(w.run(b))
}

func (b *bench) printSetup() {
	fmt.Fprintf(b.out, "%s.\nBeside mcp-go %s and the official Go SDK (gosdk) %s.\n", b.lab.Hardware(),
		version("github.com/mark3labs/mcp-go"), version("github.com/modelcontextprotocol/go-sdk"))
	fmt.Fprintf(b.out, "The measured process has core %s with GOMAXPROCS=1, and its peer core %s. %d calls in flight; %v in %d rounds.\n",
		b.lab.Measured, b.lab.Other, b.inFlight, b.duration, b.rounds)
	if b.profiles != "" {
		fmt.Fprintln(b.out, "Kedge ran under the profiler, which slows it.")
	}
}

// version returns the version of a module that the contenders are built with.
func version(module string) string {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Version}}", module).Output()
	if err != nil {
		return "(version unknown)"
	}
	return strings.TrimSpace(string(out))
}
