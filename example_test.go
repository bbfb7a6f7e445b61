package kedge_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/mcp"
)

type Person struct {
	Name string `json:"name" doc:"who to greet"`
}

func greet(ctx context.Context, p Person) (string, error) { return "Hi " + p.Name, nil }

func Example() {
	s := kedge.NewServer("greeter", "1.0.0", nil) // nil options are the safe ones
	kedge.AddTool(s, mcp.Tool{Name: "greet", Description: "Greet a person by name."}, greet)
	log.Fatal(http.ListenAndServe("127.0.0.1:8080", kedge.NewHTTPHandler(s, nil)))
}

// connect serves h on loopback, and returns a client of it and a way to stop both.
func connect(h mcp.Handler, opts *client.Options) (*client.Client, func()) {
	server := httptest.NewServer(kedge.NewHTTPHandler(h, nil))
	c, err := client.Dial(context.Background(), server.URL, opts)
	if err != nil {
		log.Fatal(err)
	}
	return c, func() {
		_ = c.Close()
		server.Close()
	}
}

func ExampleAddTool() {
	s := kedge.NewServer("shop", "1.0.0", nil)

	type Query struct {
		Status string `json:"status" enum:"open,shipped"`
		Limit  int    `json:"limit" default:"10" min:"1" max:"100" doc:"most orders to return"`
	}
	type Orders struct {
		IDs []int64 `json:"ids"`
	}
	kedge.AddTool(s, mcp.Tool{
		Name:        "find_orders",
		Description: "Find orders that are open or have shipped.",
		Annotations: mcp.ToolAnnotations{ReadOnly: true},
	}, func(ctx context.Context, q Query) (Orders, error) {
		return Orders{IDs: []int64{7, 8, 9}[:min(q.Limit, 3)]}, nil
	})

	c, stop := connect(s, nil)
	defer stop()
	fmt.Println(client.Call[Orders](context.Background(), c, "find_orders", Query{"open", 2}))
	// Output: {[7 8]} <nil>
}

func ExampleAddTemplate() {
	s := kedge.NewServer("shop", "1.0.0", nil)

	type Invoice struct {
		Number int `json:"number"`
	}
	kedge.AddTemplate(s, mcp.Template{URITemplate: "shop://invoices/{number}", Name: "invoice"},
		func(ctx context.Context, in Invoice) (string, error) {
			if in.Number != 7 {
				return "", fs.ErrNotExist
			}
			return "Two anchors, paid.", nil
		})

	c, stop := connect(s, nil)
	defer stop()
	result, err := c.ReadResource(context.Background(), "shop://invoices/7")
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Contents[0].Text)
	// Output: Two anchors, paid.
}

func ExampleAddPrompt() {
	s := kedge.NewServer("shop", "1.0.0", nil)

	type Reminder struct {
		Customer string `json:"customer"`
		Tone     string `json:"tone" enum:"gentle,firm" default:"gentle"`
	}
	kedge.AddPrompt(s, mcp.Prompt{Name: "remind", Description: "Draft a payment reminder."},
		func(ctx context.Context, r Reminder) (string, error) {
			return fmt.Sprintf("Write a %s payment reminder to %s.", r.Tone, r.Customer), nil
		})

	c, stop := connect(s, nil)
	defer stop()
	result, err := c.GetPrompt(context.Background(), "remind", map[string]string{"customer": "the marina"})
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Messages[0].Content.Text)
	// Output: Write a gentle payment reminder to the marina.
}

func ExampleAsk() {
	s := kedge.NewServer("shop", "1.0.0", nil)

	type Order struct {
		ID int `json:"id"`
	}
	type Approval struct {
		Reason string `json:"reason"`
	}
	kedge.AddTool(s, mcp.Tool{Name: "refund"}, func(ctx context.Context, o Order) (string, error) {
		a, err := kedge.Ask[Approval](ctx, "approve", fmt.Sprintf("Refund order %d?", o.ID))
		if err != nil {
			return "", err // no answer yet, or a refusal
		}
		return "Refunded: " + a.Reason, nil // act only after asking
	})

	c, stop := connect(s, &client.Options{Elicit: func(ctx context.Context, q mcp.ElicitParams) (mcp.ElicitResult, error) {
		fmt.Println(q.Message)
		form, err := mcp.NewObject(Approval{"arrived damaged"})
		return mcp.ElicitResult{Action: mcp.ActionAccept, Content: form}, err
	}})
	defer stop()
	fmt.Println(client.Call[string](context.Background(), c, "refund", Order{7}))
	// Output:
	// Refund order 7?
	// Refunded: arrived damaged <nil>
}

func withTimeout(next mcp.Handler) mcp.Handler {
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
		if req.Method == mcp.MethodCallTool {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, time.Minute)
			defer cancel()
		}
		return next.Handle(ctx, req)
	})
}

func Example_middleware() {
	s := kedge.NewServer("clock", "1.0.0", nil)
	kedge.AddTool(s, mcp.Tool{Name: "hurried"}, func(ctx context.Context, _ struct{}) (string, error) {
		_, hurried := ctx.Deadline()
		return fmt.Sprint(hurried), nil
	})

	c, stop := connect(withTimeout(s), nil)
	defer stop()
	fmt.Println(client.Call[string](context.Background(), c, "hurried", nil))
	// Output: true <nil>
}

func ExampleUpdateSessionValue() {
	s := kedge.NewServer("shop", "1.0.0", nil)

	type Item struct {
		SKU string `json:"sku"`
	}
	kedge.AddTool(s, mcp.Tool{Name: "add_to_basket"}, func(ctx context.Context, item Item) ([]string, error) {
		return kedge.UpdateSessionValue(ctx, "basket", func(basket []string) []string {
			return append(basket, item.SKU)
		})
	})

	c, stop := connect(s, &client.Options{Revision: "2025-11-25"})
	defer stop()
	for _, sku := range []string{"rope", "anchor"} {
		fmt.Println(client.Call[[]string](context.Background(), c, "add_to_basket", Item{sku}))
	}
	// Output:
	// [rope] <nil>
	// [rope anchor] <nil>
}
