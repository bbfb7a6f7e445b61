package telemetry_test

import (
	"context"
	"log"
	"net/http"

	"go.opentelemetry.io/otel"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/audit"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/telemetry"
)

func Example() {
	s := kedge.NewServer("shop", "1.0.0", nil)
	opts := telemetry.Options{Traces: otel.GetTracerProvider(), Metrics: otel.GetMeterProvider()}
	h := telemetry.Server(opts)(audit.Middleware(nil)(s))
	log.Fatal(http.ListenAndServe("127.0.0.1:8080", kedge.NewHTTPHandler(h, nil)))
}

func ExampleClient() {
	ctx, url := context.Background(), "http://127.0.0.1:8080/mcp"
	opts := telemetry.Options{Traces: otel.GetTracerProvider()}
	c, err := client.Dial(ctx, url, &client.Options{Middleware: telemetry.Client(opts)})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
}
