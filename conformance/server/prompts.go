package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/mcp"
)

// addPrompts shows prompts with arguments, completion, media and a question.
func addPrompts(s *kedge.Server) {
	kedge.AddPrompt(s, mcp.Prompt{Name: "test_simple_prompt", Description: "Open with a fixed line."},
		say("This is a simple prompt for testing."))

	kedge.AddPrompt(s, mcp.Prompt{Name: "test_prompt_with_arguments", Description: "Open with two words of your own."},
		func(_ context.Context, in words) (string, error) {
			return fmt.Sprintf("Prompt with arguments: arg1='%s', arg2='%s'", in.First, in.Second), nil
		})
	kedge.AddCompletion(s, mcp.PromptRef("test_prompt_with_arguments"), "arg1", completeWord)

	kedge.AddPrompt(s, mcp.Prompt{Name: "test_prompt_with_embedded_resource", Description: "Open with a resource."},
		func(_ context.Context, in attachment) ([]mcp.PromptMessage, error) {
			return fromUser(embedText(in.URI, "Embedded resource content for testing."), mcp.Text("Summarize this.")), nil
		})

	kedge.AddPrompt(s, mcp.Prompt{Name: "test_prompt_with_image", Description: "Open with a picture."},
		func(context.Context, none) ([]mcp.PromptMessage, error) {
			return fromUser(mcp.Image(pixel, "image/png"), mcp.Text("Describe this.")), nil
		})

	kedge.AddPrompt(s, mcp.Prompt{Name: "test_input_required_result_prompt", Description: "Open with what the user supplies when asked."},
		func(ctx context.Context, _ none) (string, error) {
			answer, err := kedge.Ask[struct {
				Context string `json:"context"`
			}](ctx, "user_context", "What context should the prompt use?")
			return "Keep this in mind: " + answer.Context, err
		})
}

type words struct {
	First  string `json:"arg1" doc:"the first word"`
	Second string `json:"arg2" doc:"the second word"`
}

type attachment struct {
	URI string `json:"resourceUri" doc:"the resource to embed"`
}

func completeWord(_ context.Context, typed string, _ map[string]string) ([]string, error) {
	return slices.DeleteFunc([]string{"anchor", "bow", "bowline", "kedge", "keel"}, func(word string) bool {
		return !strings.HasPrefix(word, typed)
	}), nil
}

func fromUser(blocks ...mcp.Content) []mcp.PromptMessage {
	messages := make([]mcp.PromptMessage, len(blocks))
	for i, block := range blocks {
		messages[i] = mcp.PromptMessage{Role: mcp.RoleUser, Content: block}
	}
	return messages
}
