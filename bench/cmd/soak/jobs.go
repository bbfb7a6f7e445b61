package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/mcp"
)

// A job is one visit's work. It checks each reply for its tag, which no other has.
type job struct {
	name     string
	do       func(ctx context.Context, c *client.Client, tag string) error
	abandons bool
}

var jobs = []job{
	{name: "calls", do: calls},
	{name: "database", do: query},
	{name: "question", do: calling("own_ask")},
	{name: "progress", do: progress},
	{name: "cancellation", do: cancellation},
	{name: "subscription", do: subscription},
	{name: "abandoned subscription", do: subscription, abandons: true},
	{name: "task", do: task},
	{name: "child of a session", do: calling("brief_echo")},
	{name: "abandoned child", do: calling("brief_echo"), abandons: true},
	{name: "crash of a child", do: crash},
}

type note struct {
	Text string `json:"text"`
}

func expect(got, want string, err error) error {
	if err == nil && !strings.Contains(got, want) {
		return fmt.Errorf("got %.200q, want %q in it", got, want)
	}
	return err
}

func calling(tool string) func(context.Context, *client.Client, string) error {
	return func(ctx context.Context, c *client.Client, tag string) error {
		got, err := client.Call[string](ctx, c, tool, note{tag})
		return expect(got, tag, err)
	}
}

func calls(ctx context.Context, c *client.Client, tag string) error {
	for _, err := range c.Tools(ctx) {
		if err != nil {
			return err
		}
	}
	for size := 1; size <= 10_000; size *= 10 {
		if err := calling("own_echo")(ctx, c, strings.Repeat(tag, size)); err != nil {
			return err
		}
	}
	return nil
}

func query(ctx context.Context, c *client.Client, tag string) error {
	got, err := client.Call[string](ctx, c, "db_run_query", map[string]string{"sql": "SELECT " + tag + ", * FROM accounts"})
	return expect(got, tag, err)
}

func progress(ctx context.Context, c *client.Client, tag string) error {
	var reports int
	err := calling("own_steps")(client.WithProgress(ctx, func(mcp.Progress) { reports++ }), c, tag)
	if err == nil && reports != 3 {
		return fmt.Errorf("got %d reports of progress, want 3", reports)
	}
	return err
}

func cancellation(ctx context.Context, c *client.Client, tag string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := calling("own_hang")(client.WithProgress(ctx, func(mcp.Progress) { cancel() }), c, tag); !errors.Is(err, context.Canceled) {
		return errors.Join(errors.New("the call was not cancelled"), err)
	}
	return nil
}

func subscription(ctx context.Context, c *client.Client, tag string) error {
	uri := "own+note://" + tag
	l, err := c.Listen(ctx, mcp.Subscription{Tools: true, URIs: []string{uri}})
	if err != nil {
		return err
	}
	// The Listener is left to end with the client, so that an abandoned session still holds its subscription.
	err = calling("own_touch")(ctx, c, tag)
	for change := (client.Change{}); err == nil && change.URI != uri; {
		change, err = l.Next(ctx)
	}
	return err
}

// task is an ordinary call in the handshake era, which has no tasks.
func task(ctx context.Context, c *client.Client, tag string) error {
	started, err := c.StartTask(ctx, "own_task", note{tag})
	if err != nil {
		return err
	}
	result, err := c.WaitTask(ctx, started)
	if err != nil {
		return err
	}
	return expect(result.Text(), tag, nil)
}

func crash(ctx context.Context, c *client.Client, tag string) error {
	if calling("own_crash")(ctx, c, tag) == nil {
		return errors.New("the child did not crash")
	}
	for {
		if err := calling("own_echo")(ctx, c, tag); err == nil || !pause(ctx, 200*time.Millisecond) {
			return err
		}
	}
}
