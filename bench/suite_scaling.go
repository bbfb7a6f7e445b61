package main

import (
	"strings"

	"github.com/kedge-mcp/kedge/bench/internal/report"
)

// scalingSuite gives each server one core and then two, for the small call.
func scalingSuite() suite {
	j := smallJob(false)
	return suite{"scaling", []workload{
		{"handler", func(b *bench) error {
			return b.scaling("in process, through the `http.Handler`", func(cores, name string) (*subject, error) {
				return j.inProcess(b, cores, name, "-handler")
			})
		}},
		{"sockets", func(b *bench) error {
			return b.scaling("over sockets, where the load also runs on the second core", func(cores, name string) (*subject, error) {
				return j.overHTTP(b, cores, name)
			})
		}},
	}}
}

func (b *bench) scaling(how string, start func(cores, name string) (*subject, error)) error {
	const doubled = " on two cores"
	t := report.Table{Title: "Small calls a second " + how, Columns: []string{"", "One core", "Two cores", "Gain", "Kedge's lead on two"}}
	var names []string
	chosen := b.among(kedge, mcpGo, goSDK, bare)
	for _, name := range chosen {
		names = append(names, name, name+doubled)
	}
	all, err := b.compare(t.Title, names, func(name string) (*subject, error) {
		name, two := strings.CutSuffix(name, doubled)
		if !two {
			return start(b.lab.Measured, name)
		}
		s, err := start(b.lab.Both(), name)
		if err == nil {
			s.profiled = name == kedge
		}
		return s, err
	})
	if err != nil {
		return err
	}
	rate := func(name string) string { return report.Count(int(report.Median(all[name], cost.rate))) }
	for _, name := range chosen {
		lead := ""
		if all[kedge] != nil && name != kedge && name != bare {
			lead = all.ratio(cost.rate, kedge+doubled, name+doubled).String()
		}
		t.Add(name, rate(name), rate(name+doubled), all.ratio(cost.rate, name+doubled, name).String(), lead)
	}
	t.Print(b.out)
	return nil
}
