package exact

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestSumsInTwoPartsMergeExactly(t *testing.T) {
	random, inexact := rand.New(rand.NewPCG(1, 2)), 0
	for trial := range 300 {
		const whole, merged = 0, 1
		var sums Floats
		sums.Append()
		sums.Append()
		spread, exact := []int{1, 30, 300}[trial%3], true
		for part := int32(2); part < 8; part++ {
			sums.Append()
			for range 10 {
				x := math.Ldexp(random.NormFloat64(), random.IntN(spread)-trial%100)
				sums.Add(whole, x, 1)
				sums.Add(part, x, 1)
			}
			rest, ok := sums.Rest(part)
			sums.Add(merged, sums.Float(part), 1)
			sums.AddSmall(merged, rest, 1)
			exact = exact && ok
		}
		rounded := sums.Float(whole)
		sums.Add(whole, -rounded, 1)
		sums.Add(merged, -rounded, 1)
		if !exact {
			inexact++
		} else if got, want := sums.Float(merged), sums.Float(whole); got != want {
			t.Fatalf("trial %d: the merged sum has a rest of %g, want %g", trial, got, want)
		}
	}
	if inexact < 50 || inexact > 110 {
		t.Errorf("%d trials are not exact, want about the third with the widest spread", inexact)
	}
}
