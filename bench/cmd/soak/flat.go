package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/kedge-mcp/kedge/bench/internal/proc"
	"github.com/kedge-mcp/kedge/bench/internal/report"
)

// A run is cut into tenths, each of which is sampled this often.
const tenths, samplesEach = 10, 20

// A figure is something that must stay flat.
type figure struct {
	name   string
	of     func(proc.Usage) float64
	format func(float64) string
	// noise is by how much it moves with the jobs that happen to be under way.
	noise float64
}

var figures = []figure{
	{"Heap target", func(u proc.Usage) float64 { return u.Heap }, report.Bytes, 2e6},
	{"Resident", func(u proc.Usage) float64 { return u.Resident }, report.Bytes, 10e6},
	{"Goroutines", func(u proc.Usage) float64 { return u.Goroutines }, whole, 25},
	{"Descriptors", func(u proc.Usage) float64 { return u.Descriptors }, whole, 15},
	{"Children", func(u proc.Usage) float64 { return u.Children }, whole, 5},
}

func whole(n float64) string { return report.Count(int(n)) }

// watch samples a replica, and prints the medians of each tenth as it ends.
func watch(ctx context.Context, replica *proc.Replica, duration time.Duration) (samples []proc.Usage, err error) {
	fmt.Print("\n### The lasting replica\n\n| After | Heap target | Resident | Goroutines | Descriptors | Children |\n|---|--:|--:|--:|--:|--:|\n")
	began := time.Now()
	for i := range tenths * samplesEach {
		pause(ctx, time.Until(began.Add(duration*time.Duration(i)/(tenths*samplesEach))))
		sample, err := replica.Usage()
		if err != nil {
			return nil, err
		}
		if samples = append(samples, sample); len(samples)%samplesEach == 0 {
			fmt.Printf("| %v |", duration*time.Duration(len(samples)/samplesEach)/tenths)
			for _, f := range figures {
				fmt.Printf(" %s |", f.format(report.Median(samples[len(samples)-samplesEach:], f.of)))
			}
			fmt.Println()
		}
	}
	return samples, nil
}

// judge compares the last three tenths with the three that follow a warm-up of two.
func judge(samples []proc.Usage) (err error) {
	table := report.Table{Title: "Medians", Columns: []string{"Figure", "Early", "Late", "Allowed"}}
	for _, f := range figures {
		early, late := report.Median(samples[2*samplesEach:5*samplesEach], f.of), report.Median(samples[7*samplesEach:], f.of)
		allowed := early + f.noise
		table.Add(f.name, f.format(early), f.format(late), f.format(allowed))
		if late > allowed {
			err = errors.Join(err, fmt.Errorf("not flat: %s rose from %s to %s", f.name, f.format(early), f.format(late)))
		}
	}
	table.Print(os.Stdout)
	return err
}
