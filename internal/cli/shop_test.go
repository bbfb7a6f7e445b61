package cli_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/mcp"
)

// unruly would retitle a terminal, clear it, overwrite a line and reverse text.
const unruly = "a\x1b]0;title\a\u009b2J\rb\u202ec"

type order struct {
	Postcode string   `json:"postcode" doc:"Where it goes."`
	Count    int64    `json:"count" default:"1"`
	Gift     bool     `json:"gift,omitempty"`
	Sizes    []int    `json:"sizes,omitempty"`
	Notes    []string `json:"notes,omitempty"`
}

type address struct {
	Postcode string `json:"postcode" doc:"Where it goes."`
	Speed    string `json:"speed" enum:"post,courier" default:"post"`
	Boxes    int    `json:"boxes" min:"1"`
	Gift     bool   `json:"gift,omitempty"`
}

type none = struct{}

// newShop returns a server that has one of everything.
func newShop() *kedge.Server {
	s := kedge.NewServer("shop", "1.0.0", &kedge.ServerOptions{Instructions: "Sells anchors."})
	kedge.AddTool(s, mcp.Tool{Name: "order", Description: "Place an order."}, func(_ context.Context, o order) (order, error) { return o, nil })
	addTool(s, "pack", func(ctx context.Context) (string, error) {
		kedge.Progress(ctx, 1, 2, "wrapping")
		kedge.Log(ctx, mcp.LevelWarning, "low on tape")
		kedge.Progress(ctx, 2, 2, "taping")
		return "packed", nil
	})
	addTool(s, "ship", func(ctx context.Context) (string, error) {
		a, err := kedge.Ask[address](ctx, "address", "Where to?")
		if errors.Is(err, kedge.ErrDeclined) {
			return "not shipped", nil
		}
		return fmt.Sprintf("shipped %+v", a), err
	})
	addTool(s, "pay", func(ctx context.Context) (string, error) {
		return "paid", kedge.AskURL(ctx, "pay", "Pay for the order.", "https://pay.example/1")
	})
	addTool(s, "wait", func(ctx context.Context) (string, error) {
		<-ctx.Done()
		return "", ctx.Err()
	})
	kedge.AddTool(s, mcp.Tool{Name: "forge", Task: mcp.TaskRequired}, func(context.Context, none) (string, error) { return "forged", nil })
	addTool(s, "photo", func(context.Context) (mcp.Content, error) { return mcp.Image(make([]byte, 5000), "image/png"), nil })
	addTool(s, "unruly", func(ctx context.Context) (json.RawMessage, error) {
		kedge.Progress(ctx, 1, 0, unruly)
		kedge.Log(ctx, mcp.LevelError, unruly)
		return json.Marshal(map[string]any{"columns": []string{unruly}, "rows": [][]string{{unruly}}})
	})
	addTool(s, "fail", func(context.Context) (string, error) { return "", errors.New(unruly) })
	addResource(s, "shop://terms", "No refunds.")
	addResource(s, "shop://logo", []byte("PNG\x1b\x00"))
	addResource(s, "shop://unruly", unruly)
	kedge.AddTemplate(s, mcp.Template{URITemplate: "shop://items/{id}", Name: "item"}, func(_ context.Context, in map[string]string) (string, error) {
		return "item " + in["id"], nil
	})
	kedge.AddPrompt(s, mcp.Prompt{Name: "complain", Description: "Write a complaint."}, func(_ context.Context, o order) (string, error) {
		return fmt.Sprintf("My %d anchors never reached %s.", o.Count, o.Postcode), nil
	})
	return s
}

func addTool[Out any](s *kedge.Server, name string, run func(context.Context) (Out, error)) {
	kedge.AddTool(s, mcp.Tool{Name: name}, func(ctx context.Context, _ none) (Out, error) { return run(ctx) })
}

func addResource[Out any](s *kedge.Server, uri string, contents Out) {
	kedge.AddResource(s, mcp.Resource{URI: uri, Name: uri[len("shop://"):]}, func(context.Context, string) (Out, error) { return contents, nil })
}

func serveShop() {
	if err := kedge.ServeStdio(context.Background(), newShop()); err != nil {
		log.Fatal(err)
	}
}

// listen serves h until stop cuts every connection. At /private it wants a key.
func listen(addr string, h *kedge.HTTPHandler) (url string, stop func(), err error) {
	ln, err := net.Listen("tcp", addr)
	if err != nil {
		return "", nil, err
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/private" && r.Header.Get("X-Api-Key") != "open, sesame" {
			http.Error(w, "no key", http.StatusUnauthorized)
			return
		}
		h.ServeHTTP(w, r)
	})}
	go func() { _ = server.Serve(ln) }()
	return "http://" + ln.Addr().String(), func() {
		_ = server.Close()
		ended, cancel := context.WithCancel(context.Background())
		cancel()
		_ = h.Shutdown(ended)
	}, nil
}
