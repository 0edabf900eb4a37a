package core

import (
	"math"
	"time"
)

const (
	// overloadSpan is about how far back the share of time in which senders wait is averaged.
	overloadSpan = 2 * time.Second
	// overloadedFrom is well under 1, as a sender with a backlog still needs time to fill its next window.
	overloadedFrom = 0.3
)

// overload is the recent share of time in which a sender had to wait for the agent.
type overload struct {
	share float64
	at    time.Duration
}

func (o *overload) shareAt(now time.Duration) float64 {
	return o.share * math.Exp(float64(o.at-now)/float64(overloadSpan))
}

// NoteHeldBack says that a sender has been kept waiting for so long, until now.
func (c *Core) NoteHeldBack(wait time.Duration) {
	o := &c.intake.overload
	o.share, o.at = min(1, o.shareAt(c.now.Mono)-math.Expm1(-float64(wait)/float64(overloadSpan))), c.now.Mono
	if o.share >= overloadedFrom {
		c.warn("messages come faster than they are stored, so their senders are slowed", "", func() []any {
			return []any{"mqtt.inflight", c.env.Config.MQTT.Inflight}
		})
	}
}

func (c *Core) heldBack() (share float64, overloaded bool) {
	share = c.intake.overload.shareAt(c.now.Mono)
	return math.Round(share*100) / 100, share >= overloadedFrom
}
