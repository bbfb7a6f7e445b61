package kedge_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

// everywhere runs f for every revision over both transports, on the fake clock.
func everywhere(t *testing.T, f func(t *testing.T, w kedgetest.Wire)) {
	kedgetest.Each(t, func(t *testing.T, w kedgetest.Wire) {
		synctest.Test(t, func(t *testing.T) { f(t, w) })
	})
}

func all[T any](seq iter.Seq2[T, error]) (items []T) {
	for item, err := range seq {
		items = append(items, expect.Must(item, err))
	}
	return items
}

func code(err error) int {
	if coded, is := errors.AsType[*mcp.Error](err); is {
		return coded.Code
	}
	return 0
}

func TestTools(t *testing.T) {
	everywhere(t, func(t *testing.T, w kedgetest.Wire) {
		s := newShop(nil)
		kedge.AddTool(s.Server, mcp.Tool{Name: "relay"}, func(context.Context, none) (string, error) {
			return "", fmt.Errorf("upstream: %w", mcp.MethodNotFound("x"))
		})
		kedge.AddTool(s.Server, mcp.Tool{Name: "either"}, func(_ context.Context, in words) (any, error) {
			if in.Text == "" {
				return &mcp.ToolResult{IsError: true}, nil
			}
			return in, nil
		})
		c, ctx := w.Connect(t, s, nil), t.Context()
		expect.Equal(t, expect.Must(c.CallTool(ctx, "either", words{})).IsError, true)
		expect.Equal(t, expect.Must(client.Call[words](ctx, c, "either", words{"a"})).Text, "a")
		const exact, odd = 9007199254740995, "line\n\"quoted\" \\ 世界 \x00 \u2028"
		expect.Equal(t, expect.Must(client.Call[string](ctx, c, "echo", words{odd})), odd)
		expect.Equal(t, expect.Must(client.Call[string](ctx, c, "order", orderID{exact})), `{"id":9007199254740995,"lines":[]}`)
		expect.Equal(t, expect.Must(client.Call[order](ctx, c, "order", map[string]string{"id": "20"})).ID, 20)
		expect.Equal(t, fmt.Sprint(expect.Must(client.Call[[]int](ctx, c, "sizes", nil))), "[38 40]")
		expect.Equal(t, len(expect.Must(c.CallTool(ctx, "media", nil)).Content), 5)

		for name, want := range map[string]string{"fail": "out of stock", "echo": "text", "relay": "upstream"} {
			result := expect.Must(c.CallTool(ctx, name, nil))
			expect.Equal(t, result.IsError, true)
			expect.InOrder(t, result.Text(), want)
		}
		expect.InOrder(t, expect.Must(c.CallTool(ctx, "echo", map[string]string{"text": "a", "txt": "b"})).Text(), "has not run", "txt")

		_, err := c.CallTool(ctx, "panic", nil)
		expect.Equal(t, code(err), mcp.CodeInternal)
		expect.Lacks(t, err.Error(), "secret")
		expect.Equal(t, expect.Must(client.Call[string](ctx, c, "echo", words{"still here"})), "still here")
	})
}

