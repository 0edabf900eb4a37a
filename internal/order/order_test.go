package order

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestEqualsTheStandardLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	byTens := func(a, b int) int { return cmp.Compare(a/10, b/10) }
	var ours, theirs []int
	for range 100 {
		at, item := r.IntN(len(ours)+1), r.IntN(100)
		ours, theirs = Insert(ours, at, item), slices.Insert(theirs, at, item)
		stable := slices.Clone(ours)
		Stable(stable, byTens)
		if !slices.Equal(stable, slices.SortedStableFunc(slices.Values(theirs), byTens)) ||
			!slices.Equal(Sorted(slices.Values(ours), cmp.Compare), slices.Sorted(slices.Values(theirs))) {
			t.Fatalf("%v is sorted as %v", theirs, stable)
		}
	}
}
