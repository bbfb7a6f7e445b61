package oauth_test

import (
	"testing"

	"github.com/kedge-mcp/kedge/internal/testenv"
)

func TestTheManualQuotesTheExamples(t *testing.T) { testenv.ManualQuotesExamples(t, "signing-in.md") }
