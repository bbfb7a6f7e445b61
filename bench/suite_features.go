package main

import "github.com/kedge-mcp/kedge/bench/internal/feature"

// overBare is the most that the small call should cost, over the bare handler's.
const overBare = 1.5

// A route is an interface through which every feature is measured.
type route struct {
	name, title     string
	side            side
	sessions, stdio bool
	// leads are the targets above the usual one, by feature.
	leads map[string]float64
}

// A side is what is measured on a route.
type side int

const (
	serverSide side = iota
	clientSide
	inProcess
)

var routes = []route{
	{name: "server", title: "Server CPU per call, HTTP", leads: map[string]float64{"small": 4, "order": 3.5, "large": 8, "list": 25}},
	{name: "server-session", title: "Server CPU per call, HTTP session", sessions: true, leads: map[string]float64{"small": 2.5}},
	{name: "server-stdio", title: "Server CPU per call, stdio", stdio: true, leads: map[string]float64{"small": 4}},
	{name: "library", title: "CPU per call in process", side: inProcess},
	{name: "client", title: "Client CPU per call, HTTP", side: clientSide},
	{name: "client-session", title: "Client CPU per call, HTTP session", side: clientSide, sessions: true},
	{name: "client-stdio", title: "Client CPU per call, stdio", side: clientSide, stdio: true},
}

// featureSuites cross the routes with the features.
func featureSuites() (all []suite) {
	for _, r := range routes {
		s := suite{name: r.name}
		for _, f := range feature.All {
			// Kedge's tasks belong to the stateless era, and need a transport's store.
			if !f.Task() || !r.sessions && r.side != inProcess {
				s.workloads = append(s.workloads, workload{f.Name, func(b *bench) error { return r.measure(b, f) }})
			}
		}
		all = append(all, s)
	}
	return all
}

func (r route) measure(b *bench, f feature.Feature) error {
	j, c := newJob(f, r.sessions), contest{title: r.title, rivals: []string{mcpGo, goSDK}, figure: cpuPerCall}
	if r.side != inProcess && !r.stdio {
		c.beside = []string{bare}
	}
	var absent []string
	switch {
	case f.Task() && r.side == clientSide:
		absent = []string{mcpGo, goSDK, bare} // none has the extension, which is all that Kedge's server offers
	case f.Task():
		absent = []string{goSDK, bare}
	case j.call.Progress > 0 || j.call.Question != nil:
		absent = []string{bare} // it has one reply to a request, and no more
	}
	all, err := b.enter(c, f.Title, r.leads[f.Name], absent, func(name string) (*subject, error) { return r.start(b, j, name) })
	if r.name == "server" && f.Name == "small" {
		b.judgeCeiling(r.title+": "+f.Title, all, kedge, bare, overBare)
	}
	return err
}

func (r route) start(b *bench, j job, name string) (s *subject, err error) {
	if j.Task() && name == mcpGo {
		j.sessions = true // it has only the tasks of 2025-11-25
	}
	switch {
	case r.side == clientSide:
		s, err = j.client(b, name, r.stdio)
	case r.side == inProcess:
		// That spares the rivals from reading, in each request, a description of the
		// client that Handle is simply given. Only a question needs the stateless era.
		j.sessions = j.call.Question == nil
		s, err = j.inProcess(b, b.lab.Measured, name)
	case r.stdio:
		s, err = j.overStdio(b, name)
	default:
		s, err = j.overHTTP(b, b.lab.Measured, name)
	}
	if err == nil {
		s.profiled = name == kedge
	}
	return s, err
}
