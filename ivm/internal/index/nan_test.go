package index

import (
	"hash/maphash"
	"math"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
)

// Saved state has one NaN, so a row must be found again whichever one its retraction has.
func TestEveryNaNIsTheSameRow(t *testing.T) {
	column := func(f float64) []row.Vector { return []row.Vector{{Type: row.Float, Floats: []float64{f}}} }
	r, negated := &Rows{Cols: column(math.NaN())}, column(math.Copysign(math.NaN(), -1))
	r.textSeed = maphash.MakeSeed()
	if r.hash(0, r.Cols, 0) != r.hash(0, negated, 0) || !same(r.Cols, 0, negated, 0) {
		t.Error("a NaN and its negation are different rows")
	}
}
