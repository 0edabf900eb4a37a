// Package gather lets messages collect in the kernel while traffic is heavy, so that one wake-up reads many.
// Waking costs several times what a message does. Light traffic, and a lone burst, are read at once.
package gather

import "time"

// heavyMessages in one period make it worth waiting out the next.
const heavyMessages = 3

// Pace decides how long a reader waits. Its zero value never does.
type Pace struct {
	Period time.Duration

	began           time.Time
	messages, bytes int
	// meanBytes is the size of a message in the last period, or 0 if that was light.
	meanBytes int
}

// Arrived notes a message of a size.
func (p *Pace) Arrived(now time.Time, bytes int) {
	if passed := now.Sub(p.began); passed >= p.Period {
		if p.meanBytes = 0; p.messages >= heavyMessages && passed < 2*p.Period {
			p.meanBytes = p.bytes / p.messages
		}
		p.began, p.messages, p.bytes = now, 0, 0
	}
	p.messages, p.bytes = p.messages+1, p.bytes+bytes
}

// Wait says until when to leave the socket unread, unless enoughBytes come first. It is 0 bytes for not at all.
// room is how many more messages the sender's window allows: one that fills it must not be kept waiting.
func (p *Pace) Wait(room int) (until time.Time, enoughBytes int) {
	const mostBytes = 32 << 10
	if room < heavyMessages {
		return time.Time{}, 0
	}
	return p.began.Add(p.Period), int(min(int64(p.meanBytes)*int64(room)*3/4, mostBytes))
}
