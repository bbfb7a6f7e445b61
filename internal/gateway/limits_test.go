package gateway_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/gateway"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestTimeForOneList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := new(plain)
		g := serve(t, gateway.Source{Name: "slow", Handler: p})
		list := func(tool string, delay time.Duration) string {
			p.set(func(p *plain) { p.tools, p.delay = `{"name":"`+tool+`","inputSchema":{"type":"object"}}`, delay })
			began := time.Now()
			result, err := g.Handle(t.Context(), &mcp.Request{Method: mcp.MethodListTools})
			expect.Equal(t, time.Since(began), min(delay, 2*time.Minute))
			return fmt.Sprint(string(result.JSON()), err)
		}
		has(t, list("first", time.Hour), "tools/list took more than 2m")
		has(t, list("second", 119*time.Second), "second")
		has(t, list("third", time.Hour), "second", "!third")
	})
}
