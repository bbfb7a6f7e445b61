package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/kedge-mcp/kedge/auth/oauth"
)

// stateDir returns where this user's programs keep what should outlast them.
func stateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // %LocalAppData%, which does not roam
	case "darwin":
		return os.UserConfigDir() // ~/Library/Application Support
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}

var errNoStateDir = errors.New("there is nowhere to keep tokens; set XDG_STATE_HOME")

// withTokenFile returns a transport that keeps its tokens in the user's file.
func withTokenFile(url string, opts oauth.Options) (*oauth.Transport, error) {
	dir, err := stateDir()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNoStateDir, err)
	}
	opts.TokenFile = filepath.Join(dir, "kedge", "tokens.json")
	t, err := oauth.NewTransport(url, &opts)
	if err != nil {
		return nil, usageError{err}
	}
	return t, nil
}
