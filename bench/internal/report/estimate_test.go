package report

import "testing"

// The ranks are those of the sign test's tables.
func TestEstimateHasTheRanksOfTheSignTest(t *testing.T) {
	for n, want := range map[int]Estimate{1: {1, 1, 1}, 6: {1, 3.5, 6}, 9: {2, 5, 8}, 20: {6, 10.5, 15}, 100: {40, 50.5, 61}} {
		var values []float64
		for rank := n; rank > 0; rank-- {
			values = append(values, float64(rank))
		}
		if got := NewEstimate(values); got != want {
			t.Errorf("%d values: got %#v, want %#v", n, got, want)
		}
	}
}
