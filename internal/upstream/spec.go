package upstream

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/internal/revision"
)

// An Isolation says who shares a child.
type Isolation string

// The isolation modes. The zero value means [User].
const (
	// User gives each caller a child. Anonymous callers count as one.
	User Isolation = "user"
	// Session gives each session a child. A stateless-era request is a session
	// of its own.
	Session Isolation = "session"
	// Shared has everyone use one child for each era, on each replica.
	Shared Isolation = "shared"
)

// Validate returns an error that lists the modes, unless i is one of them.
func (i Isolation) Validate() error {
	if i != "" && i != User && i != Session && i != Shared {
		return fmt.Errorf("isolation %q is not one of %s, %s and %s", i, User, Session, Shared)
	}
	return nil
}

const (
	defaultMaxProcesses = 64
	defaultMaxSessions  = 1024
	defaultIdleTimeout  = 30 * time.Minute
)

// A Spec describes an upstream server, by either a Command or a URL.
type Spec struct {
	// Name appears in the log and in errors.
	Name string

	// Command is a program and its arguments. It runs in Dir, with Env added to
	// a minimal environment.
	Command []string
	Env     map[string]string
	Dir     string

	// URL speaks Streamable HTTP or HTTP+SSE. Header goes with every request,
	// and HTTPClient, if set, makes them.
	URL        string
	Header     http.Header
	HTTPClient *http.Client

	Isolation Isolation
	// Revision, if set, is the only one that the server is spoken to in.
	Revision string
	// MaxChildren bounds the children on one replica. The default is 64
	// processes, or 1024 sessions with a URL.
	MaxChildren int
	// IdleTimeout ends a child that nothing has needed for so long. The default
	// is 30 minutes.
	IdleTimeout time.Duration
	// RemoteRoots lets the server have a remote caller's roots. Without it the
	// server is told that there are none.
	RemoteRoots bool
}

func (s *Spec) validate() error {
	switch {
	case (len(s.Command) == 0) == (s.URL == ""):
		return errors.New("give either a command or a URL")
	case s.URL == "" && s.Command[0] == "":
		return errors.New("the command's first word, which names the program, is empty")
	case s.URL == "" && (len(s.Header) > 0 || s.HTTPClient != nil):
		return errors.New("headers and credentials are for a URL; a command takes environment variables")
	case s.URL != "" && (len(s.Env) > 0 || s.Dir != ""):
		return errors.New("environment variables and a directory are for a command; a URL takes headers")
	case s.URL != "" && authmeta.WebURL(s.URL) == nil:
		return errors.New("the URL must look like https://example.com/mcp")
	case s.Revision != "" && !revision.Revision(s.Revision).Known():
		return fmt.Errorf("revision %q is not one of %v", s.Revision, revision.All)
	case s.MaxChildren < 0 || s.IdleTimeout < 0:
		return errors.New("the limit on children and the idle timeout cannot be negative")
	}
	for name := range s.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return errors.New("the name of an environment variable is empty or contains \"=\"")
		}
	}
	return s.Isolation.Validate()
}

func (s *Spec) fillDefaults() {
	limit := defaultMaxProcesses
	if s.URL != "" {
		limit = defaultMaxSessions
	}
	s.Isolation = cmp.Or(s.Isolation, User)
	s.MaxChildren = cmp.Or(s.MaxChildren, limit)
	s.IdleTimeout = cmp.Or(s.IdleTimeout, defaultIdleTimeout)
}

// inherited are the variables that programs need to run at all, on Unix and
// then on Windows. None holds a secret.
var inherited = []string{
	"HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE",
	"PROGRAMDATA", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE", "WINDIR",
}

func (s *Spec) environment() []string {
	env := []string{} // nil would inherit everything
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		env = append(env, name+"="+s.Env[name])
	}
	return env
}
