package portable

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/kedge-mcp/kedge/internal/fold"
	"github.com/kedge-mcp/kedge/mcp"
)

// maxName leaves room for the server's name, which some hosts put in front.
const maxName = 48

var (
	portableName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]*$`)
	oddRun       = regexp.MustCompile(`[^a-z0-9_-]+`)
	aliasEnding  = regexp.MustCompile(`_[0-9a-f]{8}$`)
)

func isPortable(name string) bool { return len(name) <= maxName && portableName.MatchString(name) }

// Check returns all that [Middleware] would repair in a tool. Paths start at the
// tool, as in /inputSchema/properties/limit/exclusiveMinimum.
func Check(tool mcp.Object) []Problem {
	_, problems := repairSchemas(tool)
	if !isPortable(tool.Text("name")) {
		problems = append(problems, Problem{OddName, "/name"})
	}
	return problems
}

func repairSchemas(tool mcp.Object) (_ mcp.Object, all []Problem) {
	for _, member := range []string{"inputSchema", "outputSchema"} {
		original, repairOf := tool.Get(member), Repair
		if member == "outputSchema" {
			repairOf = RepairOutput
		}
		repaired, problems := repairOf(original)
		if repaired == nil {
			tool = tool.Without(member)
		} else if problems != nil {
			tool = tool.With(member, repaired)
		}
		if repaired == nil && original == nil {
			continue // there need be no output schema
		}
		for _, p := range problems {
			all = append(all, Problem{p.Construct, "/" + member + p.Path})
		}
	}
	return tool, all
}

// alias returns a portable name for a tool. It depends on the name alone, and so
// is the same on every replica and as other tools come and go, unless it is taken.
func alias(name string, taken map[string]bool) string {
	stem := oddRun.ReplaceAllString(string(new(fold.Folder).Append(nil, []byte(name))), "_")
	if stem = strings.Trim(stem, "_-"); !portableName.MatchString(stem) {
		stem = strings.TrimSuffix("tool_"+stem, "_")
	}
	// The end of a long name tells it from its neighbours, and the start says whose it is.
	if room := maxName - len("_01234567"); len(stem) > room {
		stem = stem[:room/3] + "-" + stem[len(stem)-(room-room/3-1):]
	}
	for sum := sha256.Sum256([]byte(name)); ; sum = sha256.Sum256(sum[:]) {
		if alias := fmt.Sprintf("%s_%x", stem, sum[:4]); !taken[alias] {
			return alias
		}
	}
}
