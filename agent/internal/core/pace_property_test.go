package core_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/agent/internal/sqlgen"
)

// Two gateways live the same history, one of them at random paces. No reader may tell them apart.
func TestNoPaceChangesWhatIsRead(t *testing.T) {
	var earlyRuns, readsAhead int64
	first, end := seeds(30)
	for seed := first; seed < end; seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			p, random := &played{Case: sqlgen.Generate(seed)}, rand.New(rand.NewPCG(seed, 3))
			var pair [2]*gateway
			for i, pace := range []string{"auto", "2"} {
				pair[i] = &gateway{t: t, dir: t.TempDir(), schema: p.Schema(), wall: sqlgen.Start.UnixMicro(), percent: 100}
				pair[i].settings = []string{"gateway=gw", "maintenance.pace=" + pace}
				pair[i].start()
				defer pair[i].kill()
			}
			for at, step := range p.Steps {
				pair[1].Core.PaceAtRandom(random)
				percent := []float64{100, 100, 100, 100, 50, 20, 5}[random.IntN(7)]
				for _, g := range pair {
					g.charge(percent)
				}
				if step.Action == sqlgen.Read && pair[1].Core.Status().Views[step.View.Name].Pace.CopyBytes > 0 {
					readsAhead++
				}
				if err := sameStaleReads(pair, step); err != nil {
					p.fail(t, at, err)
					return
				}
				for _, g := range pair { // A read holds the bounds against the truth, and the view against its SELECT.
					if err := p.play(g, at); err != nil {
						p.fail(t, at, err)
						return
					}
				}
			}
			for _, v := range pair[1].Core.Status().Views {
				earlyRuns += v.Pace.EarlyRuns
			}
			want(t, "publications", pair[1].takeAlerts(), pair[0].takeAlerts())
		})
	}
	t.Logf("%d early runs since the last restarts; %d reads of a view that was ahead", earlyRuns, readsAhead)
	if cases := int64(end - first); cases >= 30 && (earlyRuns < cases || readsAhead < cases/2) {
		t.Error("too few cases run ahead")
	}
}

func sameStaleReads(pair [2]*gateway, step sqlgen.Step) error {
	if step.Action != sqlgen.Read {
		return nil
	}
	var seen [2][]any
	for i, g := range pair {
		result, err := g.attempt("SELECT * FROM "+step.View.Name, core.Stale)
		if err != nil {
			return err
		}
		status := g.Core.Status().Views[step.View.Name]
		seen[i] = []any{show(result.Rows), fmt.Sprint(result.Bounds), result.Exact, result.AsOf, status.PendingRows, status.Refreshes}
	}
	if !reflect.DeepEqual(seen[0], seen[1]) {
		return fmt.Errorf("a stale read gives %v, but with early runs %v", seen[0], seen[1])
	}
	return nil
}