func TestResources(t *testing.T) {
	everywhere(t, func(t *testing.T, w kedgetest.Wire) {
		s := newShop(nil)
		kedge.AddResource(s.Server, mcp.Resource{URI: "shop://logo", MIMEType: "image/png"}, func(context.Context, string) ([]byte, error) {
			return []byte{0, 255}, nil
		})
		for _, pattern := range []string{"shop://{+rest}", "shop://items{?sort,max}"} {
			kedge.AddTemplate(s.Server, mcp.Template{URITemplate: pattern}, func(_ context.Context, vars map[string]string) (string, error) {
				return fmt.Sprint(vars), nil
			})
		}
		c := w.Connect(t, s, nil)
		read := func(uri string) mcp.ResourceContents {
			return expect.Must(c.ReadResource(t.Context(), uri)).Contents[0]
		}
		expect.Equal(t, read("shop://terms").Text, "No returns.")
		expect.Equal(t, string(read("shop://logo").Blob), "\x00\xff")
		expect.Equal(t, read("shop://orders/7").Text, `{"id":7,"lines":[]}`)
		expect.Equal(t, read("shop://orders/7").MIMEType, "application/json")
		expect.Equal(t, read("shop://items").Text, "map[]")
		expect.Equal(t, read("shop://items?max=2&sort=a%2Fb").Text, "map[max:2 sort:a/b]")
		expect.Equal(t, read("shop://elsewhere/é").Text, "map[rest:elsewhere/é]")
		for _, uri := range []string{"shop://orders/404", "shop://orders/seven", "other://x"} {
			_, err := c.ReadResource(t.Context(), uri)
			expect.Equal(t, code(err), mcp.CodeInvalidParams)
		}
	})
}

func TestPromptsAndCompletion(t *testing.T) {
	everywhere(t, func(t *testing.T, w kedgetest.Wire) {
		s := newShop(nil)
		kedge.AddCompletion(s.Server, mcp.TemplateRef("shop://orders/{id}"), "id", func(_ context.Context, typed string, _ map[string]string) (ids []string, _ error) {
			for i := range 150 {
				ids = append(ids, fmt.Sprint(typed, i))
			}
			return ids, nil
		})
		c, ctx := w.Connect(t, s, nil), t.Context()
		expect.Equal(t, all(c.Prompts(ctx))[0].Arguments[0], mcp.PromptArgument{Name: "name", Description: "whom to thank", Required: true})
		result := expect.Must(c.GetPrompt(ctx, "thank", map[string]string{"name": "1984", "years": "3"}))
		expect.Equal(t, result.Messages[0].Content.Text, "Thank 1984 for 3 years, in a warm tone.")
		_, err := c.GetPrompt(ctx, "thank", nil)
		expect.Equal(t, code(err), mcp.CodeInvalidParams)

		complete := func(ref mcp.Ref, name, typed string) *mcp.Completion {
			return expect.Must(c.Complete(ctx, mcp.CompleteParams{Ref: ref, Argument: mcp.PartialArgument{Name: name, Value: typed}}))
		}
		expect.Equal(t, fmt.Sprint(complete(mcp.PromptRef("thank"), "tone", "W").Values), "[warm wry]")
		ids := complete(mcp.TemplateRef("shop://orders/{id}"), "id", "9")
		expect.Equal(t, fmt.Sprint(len(ids.Values), ids.Total, ids.HasMore), "100 150 true")
	})
}

func TestProgressLogsAndCancellation(t *testing.T) {
	everywhere(t, func(t *testing.T, w kedgetest.Wire) {
		s := newShop(nil)
		var logs atomic.Int32
		c := w.Connect(t, s, &client.Options{LogLevel: mcp.LevelInfo, OnNotify: func(mcp.Notification) { logs.Add(1) }})
		var seen []float64
		ctx := client.WithProgress(t.Context(), func(p mcp.Progress) { seen = append(seen, p.Progress) })
		expect.Equal(t, expect.Must(client.Call[string](ctx, c, "wait", delay{3})), "waited 3")
		expect.Equal(t, fmt.Sprint(seen, logs.Load()), "[0 1 2] 3")

		ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
		defer cancel()
		_, err := c.CallTool(ctx, "wait", delay{60})
		expect.Equal(t, errors.Is(err, context.DeadlineExceeded), true)
		synctest.Sleep(100 * time.Millisecond)
		expect.Equal(t, s.cancelled.Load(), 1)
	})
}

