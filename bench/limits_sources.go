package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	library "github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/mcp"
)

// An outpouring is a reply that repeats a part of itself for as long as it is read.
type outpouring struct{ mediaType, start, repeated string }

// outpourings are by the name of the tool that gives each.
var outpourings = map[string]outpouring{
	"body":  {"application/json", `{"jsonrpc":"2.0","result":{"text":"`, "a"},
	"event": {"text/event-stream", "data: ", "a"},
	"lines": {"text/event-stream", "", "data: " + strings.Repeat("a", 100) + "\n"},
}

// endlessUpstream is an MCP server whose tools answer with outpourings.
func endlessUpstream() http.Handler {
	s := library.NewServer("web", "1.0.0", nil)
	for name := range outpourings {
		library.AddTool(s, mcp.Tool{Name: name}, func(context.Context, struct{}) (string, error) { return "", nil })
	}
	rest := library.NewHTTPHandler(s, nil)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o, ok := outpourings[r.Header.Get("Mcp-Name")]
		if !ok {
			rest.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", o.mediaType)
		chunk := bytes.Repeat([]byte(o.repeated), 1<<16/len(o.repeated))
		_, err := io.WriteString(w, o.start)
		for sent := int64(0); err == nil && sent < 4*memoryCap; sent += int64(len(chunk)) {
			_, err = w.Write(chunk)
		}
	})
}

// documents returns a folder of 200 files, in which the common words are in every passage.
func (b *bench) documents() (string, error) {
	folder := filepath.Join(b.lab.Dir, "documents")
	if os.Mkdir(folder, 0o700) != nil {
		return folder, nil // it is there already, or else the replica will say what is wrong
	}
	for i := range 200 {
		text := strings.Repeat(fmt.Sprintf("# Berth\n\nberth%d %s\n\n", i, commonWords), 10)
		if err := os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".md")), []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	return folder, nil
}

var commonWords = strings.ReplaceAll(list(100, "word%d"), ",", " ")
