// Package eddy picks, batch by batch, the order of steps that give the same rows in any order.
//
// A step earns a ticket for each row that it takes and loses one for each that it returns. Only the
// last two windows of rows count, so the order follows the data. The draws are seeded: the same
// batches get the same orders.
package eddy

import "math/rand/v2"

const (
	// windowRows is how many rows enter before the older window's tickets expire.
	windowRows = 4096
	// leastOdds keeps a step that has been useless from never being tried first again.
	leastOdds = 1.0 / 256
)

// Lottery orders steps, which are numbered from 0.
type Lottery struct {
	costs           []float64
	current, before []tally
	rows            int
	odds            []float64
	random          rand.PCG
}

type tally struct{ taken, returned int64 }

// New returns a lottery for steps with the given positive costs for a row.
func New(costs []float64) *Lottery {
	l := &Lottery{costs: costs, current: make([]tally, len(costs)), before: make([]tally, len(costs))}
	l.random.Seed(1, 2)
	return l
}

// Enter counts a batch that is about to go through the steps.
func (l *Lottery) Enter(rows int) {
	if l.rows >= windowRows {
		l.rows, l.current, l.before = 0, l.before, l.current
		clear(l.current)
	}
	l.rows += rows
}

// Record notes what a step made of some rows. A join probe may return more than it took.
func (l *Lottery) Record(step, taken, returned int) {
	l.current[step].taken += int64(taken)
	l.current[step].returned += int64(returned)
}

// merit is the share of rows that a step drops, for its cost: the best fixed order sorts by it.
// A step with no record counts as dropping half, and one that multiplies rows ranks below all others.
func (l *Lottery) merit(step int) float64 {
	taken := float64(l.current[step].taken + l.before[step].taken + 2)
	returned := float64(l.current[step].returned + l.before[step].returned + 1)
	const least = 1.0 / 64
	return (max(taken-returned, 0)/taken + least*taken/max(taken, returned)) / l.costs[step]
}

// Draw returns the place in ready, which lists at least one step, of the one to run next.
func (l *Lottery) Draw(ready []int) int {
	if len(ready) == 1 {
		return 0
	}
	best, total := 0.0, 0.0
	l.odds = l.odds[:0]
	for _, step := range ready {
		merit := l.merit(step)
		l.odds, best = append(l.odds, merit), max(best, merit)
	}
	// Odds in plain proportion would put a mediocre step first too often.
	for i, merit := range l.odds {
		square := merit / best * merit / best
		l.odds[i] = max(square*square, leastOdds)
		total += l.odds[i]
	}
	ticket := float64(l.random.Uint64()>>11) / (1 << 53) * total
	for i, odds := range l.odds {
		if ticket -= odds; ticket < 0 {
			return i
		}
	}
	return len(ready) - 1
}
