package core

import (
	"math/rand/v2"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/planner"
)

// PaceAtRandom gives each path of each view any pace, whatever it costs or is safe.
func (c *Core) PaceAtRandom(random *rand.Rand) {
	c.paces.override = func(m *planner.Model) planner.Plan {
		doublings := 1 + random.IntN(8)
		plan := m.Uniform(1 << doublings)
		for i := range plan.Release {
			plan.Release[i] = max(1, plan.Read>>[]int{0, 0, 1, doublings}[random.IntN(4)])
		}
		return plan
	}
}

// Forecast is forecast, by a source's name.
func (c *Core) Forecast(source string, span time.Duration) planner.Forecast {
	return c.forecast(findSource(c.sources, source), span)
}
