package main

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/kedge-mcp/kedge/bench/internal/child"
	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/bench/internal/proc"
)

// clientLead is the factor by which Kedge's client should be cheaper than each rival's.
const clientLead = 2

// clientSuite finds what one call costs each client. All call Kedge's server.
func clientSuite() suite {
	return suite{"client", []workload{
		{"small", clientLoad{title: "Small typed call"}.run},
		{"large", clientLoad{title: "256 KB of text in and out", text: largeText}.run},
		{"stdio", clientLoad{title: "Small typed call, stdio", stdio: true}.run},
		{"stdio-large", clientLoad{title: "256 KB of text in and out, stdio", text: largeText, stdio: true}.run},
	}}
}

type clientLoad struct {
	title string
	text  int
	stdio bool
}

func (l clientLoad) run(b *bench) error {
	title := "Client: " + l.title
	all, err := b.compare(title, b.among(libraries...), func(name string) (cost, error) {
		if l.stdio {
			path, err := b.lab.Build(kedge + "-server")
			if err != nil {
				return cost{}, err
			}
			return l.measure(b, name, proc.Pinned(b.lab.Other, path, "-stdio", "-alone")...)
		}
		s, err := b.serve(b.lab.Other, kedge)
		if err != nil {
			return cost{}, err
		}
		defer s.stop()
		return l.measure(b, name, "-url", "http://"+s.address+"/mcp")
	})
	b.judgeLead(title, all, mcpGo, clientLead)
	b.judgeLead(title, all, goSDK, clientLead)
	return err
}

func (l clientLoad) measure(b *bench, name string, target ...string) (cost, error) {
	p, err := b.lab.Start(b.lab.Measured, name+"-client", append([]string{"-text", strconv.Itoa(l.text)}, target...)...)
	if err != nil {
		return cost{}, err
	}
	defer p.Stop()
	return b.measure(name, p, func(d time.Duration) (sample load.Sample, err error) {
		answer, err := p.Order(child.Run, d.String())
		if err == nil {
			err = json.Unmarshal([]byte(answer), &sample)
		}
		return sample, err
	})
}
