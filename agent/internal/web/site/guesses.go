package site

import (
	"maps"
	"net"
	"sync"
	"time"
)

const (
	// An address may offer freeGuesses wrong tokens at once, and then one each guessInterval.
	freeGuesses   = 10
	guessInterval = 6 * time.Second
	// maxGuessers bounds the memory. Further addresses share one allowance.
	maxGuessers = 1024
)

// guesses limits how fast tokens can be tried. It needs no timer: each wrong one is a debt that time pays off.
type guesses struct {
	mutex  sync.Mutex
	paidAt map[string]time.Time
}

// admit counts an offer, or returns how long its sender must wait. A right token waits too, or the limit would hide nothing.
func (g *guesses) admit(sender string, right bool, now time.Time) (wait time.Duration) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if _, known := g.paidAt[sender]; !known {
		maps.DeleteFunc(g.paidAt, func(_ string, paid time.Time) bool { return !paid.After(now) })
		if len(g.paidAt) >= maxGuessers {
			sender = ""
		}
	}
	debt := max(0, g.paidAt[sender].Sub(now))
	if wait = debt - (freeGuesses-1)*guessInterval; wait > 0 {
		return wait
	}
	if !right {
		if g.paidAt == nil {
			g.paidAt = map[string]time.Time{}
		}
		g.paidAt[sender] = now.Add(debt + guessInterval)
	}
	return 0
}

// senderOf names an IPv4 address, or an IPv6 network, in which one machine can take any address.
func senderOf(remote net.Addr) string {
	ip := remote.(*net.TCPAddr).IP
	if four := ip.To4(); four != nil {
		return string(four)
	}
	return string(ip[:8])
}
