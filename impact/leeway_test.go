package impact_test

import (
	"math"
	"math/rand/v2"
	"testing"
)

// One room swings to either side of a leeway, with refreshes that no tolerance asked for on the way.
func TestALeewayHoldsAcrossRefreshes(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	for _, percent := range []float64{1, 3.5, 5, 7} {
		w := newWorld(t, "SELECT room, sum(x) AS total FROM s GROUP BY room ORDER BY total DESC LIMIT 1")
		w.addRows(reading("a", 0, 1000, 0), reading("b", 0, 10, 0))
		w.refresh()
		stored, total := 1000.0, 1000.0
		for step := range 400 {
			next := 1000 + float64(random.IntN(81)-40)
			w.addRows(reading("a", 0, next-total, 0))
			total = next
			off := 100 * math.Abs(total-stored) / stored
			if exceeds := w.pending.Exceeds(1, percent, true); math.Abs(off-percent) > 1e-6 && exceeds != (off > percent) {
				t.Fatalf("step %d: from %v to %v exceeds %v%% is %v", step, stored, total, percent, exceeds)
			}
			if random.IntN(2) == 0 {
				w.refresh()
				stored = total
			}
		}
	}
}
