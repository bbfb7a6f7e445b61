package oauth

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/internal/authmeta"
)

// OpenBrowser opens a page in the user's browser. No shell is involved, and the
// URL must be HTTPS, or HTTP on loopback.
func OpenBrowser(ctx context.Context, url string) error {
	page, err := plainURL(url)
	if err != nil {
		return err
	}
	// The command may become the browser, so ctx must not end it.
	cmd := exec.Command("xdg-open", page)
	switch runtime.GOOS {
	case "darwin":
		cmd = exec.Command("open", page)
	case "windows":
		cmd = exec.Command("rundll32", "url.dll,FileProtocolHandler", page)
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Run() }()
	select {
	case err = <-exited:
	case <-time.After(2 * time.Second):
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("no browser could be opened, so have the URL printed instead: %w", err)
	}
	return nil
}

// PrintURL returns a [Browser.Open] function that asks the user, on w, to open
// the page themselves.
func PrintURL(w io.Writer) func(ctx context.Context, url string) error {
	return func(_ context.Context, url string) error {
		page, err := plainURL(url)
		if err == nil {
			_, err = fmt.Fprintf(w, "To sign in, open this page in a browser:\n\n  %s\n\n", page)
		}
		return err
	}
}

// plainURL returns a web URL with nothing in it that a terminal or a command
// line would act on.
func plainURL(text string) (string, error) {
	u, err := authmeta.ParseURL(text)
	if err != nil {
		return "", err
	}
	var plain strings.Builder
	for _, b := range []byte(u.String()) {
		if b <= ' ' || b > '~' || strings.IndexByte("\"'`\\<>|^$", b) >= 0 {
			fmt.Fprintf(&plain, "%%%02X", b)
		} else {
			plain.WriteByte(b)
		}
	}
	return plain.String(), nil
}
