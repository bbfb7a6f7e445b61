// Package host recognises the hosts that need something other than what they
// ask for.
package host

import "github.com/kedge-mcp/kedge/mcp"

// CopilotStudio is the name by which that host introduces itself.
const CopilotStudio = "mcs"

// IsCopilotStudio reports whether c says that it is Microsoft Copilot Studio.
func IsCopilotStudio(c *mcp.Client) bool { return c.Info.Name == CopilotStudio }
