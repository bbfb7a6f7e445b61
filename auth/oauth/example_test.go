package oauth_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/auth/oauth"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/mcp"
)

func Example() {
	server := protectedGreeter()
	defer server.Close()
	ctx, serverURL := context.Background(), server.URL+"/mcp"

	transport, err := oauth.NewTransport(serverURL, &oauth.Options{
		Grant:  oauth.ClientCredentials{},
		Issuer: server.URL,
		Client: oauth.Client{ID: "nightly-job", Secret: "example"},
	})
	if err != nil {
		log.Fatal(err)
	}
	c, err := client.Dial(ctx, serverURL, &client.Options{HTTPClient: transport.Client()})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	fmt.Println(client.Call[string](ctx, c, "greet", nil))
	// Output: Hello <nil>
}

func ExampleBrowser() {
	const serverURL = "https://mcp.example.com/mcp"
	ctx := context.Background()

	transport, err := oauth.NewTransport(serverURL, &oauth.Options{TokenFile: "tokens.json"})
	if err != nil {
		log.Fatal(err)
	}
	c, err := client.Dial(ctx, serverURL, &client.Options{HTTPClient: transport.Client()})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
}

func ExampleStored() {
	server := protectedGreeter()
	defer server.Close()
	serverURL := server.URL + "/mcp"

	transport, err := oauth.NewTransport(serverURL, &oauth.Options{Grant: oauth.Stored{}, TokenFile: "tokens.json"})
	if err != nil {
		log.Fatal(err)
	}
	_, err = client.Dial(context.Background(), serverURL, &client.Options{HTTPClient: transport.Client()})
	fmt.Println(errors.Is(err, oauth.ErrSignInRequired))
	// Output: true
}

func ExampleWorkload() {
	server := protectedGreeter()
	defer server.Close()

	transport, err := oauth.NewTransport(server.URL+"/mcp", &oauth.Options{
		Issuer: server.URL,
		Grant: oauth.Workload{Assertion: func(context.Context) (string, error) {
			jwt, err := os.ReadFile("/var/run/secrets/tokens/mcp")
			return string(jwt), err
		}},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := transport.SignIn(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func ExamplePrintURL() {
	browser := oauth.Browser{Open: oauth.PrintURL(os.Stdout)}
	if err := browser.Open(context.Background(), "https://login.example.com/authorize"); err != nil {
		log.Fatal(err)
	}
	// Output:
	// To sign in, open this page in a browser:
	//
	//   https://login.example.com/authorize
}

// protectedGreeter is an MCP server that is its own issuer, and refuses nobody a token.
func protectedGreeter() *httptest.Server {
	s := kedge.NewServer("greeter", "1.0.0", nil)
	kedge.AddTool(s, mcp.Tool{Name: "greet", Description: "Say hello."},
		func(context.Context, struct{}) (string, error) { return "Hello", nil })
	handler := kedge.NewHTTPHandler(s, nil)
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch self := "http://" + r.Host; {
		case r.URL.Path == "/.well-known/oauth-protected-resource/mcp":
			reply(w, http.StatusOK, object{"resource": self + "/mcp", "authorization_servers": []string{self}})
		case r.URL.Path == "/.well-known/oauth-authorization-server":
			reply(w, http.StatusOK, object{"issuer": self, "token_endpoint": self + "/token"})
		case r.URL.Path == "/token":
			reply(w, http.StatusOK, object{"access_token": "example", "token_type": "Bearer"})
		case r.Header.Get("Authorization") != "Bearer example":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			handler.ServeHTTP(w, r)
		}
	}))
}
