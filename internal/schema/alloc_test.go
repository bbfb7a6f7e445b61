//go:build !race

package schema_test

import (
	"testing"

	"github.com/kedge-mcp/kedge/internal/schema"
)

// The race detector makes sync.Pool drop what it is given, hence the build tag.
func TestValidArgumentsCostNoAllocation(t *testing.T) {
	s := build[assorted](t, schema.ForInput)
	args := []byte(`{"blob":"aGk=","quoted":"7","byID":{"1":true},"order":` + validOrder + `}`)
	allocs := testing.AllocsPerRun(100, func() {
		if _, err := s.Prepare(args, false); err != nil {
			t.Fatal(err)
		}
	})
	if allocs != 0 {
		t.Errorf("Prepare allocates %v times", allocs)
	}
}
