package feature

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/bench/internal/app"
)

// A Client is a library's client, with results reduced to what is checked.
type Client interface {
	// Call returns the text of a tool's result. It answers any question.
	Call(ctx context.Context, tool string, arguments any) (string, error)
	// Follow is Call with progress, under the token if the library wants one.
	Follow(ctx context.Context, tool string, arguments any, token string) (string, error)
	// Task is Call as a task, which it polls without a pause.
	Task(ctx context.Context, tool string, arguments any) (string, error)
	// Price calls [app.PriceTool], and decodes its structured result.
	Price(ctx context.Context, o app.Order) (app.Order, error)
	Tools(ctx context.Context) ([]app.Entry, error)
	Read(ctx context.Context, uri string) (text string, blob []byte, err error)
	Prompt(ctx context.Context, name string, arguments map[string]string) (string, error)
	Complete(ctx context.Context, prompt, argument, typed string) ([]string, error)
}

// verdict passes on the error of a call, and makes one of a wrong result.
func verdict(err error, right bool, got any) error {
	if err == nil && !right {
		return fmt.Errorf("wrong result: %.200q", fmt.Sprint(got))
	}
	return err
}

// expect wants a text in two parts, so that a long one need not be made for each call.
func expect(head, rest string) func(string, error) error {
	return func(got string, err error) error {
		if after, ok := strings.CutPrefix(got, head); ok && after == rest {
			return err
		}
		return verdict(err, false, got)
	}
}

// around splits the text that fn makes about a customer where the serial ends.
func around(fn func(app.Person) string) (head, rest string) {
	head, rest, _ = strings.Cut(fn(customer("\x00")), "\x00")
	return head, rest
}

func greet(*app.Size) Use {
	return func(ctx context.Context, c Client, serial string) error {
		p := customer(serial)
		return expect(app.Greet(p), "")(c.Call(ctx, app.GreetTool.Name, p))
	}
}

func order(*app.Size) Use {
	blank, want := app.NewOrder(""), app.Price(app.NewOrder(""))
	return func(ctx context.Context, c Client, serial string) error {
		o := blank
		o.Reference = serial
		got, err := c.Price(ctx, o)
		return verdict(err, got.Reference == serial && got.Total == want.Total && slices.Equal(got.Lines, want.Lines), got)
	}
}

func title(*app.Size) Use {
	text := app.Prose(largeText)
	return func(ctx context.Context, c Client, serial string) error {
		return expect(serial+"\n", text)(c.Call(ctx, app.TitleTool.Name, app.Document{Title: serial, Text: text}))
	}
}

func list(size *app.Size) Use {
	want := size.SearchTools()
	return func(ctx context.Context, c Client, _ string) error {
		got, err := c.Tools(ctx)
		return verdict(err, slices.Equal(got, want), got)
	}
}

func handbook(size *app.Size) Use {
	return func(ctx context.Context, c Client, _ string) error {
		got, _, err := c.Read(ctx, app.HandbookURI)
		return expect("", size.Handbook)(got, err)
	}
}

func scan(size *app.Size) Use {
	return func(ctx context.Context, c Client, _ string) error {
		_, got, err := c.Read(ctx, app.ScanURI)
		return verdict(err, bytes.Equal(got, size.Scan), got)
	}
}

func template(*app.Size) Use {
	table := middleTable()
	return func(ctx context.Context, c Client, serial string) error {
		got, _, err := c.Read(ctx, table.Prefix+serial)
		return expect(table.Record(serial), "")(got, err)
	}
}

func prompt(size *app.Size) Use {
	head, rest := around(size.Review)
	return func(ctx context.Context, c Client, serial string) error {
		return expect(head+serial, rest)(c.Prompt(ctx, app.ReviewPrompt.Name, map[string]string{"name": customer(serial).Name}))
	}
}

func completion(size *app.Size) Use {
	suffixes := size.Suggest("")
	return func(ctx context.Context, c Client, serial string) error {
		got, err := c.Complete(ctx, app.ReviewPrompt.Name, "name", serial)
		return verdict(err, slices.EqualFunc(got, suffixes, func(value, suffix string) bool { return expect(serial, suffix)(value, nil) == nil }), got)
	}
}

func progress(*app.Size) Use {
	return func(ctx context.Context, c Client, serial string) error {
		p := customer(serial)
		return expect(app.Imported(p), "")(c.Follow(ctx, app.ImportTool.Name, p, serial))
	}
}

func question(*app.Size) Use {
	return func(ctx context.Context, c Client, serial string) error {
		p := customer(serial)
		return expect(app.Invite(p, app.Answer), "")(c.Call(ctx, app.InviteTool.Name, p))
	}
}

func task(size *app.Size) Use {
	head, rest := around(size.Report)
	return func(ctx context.Context, c Client, serial string) error {
		return expect(head+serial, rest)(c.Task(ctx, app.ReportTool.Name, customer(serial)))
	}
}
