package client_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestCall(t *testing.T) {
	everyWire(t, func(t *testing.T, w kedgetest.Wire) {
		c, ctx := w.Connect(t, newShop(nil), nil), t.Context()
		expect.Equal(t, c.Revision(), w.Revision)
		expect.Equal(t, c.Discovery().Info().Name, "shop")
		expect.Equal(t, expect.Must(client.Call[sum](ctx, c, "add", pair{9007199254740994, 1})), sum{9007199254740995})
		expect.Equal(t, expect.Must(client.Call[string](ctx, c, "add", pair{1, 2})), `{"sum":3}`)
		expect.Equal(t, expect.Must(client.Call[[]int](ctx, c, "work", nil)), []int{1, 2})
		expect.Equal(t, expect.Must(c.CallTool(ctx, "fail", nil)).IsError, true)

		_, err := client.Call[sum](ctx, c, "fail", nil)
		if failed, ok := errors.AsType[*client.ToolError](err); !ok || failed.Result.Text() != "out of stock" {
			t.Errorf("a tool that fails: %v", err)
		}
		_, err = client.Call[sum](ctx, c, "work", nil)
		failure(t, err, "is not a client_test.sum")
		_, err = c.CallTool(ctx, "add", []int{1})
		failure(t, err, "JSON object")
		_, err = c.ReadResource(ctx, "shop://none")
		expect.Equal(t, code(failure(t, err, "shop://none").Err), mcp.CodeInvalidParams)
	})
}

func TestResourcesPromptsAndCustomMethods(t *testing.T) {
	type style struct {
		Tone string `json:"tone" enum:"warm,wry,dry"`
	}
	everyWire(t, func(t *testing.T, w kedgetest.Wire) {
		s, heard := newShop(&kedge.ServerOptions{PageSize: 2}), new(record)
		echo := func(_ context.Context, in style) (string, error) { return in.Tone, nil }
		kedge.AddPrompt(s.Server, mcp.Prompt{Name: "pitch"}, echo)
		kedge.AddTemplate(s.Server, mcp.Template{URITemplate: "shop://tone/{tone}", Name: "tone"}, echo)
		for _, method := range []string{"shop/echo", "notifications/shop/echo"} {
			kedge.AddMethod(s.Server, method, func(_ context.Context, in style) (style, error) {
				heard.add(in.Tone)
				return in, nil
			})
		}
		c, ctx := w.Connect(t, s, nil), t.Context()

		expect.Equal(t, toolNames(c.Tools(ctx)), "add fail greet wait work")
		for r, err := range c.Resources(ctx) {
			heard.add(expect.Must(c.ReadResource(ctx, expect.Must(r, err).URI)).Contents[0].Text)
		}
		for template, err := range c.Templates(ctx) {
			heard.add(expect.Must(template, err).Name)
		}
		for p, err := range c.Prompts(ctx) {
			heard.add(expect.Must(c.GetPrompt(ctx, expect.Must(p, err).Name, map[string]string{"tone": "warm"})).Messages[0].Content.Text)
		}
		typed := mcp.CompleteParams{Ref: mcp.PromptRef("pitch"), Argument: mcp.PartialArgument{Name: "tone", Value: "wa"}}
		expect.Equal(t, expect.Must(c.Complete(ctx, typed)).Values, []string{"warm"})
		expect.Equal(t, expect.Must(c.Request(ctx, "shop/echo", style{"wry"})).Text("tone"), "wry")
		expect.Equal(t, c.Notify(ctx, "notifications/shop/echo", style{"dry"}), nil)
		synctest.Wait()
		expect.Equal(t, heard.String(), "plenty tone warm wry dry")
	})
}

func TestProgressAndLogsPrecedeTheResult(t *testing.T) {
	everyWire(t, func(t *testing.T, w kedgetest.Wire) {
		heard := new(record)
		c := w.Connect(t, newShop(nil), &client.Options{LogLevel: mcp.LevelInfo, OnNotify: func(n mcp.Notification) {
			heard.add(n.Method + n.Params.Text("data"))
		}})
		ctx := client.WithProgress(t.Context(), func(p mcp.Progress) { heard.add(fmt.Sprint(p.Progress)) })
		expect.Must(c.CallTool(ctx, "work", nil))
		expect.Equal(t, heard.String(), "1 2 3 notifications/messagegrave notifications/shop/bell")
	})
}

func TestEachCallGetsItsOwnResultAndProgress(t *testing.T) {
	everyWire(t, func(t *testing.T, w kedgetest.Wire) {
		c := w.Connect(t, newShop(nil), nil)
		var calls sync.WaitGroup
		for i := range int64(32) {
			calls.Go(func() {
				steps := 0
				expect.Must(c.CallTool(client.WithProgress(t.Context(), func(mcp.Progress) { steps++ }), "work", nil))
				expect.Equal(t, steps, 3)
				expect.Equal(t, expect.Must(client.Call[sum](t.Context(), c, "add", pair{i, i})).Sum, 2*i)
			})
		}
		calls.Wait()
	})
}

