// Bare-server is the floor: what net/http costs to move a workload's bytes. It
// parses no JSON. It reads the request, copies its id into a prepared reply,
// and writes that.
package main

import (
	"bytes"
	"flag"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"sync"

	"github.com/kedge-mcp/kedge/bench/internal/child"
	"github.com/kedge-mcp/kedge/bench/internal/load"
)

func main() {
	path := flag.String("reply", "", "the file that holds the prepared reply")
	flags := child.ParseServerFlags()
	reply, err := os.ReadFile(*path)
	if err != nil {
		log.Fatal(err)
	}
	h := &handler{length: strconv.Itoa(len(reply)), parts: bytes.Split(reply, []byte(load.Serial))}
	h.buffers.New = func() any { return new(bytes.Buffer) }
	flags.Serve(child.Server{HTTP: func() http.Handler { return h }})
}

type handler struct {
	length  string
	parts   [][]byte
	buffers sync.Pool
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := h.buffers.Get().(*bytes.Buffer)
	defer h.buffers.Put(body)
	body.Reset()
	if _, err := body.ReadFrom(r.Body); err != nil {
		return
	}
	id := load.SerialOf(body.Bytes())
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.Header.Get("Mcp-Protocol-Version") == "": // initialize
		w.Header().Set("Mcp-Session-Id", "bare")
		_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":`+string(id)+`,"result":{"protocolVersion":"`+load.SessionRevision+`"}}`)
	case id == nil:
		w.WriteHeader(http.StatusAccepted)
	default:
		w.Header().Set("Content-Length", h.length)
		_, _ = w.Write(h.parts[0]) // the load notices a failure
		for _, part := range h.parts[1:] {
			_, _ = w.Write(id)
			_, _ = w.Write(part)
		}
	}
}