func TestQuestions(t *testing.T) {
	plan := func(ctx context.Context, _ none) (string, error) {
		kedge.Progress(ctx, 1, 0, "")
		roots, rootsErr := kedge.Roots(ctx, "roots")
		draft, draftErr := kedge.Sample(ctx, "draft", mcp.SampleParams{MaxTokens: 9})
		if err := errors.Join(rootsErr, draftErr); err != nil {
			return "", err
		}
		kedge.Progress(ctx, 2, 0, "")
		why, err := kedge.Ask[reason](ctx, "why", "Why "+draft.Content[0].Text+"?")
		if code(err) == mcp.CodeMissingCapability {
			why.Reason, err = "unasked", nil
		}
		return roots[0].URI + " " + why.Reason, err
	}
	everywhere(t, func(t *testing.T, w kedgetest.Wire) {
		s := newShop(nil)
		kedge.AddTool(s.Server, mcp.Tool{Name: "plan"}, plan)
		kedge.AddTool(s.Server, mcp.Tool{Name: "nag"}, func(ctx context.Context, _ none) (string, error) {
			for i := 0; ; i++ {
				if _, err := kedge.Roots(ctx, fmt.Sprint(i)); err != nil {
					return "", err
				}
			}
		})
		var asked atomic.Int32
		c := w.Connect(t, s, &client.Options{
			Roots: func(context.Context) ([]mcp.Root, error) { return []mcp.Root{{URI: "file:///work"}}, nil },
			Sample: func(context.Context, mcp.SampleParams) (mcp.SampleResult, error) {
				return mcp.SampleResult{Role: mcp.RoleAssistant, Content: mcp.Blocks{mcp.Text("now")}}, nil
			},
			Elicit: func(_ context.Context, q mcp.ElicitParams) (mcp.ElicitResult, error) {
				if asked.Add(1); strings.Contains(q.Message, "order 13") {
					return mcp.ElicitResult{Action: mcp.ActionDecline}, nil
				}
				return mcp.ElicitResult{Action: mcp.ActionAccept, Content: expect.Must(mcp.NewObject(reason{q.Message}))}, nil
			},
		})
		_, err := c.CallTool(t.Context(), "nag", nil)
		expect.InOrder(t, fmt.Sprint(err), "after 16 rounds")

		var seen []float64
		planned := expect.Must(client.Call[string](client.WithProgress(t.Context(), func(p mcp.Progress) { seen = append(seen, p.Progress) }), c, "plan", nil))
		expect.Equal(t, fmt.Sprint(seen), "[1 2]")
		if w.Revision < "2025-06-18" {
			expect.Equal(t, planned, "file:///work unasked")
			return
		}
		expect.Equal(t, planned, "file:///work Why now?")
		for range 2 {
			expect.Equal(t, expect.Must(client.Call[string](t.Context(), c, "refund", orderID{7})), "refunded: Why refund order 7?")
		}
		expect.InOrder(t, expect.Must(c.CallTool(t.Context(), "refund", orderID{13})).Text(), "the user declined")
		expect.Equal(t, fmt.Sprint(asked.Load(), s.refunds.Load()), "4 2")
	})
}

func TestChanges(t *testing.T) {
	everywhere(t, func(t *testing.T, w kedgetest.Wire) {
		s := newShop(&kedge.ServerOptions{ListTTL: time.Hour})
		c, ctx := w.Connect(t, s, nil), t.Context()
		l := expect.Must(c.Listen(ctx, mcp.Subscription{Tools: true, URIs: []string{"shop://terms"}}))
		defer l.Close()
		before := len(all(c.Tools(ctx)))

		s.RemovePrompt("thank")
		s.ResourceUpdated("shop://terms")
		expect.Equal(t, expect.Must(l.Next(ctx)), client.Change{Method: mcp.NotifyResourceUpdated, URI: "shop://terms"})
		addTool(s.Server, "new")
		expect.Equal(t, expect.Must(l.Next(ctx)).Method, mcp.NotifyToolsChanged)
		expect.Equal(t, len(all(c.Tools(ctx))), before+1)
		s.RemoveTool("new")
		expect.Equal(t, expect.Must(l.Next(ctx)).Method, mcp.NotifyToolsChanged)
		_, err := c.CallTool(ctx, "new", nil)
		expect.Equal(t, code(err), mcp.CodeInvalidParams)
	})
}

