// Package window guesses how many unacknowledged messages a sender allows itself, which
// MQTT 3.1.1 does not tell.
//
// A sender with a full window falls silent, and speaks again right after an acknowledgement.
// When that happens twice running with the same number waiting, that number is the window.
// Regular traffic can look the same by chance, but then the guess is the number that arrives
// between two commits anyway. A guess is dropped as soon as the sender exceeds it.
package window

import "time"

const (
	minSilence = 5 * time.Millisecond
	promptness = 4 // "right after" is this many times shorter than the silence before
)

// Guess follows one sender.
type Guess struct {
	configured, learned int
	suspected           int // how many waited at the last stall
	waited              int // how many waited at the last acknowledgement; 0 once a message follows
	arrived, acked      time.Time
}

// New starts from the configured window, which the guess never exceeds.
func New(configured int) Guess { return Guess{configured: configured, learned: configured} }

// Full reports whether a sender with so many messages waiting is probably blocked.
func (g *Guess) Full(waiting int) bool { return waiting >= g.learned }

// Room is how many more it can send before that.
func (g *Guess) Room(waiting int) int { return g.learned - waiting }

// Acked notes an acknowledgement, sent when so many messages were waiting.
func (g *Guess) Acked(now time.Time, waiting int) {
	if g.waited == 0 {
		g.acked, g.waited = now, waiting
	}
}

// Arrived notes a message, which makes so many waiting.
func (g *Guess) Arrived(now time.Time, waiting int) {
	if g.waited > 0 {
		silence := g.acked.Sub(g.arrived)
		switch stalled := silence >= minSilence && now.Sub(g.acked) < silence/promptness; {
		case !stalled:
			g.suspected = 0
		case g.waited == g.suspected:
			g.learned = min(g.learned, g.waited)
		default:
			g.suspected = g.waited
		}
	}
	if waiting > g.learned {
		g.learned, g.suspected = g.configured, 0
	}
	g.arrived, g.waited = now, 0
}