func TestCancellationAndCloseReachTheServer(t *testing.T) {
	everyWire(t, func(t *testing.T, w kedgetest.Wire) {
		s := newShop(nil)
		c := w.Connect(t, s, nil)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := c.CallTool(ctx, "wait", nil)
		expect.Equal(t, errors.Is(err, context.DeadlineExceeded), true)
		expect.Equal(t, failure(t, err, "tools/call").SafeToRetry, false)
		synctest.Wait()
		expect.Equal(t, s.cancelled.Load(), 1)

		time.AfterFunc(time.Second, func() { _ = c.Close() })
		_, err = c.CallTool(t.Context(), "wait", nil)
		expect.Equal(t, errors.Is(err, client.ErrClosed), true)
		synctest.Wait()
		expect.Equal(t, s.cancelled.Load(), 2)
		_, err = c.CallTool(t.Context(), "wait", nil)
		expect.Equal(t, errors.Is(err, client.ErrClosed) && failure(t, err, "closed").SafeToRetry, true)
	})
}

func TestQuestionsAreAskedAgainForTheSameParams(t *testing.T) {
	everyWire(t, func(t *testing.T, w kedgetest.Wire) {
		asked := 0
		c := w.Connect(t, newShop(nil), &client.Options{Elicit: func(ctx context.Context, p mcp.ElicitParams) (mcp.ElicitResult, error) {
			asked++
			return answerAs("Ada")(ctx, p)
		}})
		params := object(`{"name":"greet"}`)
		for range 2 {
			_, _ = c.Request(t.Context(), mcp.MethodCallTool, params)
		}
		if w.Revision < "2025-06-18" {
			expect.Equal(t, asked, 0)
			return
		}
		expect.Equal(t, asked, 2)
		expect.Equal(t, string(params.JSON()), `{"name":"greet"}`)
		expect.Equal(t, expect.Must(client.Call[string](t.Context(), c, "greet", nil)), "Dr Ada")
	})
}

func TestSamplingRootsAndURLs(t *testing.T) {
	everyWire(t, func(t *testing.T, w kedgetest.Wire) {
		s := newShop(nil)
		s.tool("ask", func(ctx context.Context) (string, error) {
			roots, rootsErr := kedge.Roots(ctx, "roots")
			reply, err := kedge.Sample(ctx, "reply", mcp.SampleParams{MaxTokens: 9, Messages: []mcp.SampleMessage{{Role: mcp.RoleUser, Content: mcp.Blocks{mcp.Text("hi")}}}})
			if err := errors.Join(rootsErr, err); err != nil {
				return "", err
			}
			return roots[0].URI + " " + reply.Content[0].Text, nil
		})
		s.tool("pay", func(ctx context.Context) (string, error) {
			return "sent", kedge.AskURL(ctx, "pay", "Pay.", "https://shop.example/pay")
		})
		c := w.Connect(t, s, &client.Options{
			Roots: func(context.Context) ([]mcp.Root, error) { return []mcp.Root{{URI: "file:///a"}}, nil },
			Sample: func(_ context.Context, p mcp.SampleParams) (mcp.SampleResult, error) {
				return mcp.SampleResult{Role: mcp.RoleAssistant, Content: p.Messages[0].Content, Model: "echo"}, nil
			},
			ElicitURL: answerAs("nobody"),
		})
		expect.Equal(t, expect.Must(client.Call[string](t.Context(), c, "ask", nil)), "file:///a hi")
		_, err := client.Call[string](t.Context(), c, "pay", nil)
		expect.Equal(t, err == nil, w.Revision >= handshake)
		_, err = client.Call[string](t.Context(), c, "greet", nil)
		expect.Equal(t, err != nil, true) // pages were declared, and forms were not
	})
}

func TestTheQuestionLoopIsGuarded(t *testing.T) {
	for want, reply := range map[string]string{
		"32 rounds":         `"resultType":"input_required","requestState":"s"`,
		"does not say":      `"resultType":"input_required"`,
		"did not declare":   `"resultType":"input_required","inputRequests":{"k":{"method":"roots/list"}}`,
		`its type is "odd"`: `"resultType":"odd"`,
	} {
		expect.Bubble(t, want, func(t *testing.T) {
			c := script(func(m *jsonrpc.Message) string {
				return on(mcp.MethodDiscover, discovered)(m) + on(mcp.MethodCallTool, result(reply))(m)
			}).client(t, &client.Options{Elicit: answerAs("Ada")})
			_, err := c.CallTool(t.Context(), "any", nil)
			failure(t, err, want)
		})
	}
}

