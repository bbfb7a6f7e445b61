package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/kedge-mcp/kedge/bench/internal/child"
	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/bench/internal/proc"
)

// scope returns what stops every program that is started from now on.
func (b *bench) scope() (end func()) {
	outer := len(b.stops)
	return func() {
		for _, stop := range slices.Backward(b.stops[outer:]) {
			stop()
		}
		b.stops = b.stops[:outer]
	}
}

// start starts the program in cmd/NAME on the given cores.
func (b *bench) start(cores, name string, args ...string) (*proc.Process, error) {
	p, err := b.lab.Start(cores, name, args...)
	if err == nil {
		b.stops = append(b.stops, p.Stop)
	}
	return p, err
}

// A server is a program that listens on loopback, with connections to it.
type server struct {
	*proc.Process
	*load.Pool
	address string
}

func (s *server) url() string { return "http://" + s.address + "/mcp" }

// serve starts the program in cmd/NAME-server.
func (b *bench) serve(cores, name string, connections int, args ...string) (*server, error) {
	p, err := b.start(cores, name+"-server", args...)
	if err != nil {
		return nil, err
	}
	address, err := p.Order(child.Address)
	if err != nil {
		return nil, err
	}
	return b.connect(p, address, connections)
}

// serveForeign starts a program that is told its address, on the measured core.
func (b *bench) serveForeign(connections int, command func(address string) ([]string, error)) (*server, error) {
	address, err := proc.FreeAddress()
	if err != nil {
		return nil, err
	}
	argv, err := command(address)
	if err != nil {
		return nil, err
	}
	p, err := b.lab.StartForeign(address, argv...)
	if err != nil {
		return nil, err
	}
	b.stops = append(b.stops, p.Stop)
	return b.connect(p, address, connections)
}

func (b *bench) connect(p *proc.Process, address string, connections int) (*server, error) {
	pool, err := load.Dial(address, connections)
	if err != nil {
		return nil, err
	}
	b.stops = append(b.stops, pool.Close)
	return &server{p, pool, address}, nil
}

// kedgeServe returns the command line of `kedge serve`, with no audit line. Its
// store is a file, as by default.
func (b *bench) kedgeServe(address string, args ...string) ([]string, error) {
	binary, err := b.lab.BuildKedge()
	return append([]string{binary, "serve", "--listen", address, "--store", filepath.Join(b.lab.Dir, "sessions"), "--audit", "off"}, args...), err
}

// npmProgram returns the path of a file among a folder's npm packages.
func npmProgram(folder, file string) (string, error) {
	path := filepath.Join(folder, "node_modules", file)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s is not installed: run `npm ci` in bench/%s", filepath.Base(file), folder)
	}
	return path, nil
}
