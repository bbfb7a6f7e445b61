package connector

import "cmp"

// noClientID stands in until the maker has registered the connector.
const noClientID = "ENTER-THE-CLIENT-ID"

// properties is apiProperties.json.
type properties struct {
	Properties struct {
		Parameters   map[string]parameter `json:"connectionParameters"`
		Color        string               `json:"iconBrandColor"`
		Capabilities []string             `json:"capabilities"`
	} `json:"properties"`
}

// A parameter is something that is asked for when a connection is made.
type parameter struct {
	Type  string         `json:"type"`
	Field *field         `json:"uiDefinition,omitzero"`
	OAuth *oauthSettings `json:"oAuthSettings,omitzero"`
}

type field struct {
	DisplayName string      `json:"displayName"`
	Description string      `json:"description"`
	Tooltip     string      `json:"tooltip"`
	Constraints constraints `json:"constraints"`
}

type constraints struct {
	TabIndex  int    `json:"tabIndex"`
	ClearText bool   `json:"clearText"`
	Required  string `json:"required"`
}

type oauthSettings struct {
	Provider     string             `json:"identityProvider"`
	ClientID     string             `json:"clientId"`
	Scopes       []string           `json:"scopes"`
	RedirectMode string             `json:"redirectMode"`
	RedirectURL  string             `json:"redirectUrl"`
	Properties   oauthProperties    `json:"properties"`
	Custom       map[string]setting `json:"customParameters"`
}

type oauthProperties struct {
	FirstParty string `json:"IsFirstParty"`
	Resource   string `json:"AzureActiveDirectoryResourceId,omitzero"`
	OnBehalfOf bool   `json:"IsOnbehalfofLoginSupported"`
}

type setting struct {
	Value string `json:"value"`
}

func (c *Connector) properties() (p properties) {
	p.Properties.Color = "#1b4965"
	switch a := &c.Auth; a.Kind {
	case APIKey:
		p.Properties.Parameters = map[string]parameter{keyName: {Type: "securestring", Field: &field{
			DisplayName: "API key", Description: "The key for " + c.URL.Host, Tooltip: "Sent as typed, in the header " + a.KeyHeader,
			Constraints: constraints{TabIndex: 2, Required: "true"},
		}}}
	case OAuth, Entra:
		p.Properties.Parameters = map[string]parameter{"token": {Type: "oauthSetting", OAuth: a.settings()}}
	}
	return p
}

func (a *Auth) settings() *oauthSettings {
	s := &oauthSettings{
		Provider: "oauth2", ClientID: cmp.Or(a.ClientID, noClientID), Scopes: a.Scopes,
		// The platform adds the connector's own id to this.
		RedirectMode: "GlobalPerConnector", RedirectURL: "https://global.consent.azure-apim.net/redirect",
		Properties: oauthProperties{FirstParty: "False"},
		Custom: map[string]setting{
			"authorizationUrl": {a.server.AuthorizationEndpoint}, "tokenUrl": {a.server.TokenEndpoint}, "refreshUrl": {a.server.TokenEndpoint},
		},
	}
	if a.Kind == Entra {
		s.Provider, s.Properties.Resource, s.Properties.OnBehalfOf = "aad", a.resource, true
		s.Custom = map[string]setting{"loginUri": {a.login}, "tenantId": {a.tenant}, "resourceUri": {a.resource}}
	}
	return s
}
