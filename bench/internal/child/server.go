package child

import (
	"flag"
	"log"
	"net"
	"net/http"

	"github.com/kedge-mcp/kedge/bench/internal/app"
)

// ServerFlags tell a server what is coming, so that it can pick its best mode.
type ServerFlags struct {
	Catalog  string
	Stdio    bool
	Sessions bool
	Streams  bool
	Alone    bool
}

// ParseServerFlags parses the command line.
func ParseServerFlags() ServerFlags {
	var f ServerFlags
	flag.StringVar(&f.Catalog, "catalog", app.Basic, "what to register")
	flag.BoolVar(&f.Stdio, "stdio", false, "serve standard input and output, not HTTP")
	flag.BoolVar(&f.Sessions, "sessions", false, "clients are of the handshake era")
	flag.BoolVar(&f.Streams, "streams", false, "calls send notifications")
	flag.BoolVar(&f.Alone, "alone", false, "with -stdio: started by a client, so take no orders")
	flag.Parse()
	return f
}

// A Server is a contender, ready to serve either way.
type Server struct {
	HTTP  func() http.Handler
	Stdio func() error
	// Change adds [app.LateTool].
	Change func()
}

// Serve runs s until the harness or the client hangs up.
func (f ServerFlags) Serve(s Server) {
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
