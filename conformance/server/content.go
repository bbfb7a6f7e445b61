package main

import (
	"context"
	_ "embed"
	"errors"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/mcp"
)

var (
	//go:embed media/pixel.png
	pixel []byte
	//go:embed media/silence.wav
	silence []byte
)

// addContentTools shows that a function's result type decides what is sent.
func addContentTools(s *kedge.Server) {
	kedge.AddTool(s, mcp.Tool{Name: "test_simple_text", Description: "Return a line of text."},
		func(context.Context, none) (string, error) {
			return "This is a simple text response for testing.", nil
		})

	kedge.AddTool(s, mcp.Tool{Name: "test_image_content", Description: "Return a picture."},
		func(context.Context, none) (mcp.Content, error) {
			return mcp.Image(pixel, "image/png"), nil
		})

	kedge.AddTool(s, mcp.Tool{Name: "test_audio_content", Description: "Return a sound."},
		func(context.Context, none) (mcp.Content, error) {
			return mcp.Audio(silence, "audio/wav"), nil
		})

	kedge.AddTool(s, mcp.Tool{Name: "test_embedded_resource", Description: "Return a resource in place."},
		func(context.Context, none) (mcp.Content, error) {
			return embedText("test://embedded-resource", "This is an embedded resource content."), nil
		})

	kedge.AddTool(s, mcp.Tool{Name: "test_multiple_content_types", Description: "Return text, a picture and a resource."},
		func(context.Context, none) ([]mcp.Content, error) {
			return []mcp.Content{
				mcp.Text("Multiple content types test:"),
				mcp.Image(pixel, "image/png"),
				embedText("test://mixed-content-resource", "The third of three blocks."),
			}, nil
		})

	kedge.AddTool(s, mcp.Tool{Name: "test_error_handling", Description: "Fail, with a reason that the model can read."},
		func(context.Context, none) (string, error) {
			return "", errors.New("this tool always fails")
		})
}

func embedText(uri, text string) mcp.Content {
	return mcp.Embed(mcp.ResourceContents{URI: uri, MIMEType: "text/plain", Text: text})
}
