package input_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/internal/cli/input"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestEveryKindOfChoice(t *testing.T) {
	form := mcp.ElicitParams{Schema: []byte(`{"type": "object", "properties": {
		"titled": {"type": "string", "oneOf": [{"const": "r", "title": "Red"}, {"const": "g", "title": "Green"}]},
		"named": {"type": "string", "enum": ["s", "l"], "enumNames": ["Small", "Large"]},
		"digits": {"type": "string", "enum": ["2", "1"]},
		"several": {"type": "array", "items": {"anyOf": [{"const": "a", "title": "A"}, {"const": "b", "title": "B"}]}},
		"skipped": {"type": "number"}
	}}`)}
	var shown strings.Builder
	result, err := input.NewDialog(strings.NewReader("blue\r\ngreen\r\n2\r\n1\r\nb, 1\r\n\r\ny\r\n"), &shown, true).Ask(t.Context(), "shop", form)
	if want := `{"titled":"g","named":"l","digits":"1","several":["b","a"]}`; err != nil || string(result.Content.JSON()) != want {
		t.Errorf("got %s, %v; want %s", result.Content.JSON(), err, want)
	}
	if !strings.Contains(shown.String(), "2) l: Large") || !strings.Contains(shown.String(), `"blue" is not one of the choices`) {
		t.Errorf("the choices are not shown:\n%s", &shown)
	}
}

func TestPagesAreShownWithCare(t *testing.T) {
	for url, want := range map[string]string{
		"https://bank.example@other.example/": "Site  other.example",
		"https://xn--bnk-6cd.example/":        "can pass for others",
		"javascript:alert(1)":                 "not a web page",
	} {
		var shown strings.Builder
		if _, err := input.NewDialog(strings.NewReader("n\n"), &shown, true).Ask(t.Context(), "shop", mcp.ElicitParams{Mode: "url", URL: url}); err != nil {
			shown.WriteString(err.Error())
		}
		if !strings.Contains(shown.String(), want) {
			t.Errorf("%s: want %q in:\n%s", url, want, &shown)
		}
	}
}

func TestAWithdrawnQuestionLeavesTheNextLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		dialog := input.NewDialog(r, io.Discard, true)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := dialog.Ask(ctx, "shop", mcp.ElicitParams{}); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v, want the deadline", err)
		}
		go func() { _, _ = io.WriteString(w, "y\n") }()
		if result, err := dialog.Ask(t.Context(), "shop", mcp.ElicitParams{}); err != nil || result.Action != mcp.ActionAccept {
			t.Errorf("got %v, %v; want acceptance", result, err)
		}
	})
}
