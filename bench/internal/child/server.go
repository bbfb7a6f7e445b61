package child

import (
	"flag"
	"log"
	"net"
	"net/http"

	"github.com/kedge-mcp/kedge/bench/internal/app"
	"github.com/kedge-mcp/kedge/bench/internal/feature"
	"github.com/kedge-mcp/kedge/bench/internal/load"
)

// ServerFlags tell a server what is coming, so that it can pick its best mode.
type ServerFlags struct {
	Catalog  string
	Size     app.Size
	Stdio    bool
	Sessions bool
	Streams  bool
	Alone    bool

	// inProcess is the feature that the server is to call itself, if any.
	inProcess  string
	viaHandler bool
	inFlight   int
}

// ParseServerFlags parses the command line.
func ParseServerFlags() ServerFlags {
	var f ServerFlags
	flag.StringVar(&f.Catalog, "catalog", app.Basic, "what to register")
	flag.BoolVar(&f.Stdio, "stdio", false, "serve standard input and output, not HTTP")
	flag.BoolVar(&f.Sessions, "sessions", false, "clients are of the handshake era")
	flag.BoolVar(&f.Streams, "streams", false, "calls send something ahead of their result")
	flag.BoolVar(&f.Alone, "alone", false, "with -stdio: started by a client, so take no orders")
	flag.StringVar(&f.inProcess, "in-process", "", "listen nowhere, and call this feature when told to")
	flag.BoolVar(&f.viaHandler, "handler", false, "with -in-process: call through the http.Handler")
	flag.IntVar(&f.inFlight, "in-flight", load.InFlight, "with -in-process: how many calls to keep open")
	large := flag.Bool("large", false, "register the large case of everything")
	flag.Parse()
	f.Size = app.NewSize(*large)
	return f
}

// A Server is a contender, ready to serve in any way.
type Server struct {
	HTTP  func() http.Handler
	Stdio func() error
	// InProcess returns n callers that reach it without a socket.
	InProcess func(n int) (*load.Pool, error)
	// Change adds [app.LateTool].
	Change func()
}

// Serve runs s until the harness or the client hangs up.
func (f ServerFlags) Serve(s Server) {
	if f.inProcess != "" {
		source, err := f.callItself(s)
		if err != nil {
			log.Fatal(err)
		}
		Obey(Running(source))
		return
	}
	if f.Stdio {
		if !f.Alone {
			go Obey(Orders{})
		}
		if err := s.Stdio(); err != nil {
			log.Fatal(err)
		}
		return
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	handler := s.HTTP()
	go func() { log.Fatal(http.Serve(listener, handler)) }()
	Obey(Orders{
		Address: func(string) (string, error) { return listener.Addr().String(), nil },
		Change:  func(string) (string, error) { s.Change(); return "", nil },
	})
}

func (f ServerFlags) callItself(s Server) (load.Source, error) {
	call := feature.Named(f.inProcess).Call()
	if f.viaHandler {
		return load.Handler(s.HTTP(), f.inFlight).Repeat(call), nil
	}
	pool, err := s.InProcess(f.inFlight)
	if err == nil && f.Sessions {
		err = pool.Handshake(call)
	}
	if err != nil {
		return nil, err
	}
	return pool.Repeat(call), nil
}
