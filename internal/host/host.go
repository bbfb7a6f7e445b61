// Package host recognises the hosts that need something other than what they
// ask for.
package host

import "github.com/kedge-mcp/kedge/mcp"

// CopilotStudio is the name by which that host introduces itself.
const CopilotStudio = "mcs"

// IsCopilotStudio reports whether c says that it is Microsoft Copilot Studio.
func IsCopilotStudio(c *mcp.Client) bool { return c.Info.Name == CopilotStudio }

// MaxPage is how many bytes of entries a page of a list may hold. It keeps the
// reply under the 450 KB that Copilot Studio takes in some clouds.
const MaxPage = 400_000
