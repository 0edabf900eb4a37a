package core_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/crocoedge/crocoedge/agent/internal/sqlgen"
)

// Whatever the budget, the forecasts, the paces, the power and the restarts, a refreshed view is its SELECT, and stale bounds hold.
func TestAnyPlacementOfStateGivesTheSameView(t *testing.T) {
	var away [3]int
	first, end := seeds(40)
	for seed := first; seed < end; seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			p, random := &played{Case: sqlgen.Generate(seed)}, rand.New(rand.NewPCG(seed, 6))
			g := &gateway{t: t, dir: t.TempDir(), schema: p.Schema(), wall: sqlgen.Start.UnixMicro(), percent: 100}
			g.settings = []string{"gateway=gw", "memory.state=" + []string{"0", "2KiB", "8KiB", "32MiB"}[seed%4], "maintenance.pace=2"}
			g.start()
			defer g.kill()
			for at := range p.Steps {
				if seed%5 < 3 {
					g.Core.PaceAtRandom(random)
				}
				if g.Core.MoveEvenSmallStates(); seed%3 > 0 && random.IntN(3) == 0 {
					g.Core.MisplaceStates(random)
					g.settle()
				}
				if random.IntN(8) == 0 {
					g.charge(float64(random.IntN(101)))
				}
				if err := p.play(g, at); err != nil {
					p.fail(t, at, err)
					return
				}
				for place, count := range g.Core.PlacesOfStates() {
					away[place] += count
				}
			}
		})
	}
	if t.Logf("states kept, spilled and dropped after a step: %v", away); end-first >= 16 && min(away[0], away[1], away[2]) == 0 {
		t.Error("some placement was never tried")
	}
}
