package connector

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
)

// Command returns the command that creates the connector from the files in dir.
func Command(dir string) string {
	paths := Paths(dir)
	return fmt.Sprintf("pac connector create --api-definition-file %s --api-properties-file %s", argument(paths[0]), argument(paths[1]))
}

var plainPath = regexp.MustCompile(`^[\w./-]+$`)

// argument quotes a path for a POSIX shell or, on Windows, for PowerShell.
func argument(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	switch {
	case plainPath.MatchString(path):
		return path
	case runtime.GOOS == "windows":
		return "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’").Replace(path) + "'"
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

// Steps returns what remains to be done once [Command] has run.
func (c *Connector) Steps() (steps []string) {
	connect := "Create a connection."
	switch c.Auth.Kind {
	case APIKey:
		connect = "Create a connection, and enter the API key there."
	case OAuth, Entra:
		steps, connect = c.Auth.steps(), "Create a connection, and sign in."
	}
	return append(steps,
		fmt.Sprintf("In Copilot Studio, open an agent that uses generative orchestration. Choose Tools, Add a tool, Model Context Protocol, and then %s.", c.Name),
		connect)
}

func (a *Auth) steps() []string {
	register := fmt.Sprintf("At %s, register a client for the connector, with a secret, the authorization-code flow and refresh tokens. "+
		"A connector sends no resource parameter, so make this server that client's default audience.", a.Issuer)
	if a.Kind == Entra {
		register = fmt.Sprintf("In Entra ID, register an application for the connector, apart from the server's, "+
			"with a client secret and delegated permission for %s.", a.resource)
	}
	enter := "the client secret"
	if a.ClientID == "" {
		enter = "the client id and secret"
	}
	return []string{
		register,
		"In Power Apps, under Custom connectors, edit the connector. On its Security page, enter " + enter + ", and update it.",
		"That page then shows a redirect URL. Add it to the registration, as a web redirect URI.",
	}
}
