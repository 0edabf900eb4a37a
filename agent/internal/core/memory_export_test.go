package core

import (
	"math/rand/v2"

	"github.com/crocoedge/crocoedge/ivm"
)

// MoveEvenSmallStates lets the budget bite on a few rows.
func (c *Core) MoveEvenSmallStates() { c.memory.least = 0 }

// MisplaceStates does what the falsest forecasts could: it places each state at random.
func (c *Core) MisplaceStates(random *rand.Rand) {
	var moves []move
	for _, v := range c.views {
		v.resting.keepsUntil = 0
		for _, s := range v.state.States() {
			choice := random.IntN(8)
			if s.Returns = choice == 0; choice == 1 && s.MayDrop {
				moves = append(moves, move{v, s, ivm.Dropped})
			} else if choice > 1 {
				moves = append(moves, move{v, s, ivm.Spilled})
			}
		}
	}
	c.startMoves(moves, true)
}

// PlacesOfStates counts the states that are kept, spilled and dropped.
func (c *Core) PlacesOfStates() (places [3]int) {
	for _, v := range c.views {
		for _, s := range v.state.States() {
			places[s.Place()]++
		}
	}
	return places
}

// FeelPressure sets what the machine says of its memory.
func (c *Core) FeelPressure(read func() Pressure) { c.env.Pressure = read }
