// Replica is the server of the fault test. It notes every call in a ledger that
// outlasts it, and stops the way `kedge serve` does.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/cli/graceful"
	"github.com/kedge-mcp/kedge/mcp"
	"github.com/kedge-mcp/kedge/store/redis"
)

var (
	name       = flag.String("name", "", "what the ledger calls this process")
	listen     = flag.String("listen", "127.0.0.1:0", "address")
	redisURL   = flag.String("store", "", "Redis URL")
	ledgerPath = flag.String("ledger", "", "a file to append to, shared by all replicas")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	ledger, err := os.OpenFile(*ledgerPath, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	st, err := redis.Open(ctx, *redisURL)
	if err != nil {
		return err
	}
	defer st.Close()
	addr, err := net.ResolveTCPAddr("tcp", *listen)
	if err != nil {
		return err
	}
	handler := kedge.NewHTTPHandler(newServer(log.New(ledger, *name+" ", 0)), &kedge.HTTPOptions{Store: st})
	ln, err := graceful.Listen(ctx, addr)
	if err != nil {
		return err
	}
	server := graceful.Serve(ln, handler)
	fmt.Printf("http://%s/mcp\n", ln.Addr())

	<-ctx.Done()
	server.Drain()
	handler.Drain()
	time.Sleep(time.Second)
	ctx, cancel := context.WithTimeout(context.Background(), 25*time.Second)
	defer cancel()
	server.Settle(ctx)
	defer server.Close()
	return handler.Shutdown(ctx)
}

type job struct {
	Kind string `json:"kind" enum:"plain,count,progress,ask,log,touch,hang"`
	Tag  string `json:"tag" doc:"unique to this call"`
	URI  string `json:"uri" doc:"the caller's own resource"`
}

type receipt struct {
	Tag     string `json:"tag"`
	Session string `json:"session"`
	Answer  string `json:"answer"`
	Count   int    `json:"count"`
}

type form struct {
	Word string `json:"word"`
}

func newServer(ledger *log.Logger) *kedge.Server {
	s := kedge.NewServer("replica", "1.0.0", nil)
	kedge.AddTemplate(s, mcp.Template{URITemplate: "fault://{word}", Name: "own"}, func(_ context.Context, f form) (string, error) {
		return f.Word, nil
	})
	kedge.AddTool(s, mcp.Tool{Name: "work", Description: "Do one kind of work."}, func(ctx context.Context, j job) (r receipt, err error) {
		r = receipt{Tag: j.Tag, Session: kedge.RequestFrom(ctx).Session.ID()}
		if j.Kind == "ask" {
			answer, err := kedge.Ask[form](ctx, "word", j.Tag)
			if err != nil {
				ledger.Print("asked ", j.Tag)
				return r, err
			}
			r.Answer = answer.Word
		}
		ledger.Print("ran ", j.Tag)
		switch j.Kind {
		case "count":
			r.Count, err = kedge.UpdateSessionValue(ctx, "count", func(n int) int { return n + 1 })
		case "progress":
			for step := 1; step <= 3; step++ {
				kedge.Progress(ctx, float64(step), 3, fmt.Sprint(j.Tag, " step ", step))
				time.Sleep(200 * time.Millisecond)
			}
		case "log":
			kedge.Log(ctx, mcp.LevelInfo, j.Tag+" info")
			kedge.Log(ctx, mcp.LevelError, j.Tag+" error")
		case "touch":
			s.ResourceUpdated(j.URI)
		case "hang":
			kedge.Progress(ctx, 1, 0, j.Tag)
			<-ctx.Done()
		}
		return r, err
	})
	return s
}
