package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/bench/internal/feature"
	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/bench/internal/report"
)

// The rival gateways, which are npm packages under node/.
const (
	supergateway = "supergateway"
	mcpProxy     = "mcp-proxy"
)

// The targets of the small call: the lead over the faster gateway, the share of
// what mcp-go spends on answering the call itself, and the memory.
const gatewayLead, overDirect, gatewayMemory = 8, 0.5, 50e6

// gatewaySuite finds what it costs to put a stdio server on HTTP.
func gatewaySuite(name, title string, sessions bool) suite {
	s := suite{name: name}
	c := contest{title: title, rivals: []string{supergateway, mcpProxy}, beside: []string{mcpGo}, figure: cpuPerCall}
	for _, name := range []string{"small", "large", "list"} {
		s.workloads = append(s.workloads, workload{name, func(b *bench) error { return newJob(feature.Named(name), sessions).relay(b, c) }})
	}
	return s
}

func (j job) relay(b *bench, c contest) error {
	all, err := b.enter(c, j.Title, map[string]float64{"small": gatewayLead}[j.Name], nil, func(name string) (*subject, error) {
		if name == mcpGo {
			return j.overHTTP(b, b.lab.Measured, name)
		}
		gateway, err := b.serveForeign(j.inFlight(b), func(address string) ([]string, error) { return j.gatewayCommand(b, name, address) })
		if err != nil {
			return nil, err
		}
		s, err := j.load(gateway.Process, gateway.Pool)
		if err == nil {
			s.jit = name != kedge
		}
		return s, err
	})
	if title := c.title + ": " + j.Title; j.Name == "small" && all[kedge] != nil {
		b.judgeCeiling(title, all, kedge, mcpGo, overDirect)
		b.judge(title, "under "+report.Bytes(gatewayMemory), report.Bytes(all.peak(kedge)), all.peak(kedge) < gatewayMemory)
	}
	return err
}

// gatewayCommand returns what makes the named gateway serve Kedge's stdio server at address.
func (j job) gatewayCommand(b *bench, name, address string) ([]string, error) {
	upstream, err := j.stdioServer(b)
	if err != nil {
		return nil, err
	}
	if name == kedge {
		return b.kedgeServe(address, append([]string{"--"}, upstream...)...)
	}
	program, err := npmProgram("node", ".bin/"+name)
	if err != nil {
		return nil, err
	}
	host, port, _ := strings.Cut(address, ":")
	if name == mcpProxy {
		return slices.Concat([]string{"node", program, "--host", host, "--port", port, "--no-eventStore", "--"}, upstream), nil
	}
	// By default supergateway starts a child for each session, and for each stateless request.
	config := filepath.Join(b.lab.Dir, "supergateway.json")
	return []string{"node", program, "--host", host, "--port", port, "--logLevel", "none", "--config", config},
		os.WriteFile(config, load.Encode(load.Object{"mcpServers": load.Object{"bench": load.Object{
			"command": upstream[0], "args": upstream[1:], "path": "/",
			"outputTransport": "streamableHttp", "stateful": true, "processSharing": "all",
		}}}), 0o600)
}
