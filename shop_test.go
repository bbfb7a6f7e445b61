package kedge_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/mcp"
)

// A shop is the server that most tests talk to.
type shop struct {
	*kedge.Server
	refunds, cancelled, ended atomic.Int32
}

type (
	none  struct{}
	words struct {
		Text string `json:"text"`
	}
	delay struct {
		Seconds int `json:"seconds"`
	}
	order struct {
		ID    int64    `json:"id"`
		Lines []string `json:"lines"`
	}
	orderID struct {
		ID int64 `json:"id"`
	}
	reason struct {
		Reason string `json:"reason"`
	}
)

func newShop(opts *kedge.ServerOptions) *shop {
	s := &shop{Server: kedge.NewServer("shop", "1.0.0", opts)}
	kedge.AddTool(s.Server, mcp.Tool{Name: "echo"}, func(_ context.Context, in words) (string, error) { return in.Text, nil })
	kedge.AddTool(s.Server, mcp.Tool{Name: "order"}, func(_ context.Context, in orderID) (order, error) { return order{ID: in.ID}, nil })
	kedge.AddTool(s.Server, mcp.Tool{Name: "sizes"}, func(context.Context, none) ([]int, error) { return []int{38, 40}, nil })
	kedge.AddTool(s.Server, mcp.Tool{Name: "fail"}, func(context.Context, none) (string, error) { return "", errors.New("out of stock") })
	kedge.AddTool(s.Server, mcp.Tool{Name: "panic", Task: mcp.TaskOptional}, func(context.Context, none) (string, error) { panic("secret detail") })
	kedge.AddTool(s.Server, mcp.Tool{Name: "media"}, media)
	kedge.AddTool(s.Server, mcp.Tool{Name: "wait", Task: mcp.TaskOptional}, s.wait)
	kedge.AddTool(s.Server, mcp.Tool{Name: "refund", Task: mcp.TaskOptional}, s.refund)
	kedge.AddTool(s.Server, mcp.Tool{Name: "count"}, func(ctx context.Context, _ none) (string, error) {
		n, err := kedge.UpdateSessionValue(ctx, "count", func(n int) int { return n + 1 })
		return fmt.Sprint("count ", n), err
	})
	s.OnSessionEnd(func(ctx context.Context) {
		n, _ := kedge.SessionValue[int32](ctx, "count")
		s.ended.Add(100 + n)
	})
	kedge.AddResource(s.Server, mcp.Resource{URI: "shop://terms"}, func(context.Context, string) (string, error) { return "No returns.", nil })
	kedge.AddTemplate(s.Server, mcp.Template{URITemplate: "shop://orders/{id}"}, func(_ context.Context, in orderID) (order, error) {
		if in.ID == 404 {
			return order{}, fmt.Errorf("order %d: %w", in.ID, fs.ErrNotExist)
		}
		return order{ID: in.ID}, nil
	})
	kedge.AddPrompt(s.Server, mcp.Prompt{Name: "thank"}, thank)
	return s
}

func media(context.Context, none) ([]mcp.Content, error) {
	return []mcp.Content{
		mcp.Text(""),
		mcp.Image([]byte{1}, "image/png"),
		mcp.Audio([]byte{2}, "audio/wav"),
		mcp.Link(mcp.Resource{URI: "shop://terms", Name: "terms"}),
		mcp.Embed(mcp.ResourceContents{URI: "shop://logo", Blob: []byte{3}}),
	}, nil
}

// wait reports progress and logs once a second.
func (s *shop) wait(ctx context.Context, in delay) (string, error) {
	for i := range in.Seconds {
		kedge.Progress(ctx, float64(i), float64(in.Seconds), "")
		kedge.Log(ctx, mcp.LevelInfo, "waiting")
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			s.cancelled.Add(1)
			kedge.Progress(ctx, 1000, 0, "after the end")
			return "too late", nil
		}
	}
	return fmt.Sprint("waited ", in.Seconds), nil
}

func (s *shop) refund(ctx context.Context, in orderID) (string, error) {
	why, err := kedge.Ask[reason](ctx, "why", fmt.Sprintf("Why refund order %d?", in.ID))
	if err != nil {
		return "", fmt.Errorf("no refund: %w", err)
	}
	s.refunds.Add(1)
	return "refunded: " + why.Reason, nil
}

type thanks struct {
	Name  string `json:"name" doc:"whom to thank"`
	Tone  string `json:"tone" enum:"warm,wry,formal" default:"warm"`
	Years int    `json:"years,omitempty"`
}

func thank(_ context.Context, in thanks) (string, error) {
	return fmt.Sprintf("Thank %s for %d years, in a %s tone.", in.Name, in.Years, in.Tone), nil
}

const (
	callEcho   = `{"name":"echo","arguments":{"text":"hello"}}`
	callCount  = `{"name":"count"}`
	callRefund = `{"name":"refund","arguments":{"id":7}}`
	damaged    = `{"action":"accept","content":{"reason":"damaged"}}`
	watchTerms = `{"uri":"shop://terms"}`
)

func callWait(seconds int) string {
	return fmt.Sprintf(`{"name":"wait","arguments":{"seconds":%d}}`, seconds)
}

func callWaitWithProgress(seconds int) string {
	return fmt.Sprintf(`{"name":"wait","arguments":{"seconds":%d},"_meta":{"progressToken":0}}`, seconds)
}

func addTool(s *kedge.Server, name string) {
	kedge.AddTool(s, mcp.Tool{Name: name}, func(context.Context, none) (string, error) { return name, nil })
}
