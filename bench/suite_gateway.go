package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/bench/internal/proc"
	"github.com/kedge-mcp/kedge/bench/internal/report"
)

const (
	// gatewayLead is the factor by which Kedge should be cheaper than each rival
	// gateway, and directLead that by which it should be cheaper than mcp-go
	// answering the call itself.
	gatewayLead, directLead = 8, 2
	gatewayMemory           = 50e6
)

// gatewaySuite finds what it costs to put a stdio server on HTTP.
func gatewaySuite() suite {
	return suite{"gateway", []workload{
		{"relay", relayLoad{title: "Small call"}.run},
		{"relay-session", relayLoad{title: "Small call on a 2025-11-25 session", sessions: true}.run},
	}}
}

type relayLoad struct {
	title    string
	sessions bool
}

func (l relayLoad) run(b *bench) error {
	title := "Gateway: " + l.title
	all, err := b.compare(title, b.among(kedge, supergateway, mcpProxy, mcpGo), func(name string) (cost, error) {
		if name == mcpGo {
			return serverLoad{call: smallCall(), sessions: l.sessions}.overHTTP(b, name, name)
		}
		return l.through(b, name)
	})
	b.judgeLead(title, all, supergateway, gatewayLead)
	b.judgeLead(title, all, mcpProxy, gatewayLead)
	b.judgeLead(title, all, mcpGo, directLead)
	if all[kedge] != nil {
		peak := report.Median(all[kedge], cost.peak)
		b.judge(title, "under "+report.Bytes(gatewayMemory), report.Bytes(peak), peak < gatewayMemory)
	}
	return err
}

func (l relayLoad) through(b *bench, name string) (cost, error) {
	address, err := proc.FreeAddress()
	if err != nil {
		return cost{}, err
	}
	argv, err := gatewayCommand(b.lab, name, address)
	if err != nil {
		return cost{}, err
	}
	p, err := b.lab.StartForeign(address, argv...)
	if err != nil {
		return cost{}, err
	}
	defer p.Stop()
	pool, err := load.Dial(address)
	if err != nil {
		return cost{}, err
	}
	defer pool.Close()
	if l.sessions {
		if err := pool.Handshake(); err != nil {
			return cost{}, err
		}
	}
	return b.measure("", p, pool.Repeat(smallCall())) // unnamed, since it cannot be profiled
}

// gatewayCommand returns what makes the named gateway serve Kedge's stdio server at address.
func gatewayCommand(lab *proc.Lab, name, address string) ([]string, error) {
	server, err := lab.Build("kedge-server")
	if err != nil {
		return nil, err
	}
	upstream := proc.Pinned(lab.Other, server, "-stdio", "-alone")
	if name == kedge {
		binary, err := lab.BuildKedge()
		store := filepath.Join(lab.Dir, "sessions") // a file, as by default
		return slices.Concat([]string{binary, "serve", "--listen", address, "--store", store, "--audit", "off", "--"}, upstream), err
	}
	program := filepath.Join("node", "node_modules", ".bin", name)
	if _, err := os.Stat(program); errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%s is not installed: run `npm ci` in bench/node", name)
	}
	host, port, _ := strings.Cut(address, ":")
	if name == mcpProxy {
		return slices.Concat([]string{"node", program, "--host", host, "--port", port, "--"}, upstream), nil
	}
	return []string{
		"node", "--require", "./node/loopback.cjs", program, "--port", port, "--outputTransport", "streamableHttp",
		"--stateful", "--logLevel", "none", "--stdio", `"` + strings.Join(upstream, `" "`) + `"`, // for a shell
	}, nil
}
