package main

import (
	"context"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/mcp"
)

const watchedURI = "test://watched-resource"

// addResources shows text, bytes, a template, and news for subscribers.
func addResources(s *kedge.Server) {
	kedge.AddResource(s, mcp.Resource{URI: "test://static-text", Name: "text", Description: "A line of text.", MIMEType: "text/plain"},
		func(context.Context, string) (string, error) {
			return "This is the content of the static text resource.", nil
		})

	kedge.AddResource(s, mcp.Resource{URI: "test://static-binary", Name: "picture", Description: "A red pixel.", MIMEType: "image/png"},
		func(context.Context, string) ([]byte, error) { return pixel, nil })

	kedge.AddTemplate(s, mcp.Template{URITemplate: "test://template/{id}/data", Name: "record", Description: "A record, by its id."},
		func(_ context.Context, key recordKey) (record, error) {
			return record{ID: key.ID, Data: "Data for ID: " + key.ID}, nil
		})

	kedge.AddResource(s, mcp.Resource{URI: watchedURI, Name: "watched", Description: "Something to subscribe to."},
		func(context.Context, string) (string, error) {
			return "Call touch_watched_resource to hear of me.", nil
		})

	kedge.AddTool(s, mcp.Tool{Name: "touch_watched_resource", Description: "Tell subscribers that " + watchedURI + " has changed."},
		func(context.Context, none) (string, error) {
			s.ResourceUpdated(watchedURI)
			return "Done.", nil
		})
}

type recordKey struct {
	ID string `json:"id"`
}

type record struct {
	ID   string `json:"id"`
	Data string `json:"data"`
}
