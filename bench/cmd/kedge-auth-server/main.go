// Kedge-auth-server is kedge-server with a choice of credentials. It is a program
// of its own so that kedge-server links no JWT library.
package main

import (
	"flag"
	"log"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/auth"
	"github.com/kedge-mcp/kedge/auth/jwt"
	"github.com/kedge-mcp/kedge/bench/internal/child"
	"github.com/kedge-mcp/kedge/bench/internal/kedgeapp"
)

func main() {
	issuer := flag.String("issuer", "", "accept this issuer's tokens")
	audience := flag.String("audience", "", "with -issuer: the server's name in them")
	scope := flag.String("scope", "", "with -issuer: the scope that they need")
	key := flag.String("key", "", "accept this API key")
	flags := child.ParseServerFlags()

	var opts kedge.HTTPOptions
	var err error
	switch {
	case *issuer != "":
		opts.Auth, err = jwt.New(*issuer, *audience, &jwt.Options{Scopes: []string{*scope}})
	case *key != "":
		opts.Auth, err = auth.Keys(auth.Key{Name: "bench", Secret: *key})
	}
	if err != nil {
		log.Fatal(err)
	}
	kedgeapp.Serve(flags, &opts)
}
