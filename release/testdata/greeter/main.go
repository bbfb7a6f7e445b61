// Greeter serves a tool and calls it, as a module that depends on Kedge.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/mcp"
)

type Person struct {
	Name string `json:"name" doc:"who to greet"`
}

func greet(ctx context.Context, p Person) (string, error) { return "Hi " + p.Name, nil }

func main() {
	s := kedge.NewServer("greeter", "1.0.0", nil)
	kedge.AddTool(s, mcp.Tool{Name: "greet", Description: "Greet a person by name."}, greet)
	server := httptest.NewServer(kedge.NewHTTPHandler(s, nil))
	defer server.Close()

	ctx := context.Background()
	c, err := client.Dial(ctx, server.URL, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	greeting, err := client.Call[string](ctx, c, "greet", Person{"Ada"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(greeting)
}
