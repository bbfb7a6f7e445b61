package report

import (
	"fmt"
	"math"
	"slices"
)

// An Estimate is a median, and a 95% confidence interval for it that assumes
// nothing of the distribution. With fewer than six values it is their range.
type Estimate struct{ Low, Median, High float64 }

// NewEstimate sorts values.
func NewEstimate(values []float64) Estimate {
	slices.Sort(values)
	n := len(values)
	// How many values lie under the true median is binomial. Outside counts those
	// that can be left out at each end.
	outside, logChance := 0, -float64(n)*math.Ln2
	for k, tail := 0, 0.0; ; k++ {
		if tail += math.Exp(logChance); tail > 0.025 {
			break
		}
		outside, logChance = k, logChance+math.Log(float64(n-k)/float64(k+1))
	}
	return Estimate{values[outside], (values[(n-1)/2] + values[n/2]) / 2, values[n-1-outside]}
}

// String formats a ratio, with the longer side of its interval.
func (e Estimate) String() string {
	if e.Low == e.High { // one value says nothing of the spread
		return Times(e.Median)
	}
	return fmt.Sprintf("%s ±%s", Times(e.Median), Percent(max(e.High-e.Median, e.Median-e.Low)/e.Median))
}
