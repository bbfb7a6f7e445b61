//go:build !unix

package graceful

import "math"

// descriptors has no bound here.
func descriptors() uint64 { return math.MaxUint64 }
