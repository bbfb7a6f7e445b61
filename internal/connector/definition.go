package connector

import "cmp"

// The names under which the two files speak of the credentials.
const (
	keyName   = "api_key"
	oauthName = "oauth2_auth"
)

// definition is apiDefinition.swagger.json.
type definition struct {
	Swagger             string                          `json:"swagger"`
	Info                info                            `json:"info"`
	Host                string                          `json:"host"`
	BasePath            string                          `json:"basePath"`
	Schemes             []string                        `json:"schemes"`
	Paths               map[string]map[string]operation `json:"paths"`
	SecurityDefinitions map[string]scheme               `json:"securityDefinitions"`
	Security            []map[string][]string           `json:"security"`
}

type info struct {
	Title       string `json:"title"`
	Description string `json:"description"`
	Version     string `json:"version"`
}

type operation struct {
	Summary     string              `json:"summary"`
	Description string              `json:"description"`
	ID          string              `json:"operationId"`
	Protocol    string              `json:"x-ms-agentic-protocol"`
	Parameters  []struct{}          `json:"parameters"`
	Responses   map[string]response `json:"responses"`
}

type response struct {
	Description string `json:"description"`
}

type scheme struct {
	Type string `json:"type"`
	In   string `json:"in,omitzero"`
	Name string `json:"name,omitzero"`

	Flow             string            `json:"flow,omitzero"`
	AuthorizationURL string            `json:"authorizationUrl,omitzero"`
	TokenURL         string            `json:"tokenUrl,omitzero"`
	Scopes           map[string]string `json:"scopes,omitzero"`
}

func (c *Connector) definition() definition {
	invoke := operation{
		Summary: c.Name, Description: c.Description, ID: "InvokeMCP", Protocol: "mcp-streamable-1.0",
		Responses: map[string]response{"200": {"The server's reply"}},
	}
	d := definition{
		Swagger: "2.0", Info: info{c.Name, c.Description, "1.0.0"},
		Host: c.URL.Host, BasePath: "/", Schemes: []string{"https"},
		Paths: map[string]map[string]operation{cmp.Or(c.URL.EscapedPath(), "/"): {"post": invoke}},
	}
	switch a := &c.Auth; a.Kind {
	case APIKey:
		d.secure(keyName, scheme{Type: "apiKey", In: "header", Name: a.KeyHeader}, nil)
	case OAuth, Entra:
		s := scheme{
			Type: "oauth2", Flow: "accessCode", Scopes: map[string]string{},
			AuthorizationURL: a.server.AuthorizationEndpoint, TokenURL: a.server.TokenEndpoint,
		}
		for _, scope := range a.Scopes {
			s.Scopes[scope] = scope
		}
		d.secure(oauthName, s, a.Scopes)
	}
	return d
}

func (d *definition) secure(name string, s scheme, scopes []string) {
	d.SecurityDefinitions, d.Security = map[string]scheme{name: s}, []map[string][]string{{name: scopes}}
}