func TestUndeclaredCapabilitiesAreNotUsed(t *testing.T) {
	everyWire(t, func(t *testing.T, w kedgetest.Wire) {
		s, sent := newShop(nil), new(record)
		c := w.Connect(t, s, &client.Options{Trace: sent.trace})
		_, err := c.GetPrompt(t.Context(), "late", nil)
		expect.Equal(t, code(failure(t, err, "does not declare").Err), mcp.CodeMethodNotFound)
		expect.Equal(t, sent.count(mcp.MethodGetPrompt), 0)

		kedge.AddPrompt(s.Server, mcp.Prompt{Name: "late"}, func(context.Context, struct{}) (string, error) { return "", nil })
		_, err = c.GetPrompt(t.Context(), "late", nil)
		expect.Equal(t, err == nil, w.Stateless())
	})
}

func TestRequestsOutsideAnyCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answers, heard := new(record), new(record)
		_, server, _ := script(func(m *jsonrpc.Message) string {
			if m.Method == "" && m.Error != nil {
				answers.add(fmt.Sprint(string(m.ID), m.Error.Code))
			} else if m.Method == "" {
				answers.add(string(m.ID) + string(m.Result.JSON()))
			}
			return ""
		}).connect(t, &client.Options{
			Roots:    func(context.Context) ([]mcp.Root, error) { return nil, nil },
			OnNotify: func(n mcp.Notification) { heard.add(n.Method) },
			Elicit: func(ctx context.Context, _ mcp.ElicitParams) (mcp.ElicitResult, error) {
				<-ctx.Done()
				heard.add("withdrawn")
				return mcp.ElicitResult{}, ctx.Err()
			},
		})
		for _, members := range []string{
			`"id":0,"method":"ping"`,
			`"id":9007199254740995,"method":"roots/list"`,
			`"id":"7","method":"sampling/createMessage"`,
			`"id":"","method":"elicitation/create","params":{"mode":"url"}`,
			`"id":"x","method":"no/such"`,
			`"id":99,"result":{}`,
			`"method":"notifications/odd"`,
			`"id":1,"method":"elicitation/create"`,
			`"method":"notifications/cancelled","params":{"requestId":1}`,
		} {
			expect.Must(fmt.Fprintf(server, "{\"jsonrpc\":\"2.0\",%s}\n", members))
			synctest.Wait()
		}
		expect.Equal(t, answers.String(), `0{} 9007199254740995{"roots":[]} "7"-32601 ""-32602 "x"-32601`)
		expect.Equal(t, heard.String(), "notifications/odd withdrawn")
	})
}

func TestBadOptions(t *testing.T) {
	for _, opts := range []client.Options{{Revision: "2020-01-01"}, {LogLevel: "loud"}} {
		if _, _, err := plain.connect(t, &opts); err == nil {
			t.Errorf("%+v was accepted", opts)
		}
	}
	if _, err := client.Dial(t.Context(), "localhost:8080", nil); err == nil {
		t.Error("an address with no scheme was accepted")
	}
}

func BenchmarkCall(b *testing.B) {
	for _, w := range []kedgetest.Wire{{Transport: kedgetest.HTTP}, {Transport: kedgetest.Stdio}} {
		b.Run(string(w.Transport), func(b *testing.B) {
			c := w.Connect(b, newShop(nil), nil)
			b.ReportAllocs()
			for b.Loop() {
				expect.Must(client.Call[sum](b.Context(), c, "add", pair{1, 2}))
			}
		})
	}
}

func TestDefaultsCompleteALargeFormInLinearMemory(t *testing.T) {
	const fields = 5000
	var properties mcp.Object
	for i := range fields {
		properties = append(properties, mcp.Member{Name: fmt.Sprint("f", i), Value: []byte(`{"type":"string","default":"x"}`)})
	}
	s := newShop(nil)
	s.tool("form", func(ctx context.Context) (string, error) {
		form := object(`{"message":"m","requestedSchema":{"type":"object","properties":` + string(properties.JSON()) + `}}`)
		answer, err := kedge.Input(ctx, "form", mcp.InputRequest{Method: mcp.MethodElicit, Params: form})
		content := answer.Object("content")
		return fmt.Sprintf("%d %s %s", len(content), content.Text("f0"), content.Text("f1")), err
	})
	c := kedgetest.Connect(t, s, &client.Options{Elicit: func(context.Context, mcp.ElicitParams) (mcp.ElicitResult, error) {
		return mcp.ElicitResult{Action: mcp.ActionAccept, Content: object(`{"f0":"mine","f1":null}`)}, nil
	}})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	expect.Equal(t, expect.Must(client.Call[string](t.Context(), c, "form", nil)), fmt.Sprint(fields, " mine x"))
	runtime.ReadMemStats(&after)
	if perField := (after.TotalAlloc - before.TotalAlloc) / fields; perField > 20_000 {
		t.Errorf("allocated %d bytes a field", perField)
	}
}
