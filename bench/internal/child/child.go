// Package child is the part of a measured program that takes orders from the
// harness. Orders and answers are lines on two inherited pipes, which leaves
// standard input and output to the protocol.
package child

import (
	"bufio"
	"fmt"
	"log"
	"maps"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/bench/internal/load"
)

// The orders. Every program obeys the first four.
const (
	// CPU answers with the user and system time so far, as a duration.
	CPU = "cpu"
	// Memory collects garbage, and answers with the bytes of live heap and stacks.
	Memory = "memory"
	// StartProfile begins a CPU profile in the file that it names.
	StartProfile = "start-profile"
	// StopProfile completes it.
	StopProfile = "stop-profile"
	// Address answers with a server's host and port.
	Address = "address"
	// Change has a server add a tool.
	Change = "change"
	// Run has a program make calls for the given duration, and answers with a load.Sample.
	Run = "run"
)

// Orders maps an order to what carries it out.
type Orders map[string]func(argument string) (answer string, err error)

// Running returns the order [Run], for a source of load.
func Running(source load.Source) Orders {
	return Orders{Run: func(duration string) (string, error) {
		d, err := time.ParseDuration(duration)
		if err != nil {
			return "", err
		}
		sample, err := source(d)
		return string(load.Encode(sample)), err
	}}
}

// Obey carries out orders until the harness hangs up. A failure ends the program.
func Obey(orders Orders) {
	maps.Copy(orders, Orders{CPU: cpu, Memory: memory, StartProfile: startProfile, StopProfile: stopProfile})
	in, out := bufio.NewScanner(inherited(3)), inherited(4)
	for in.Scan() {
		name, argument, _ := strings.Cut(in.Text(), " ")
		if orders[name] == nil {
			log.Fatalf("this program does not take the order %q", name)
		}
		answer, err := orders[name](argument)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Fprintln(out, answer)
	}
}

func memory(string) (string, error) {
	runtime.GC()
	runtime.GC() // a sync.Pool lets go on the second
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return strconv.FormatUint(m.HeapAlloc+m.StackInuse, 10), nil
}

func startProfile(path string) (string, error) {
	f, err := os.Create(path)
	if err != nil {
		return "", err
	}
	return "", pprof.StartCPUProfile(f)
}

func stopProfile(string) (string, error) {
	pprof.StopCPUProfile()
	return "", nil
}
