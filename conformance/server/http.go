package main

import (
	"context"
	"errors"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/mcp"
	"github.com/kedge-mcp/kedge/store/stores"
)

// grace is how long open calls have to finish at shutdown.
const grace = 20 * time.Second

// serveHTTP serves h as one replica of a deployment until ctx ends.
func serveHTTP(ctx context.Context, h mcp.Handler, addr, storeSpec string) error {
	shared, err := stores.Open(ctx, storeSpec)
	if err != nil {
		return err
	}
	defer shared.Close()
	opts := &kedge.HTTPOptions{Store: shared, Key: os.Getenv("KEDGE_KEY"), LegacySSE: true}
	if err := opts.Validate(); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}

	handler := kedge.NewHTTPHandler(h, opts)
	server := &http.Server{Handler: routes(handler), ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	log.Printf("serving http://%s/mcp", listener.Addr())

	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	handler.Drain()
	return errors.Join(err, server.Shutdown(ctx), handler.Shutdown(ctx))
}

func routes(handler *kedge.HTTPHandler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/mcp", handler)
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := handler.Ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
	return mux
}
