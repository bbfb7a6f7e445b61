package client_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"os/exec"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/mcp"
)

func ExampleDial() {
	server := httptest.NewServer(kedge.NewHTTPHandler(newShop(nil), nil))
	defer server.Close()
	ctx, url := context.Background(), server.URL

	c, err := client.Dial(ctx, url, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	type Total struct {
		Sum int `json:"sum"`
	}
	total, err := client.Call[Total](ctx, c, "add", map[string]int{"a": 2, "b": 3})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(total.Sum)
	// Output: 5
}

func ExampleSpawn() {
	ctx := context.Background()
	c, err := client.Spawn(ctx, exec.Command("kedge", "serve", "--demo", "--stdio"), nil)
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	for tool, err := range c.Tools(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(tool.Name)
	}
}

func ExampleOptions_elicit() {
	server := httptest.NewServer(kedge.NewHTTPHandler(newShop(nil), nil))
	defer server.Close()
	ctx := context.Background()

	c, err := client.Dial(ctx, server.URL, &client.Options{
		Elicit: func(_ context.Context, form mcp.ElicitParams) (mcp.ElicitResult, error) {
			fmt.Println(form.Message)
			content, err := mcp.NewObject(map[string]string{"name": "Ada"})
			return mcp.ElicitResult{Action: mcp.ActionAccept, Content: content}, err
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	fmt.Println(client.Call[string](ctx, c, "greet", nil))
	// Output:
	// Who are you?
	// Dr Ada <nil>
}

func ExampleWithProgress() {
	server := httptest.NewServer(kedge.NewHTTPHandler(newShop(nil), nil))
	defer server.Close()
	c, err := client.Dial(context.Background(), server.URL, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	ctx := client.WithProgress(context.Background(), func(p mcp.Progress) { fmt.Println(p.Progress, "of", p.Total) })
	if _, err := c.CallTool(ctx, "work", nil); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 1 of 3
	// 2 of 3
	// 3 of 3
}

func ExampleClient_StartTask() {
	s := kedge.NewServer("reports", "1.0.0", nil)
	kedge.AddTool(s, mcp.Tool{Name: "report", Task: mcp.TaskOptional}, func(context.Context, struct{}) (string, error) {
		return "All is well.", nil
	})
	server := httptest.NewServer(kedge.NewHTTPHandler(s, nil))
	defer server.Close()
	ctx := context.Background()
	c, err := client.Dial(ctx, server.URL, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	task, err := c.StartTask(ctx, "report", nil)
	if err != nil {
		log.Fatal(err)
	}
	// The ID is enough, also in another process of the same caller.
	result, err := c.WaitTask(ctx, &mcp.Task{ID: task.ID})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Text())
	// Output: All is well.
}

func ExampleClient_Listen() {
	shop := newShop(nil)
	server := httptest.NewServer(kedge.NewHTTPHandler(shop, nil))
	defer server.Close()
	ctx := context.Background()
	c, err := client.Dial(ctx, server.URL, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	l, err := c.Listen(ctx, mcp.Subscription{URIs: []string{"shop://stock"}})
	if err != nil {
		log.Fatal(err)
	}
	defer l.Close()

	shop.ResourceUpdated("shop://stock")
	change, err := l.Next(ctx)
	fmt.Println(change.URI, err)
	// Output: shop://stock <nil>
}

// A Client is a Handler, so serving one makes a proxy. This one lets a
// stateless-era client use a server over a handshake-era session.
func ExampleClient_Handle() {
	server := httptest.NewServer(kedge.NewHTTPHandler(newShop(nil), nil))
	defer server.Close()
	ctx := context.Background()
	upstream, err := client.Dial(ctx, server.URL, &client.Options{Revision: "2025-11-25"})
	if err != nil {
		log.Fatal(err)
	}
	defer upstream.Close()

	proxy := httptest.NewServer(kedge.NewHTTPHandler(upstream, nil))
	defer proxy.Close()

	c, err := client.Dial(ctx, proxy.URL, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	fmt.Println(c.Discovery().Info().Name, c.Revision())
	// Output: shop 2026-07-28
}
