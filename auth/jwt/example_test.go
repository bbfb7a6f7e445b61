package jwt_test

import (
	"context"
	"log"
	"net/http"
	"os"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/auth"
	"github.com/kedge-mcp/kedge/auth/jwt"
	"github.com/kedge-mcp/kedge/mcp"
)

type Order struct {
	ID int `json:"id"`
}

func Example() {
	s := kedge.NewServer("shop", "1.0.0", nil)
	kedge.AddTool(s, mcp.Tool{Name: "refund", Scopes: []string{"orders.write"}},
		func(ctx context.Context, o Order) (string, error) {
			caller := kedge.RequestFrom(ctx).Caller
			return "Refunded by " + caller.Subject + ", " + caller.Claims.Text("email"), nil
		})

	const url = "https://mcp.example.com/mcp"
	tokens, err := jwt.New("https://login.example.com", url, &jwt.Options{Scopes: []string{"orders.read"}})
	if err != nil {
		log.Fatal(err)
	}
	handler := kedge.NewHTTPHandler(s, &kedge.HTTPOptions{Auth: tokens, PublicURL: url})
	log.Fatal(http.ListenAndServe("127.0.0.1:8080", handler))
}

// Entra ID for people and an API key for a job, on a router.
func ExampleEntra() {
	s := kedge.NewServer("shop", "1.0.0", nil)

	tokens, err := jwt.Entra("contoso.onmicrosoft.com", "00001111-aaaa-2222-bbbb-3333cccc4444", nil)
	if err != nil {
		log.Fatal(err)
	}
	keys, err := auth.Keys(auth.Key{Name: "nightly", Secret: os.Getenv("NIGHTLY_KEY")})
	if err != nil {
		log.Fatal(err)
	}
	handler := kedge.NewHTTPHandler(s, &kedge.HTTPOptions{Auth: auth.Any(keys, tokens)})

	mux := http.NewServeMux()
	mux.Handle("/mcp", handler)
	mux.Handle(auth.MetadataPath+"/mcp", handler)
	log.Fatal(http.ListenAndServe("127.0.0.1:8080", mux))
}