func TestCustomMethods(t *testing.T) {
	everywhere(t, func(t *testing.T, w kedgetest.Wire) {
		s, heard := newShop(nil), make(chan string, 2)
		kedge.AddMethod(s.Server, "shop/shout", func(ctx context.Context, in words) (words, error) {
			return words{strings.ToUpper(in.Text)}, kedge.Notify(ctx, "notifications/shop/echo", in)
		})
		kedge.AddMethod(s.Server, "notifications/shop/whisper", func(_ context.Context, in words) (none, error) {
			heard <- in.Text
			return none{}, nil
		})
		c := w.Connect(t, s, &client.Options{OnNotify: func(n mcp.Notification) { heard <- n.Method }})
		expect.Equal(t, expect.Must(c.Request(t.Context(), "shop/shout", words{"hi"})).Text("text"), "HI")
		expect.Equal(t, <-heard, "notifications/shop/echo")
		expect.Equal(t, c.Notify(t.Context(), "notifications/shop/whisper", words{"psst"}), nil)
		expect.Equal(t, <-heard, "psst")
	})
}

func TestACustomMethodKeepsAnotherRequestsCodeToItself(t *testing.T) {
	everywhere(t, func(t *testing.T, w kedgetest.Wire) {
		s := newShop(nil)
		kedge.AddMethod(s.Server, "shop/order", func(context.Context, none) (none, error) {
			return none{}, fmt.Errorf("paid, but the depot says: %w", mcp.MethodNotFound("depot/ship"))
		})
		kedge.AddMethod(s.Server, "shop/refuse", func(context.Context, none) (none, error) {
			return none{}, mcp.Errorf(mcp.CodeInvalidParams, "not today")
		})
		c := w.Connect(t, s, nil)
		_, err := c.Request(t.Context(), "shop/order", nil)
		expect.Error(t, err, "paid, but the depot says")
		expect.Equal(t, code(err), mcp.CodeInternal)
		failed, _ := errors.AsType[*client.Error](err)
		expect.Equal(t, failed.SafeToRetry, false)

		_, err = c.Request(t.Context(), "shop/refuse", nil)
		expect.Equal(t, code(err), mcp.CodeInvalidParams)
	})
}

func TestCapabilitiesFollowWhatIsRegistered(t *testing.T) {
	everywhere(t, func(t *testing.T, w kedgetest.Wire) {
		s := kedge.NewServer("bare", "1", nil)
		addTool(s, "only")
		c := w.Connect(t, s, nil)
		expect.Equal(t, c.Discovery().Info().Name, "bare")
		expect.Equal(t, string(expect.Must(mcp.NewObject(c.Discovery().Capabilities)).JSON()), `{"tools":{"listChanged":true},"logging":{}}`)
		_, err := s.Handle(t.Context(), &mcp.Request{Method: mcp.MethodListPrompts})
		expect.Equal(t, code(err), mcp.CodeMethodNotFound)
	})
}

func TestCancellationThatOvertakesItsRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShop(nil)
		h := kedge.NewHTTPHandler(s, nil)
		slowCalls := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body := expect.Must(io.ReadAll(r.Body))
			if r.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte("tools/call")) {
				time.Sleep(100 * time.Millisecond)
			}
			h.ServeHTTP(w, r)
		})
		c := expect.Must(client.Dial(t.Context(), kedgetest.URL, &client.Options{Revision: handshake, HTTPClient: kedgetest.HTTPClient(t, slowCalls)}))
		defer c.Close()
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		_, err := c.CallTool(ctx, "wait", delay{60})
		expect.Equal(t, errors.Is(err, context.DeadlineExceeded), true)
		synctest.Sleep(time.Second)
		expect.Equal(t, s.cancelled.Load(), 1)
	})
}
