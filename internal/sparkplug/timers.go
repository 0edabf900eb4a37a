package sparkplug

import (
	"maps"
	"time"

	"github.com/crocoedge/crocoedge/internal/order"
)

// The wait after a request doubles from firstWait to longestWait, and starts anew after a quiet spell.
const (
	firstWait   = 30 * time.Second
	longestWait = 32 * time.Minute
	quietSpell  = time.Hour
	// requestSpacing keeps a whole plant from being reborn at once.
	requestSpacing = 100 * time.Millisecond
)

// requests is why a node should be asked for a rebirth, and when it was.
type requests struct {
	lacksBirth, lacksData bool
	count                 int
	last                  Time
}

// requestAt returns the time from which a node is to be asked.
func (h *Host) requestAt(n *node) time.Duration {
	switch r := &n.requests; {
	case !n.Rebirth || !r.lacksBirth && !r.lacksData:
		return never
	case r.count > 0:
		return max(h.nextRequest, r.last.Mono+min(firstWait<<min(r.count-1, 10), longestWait))
	}
	return h.nextRequest
}

func (h *Host) planRequest(n *node) { h.due = min(h.due, h.requestAt(n)) }

func (h *Host) request(n *node, now Time) {
	r := &n.requests
	if now.Mono-r.last.Mono >= quietSpell {
		r.count = 0
	}
	if h.listener.Publish(n.Topic("NCMD"), rebirthRequest(uint64(max(now.Wall, 0)/1000))) {
		*r, h.nextRequest = requests{count: r.count + 1, last: now}, now.Mono+requestSpacing
	} else {
		r.lacksBirth, r.lacksData = false, false // The next connection's data will show what is lacking.
	}
	h.touch(n)
}

// Tick gives up on gaps and on kept data whose time is over, and sends the requests that are due.
// It returns the monotonic time for the next call, which a Receive may bring forward, and whether there is more to Save.
func (h *Host) Tick(now Time) (next time.Duration, changed bool) {
	if now.Mono < h.due {
		return h.due, false
	}
	keptBefore, due := h.keptBytes, never
	for _, n := range order.Sorted(maps.Values(h.nodes), (*node).compare) {
		h.miss(n, n.sequence.close(func(g gap) bool { return g.due <= now.Mono }))
		for len(n.kept) > 0 && now.Mono-n.kept[0].since >= keepFor {
			h.loseOldest(n, "no birth came within an hour")
		}
		if h.requestAt(n) <= now.Mono {
			h.request(n, now)
		}
		if due = min(due, h.requestAt(n)); len(n.sequence.gaps) > 0 {
			due = min(due, n.sequence.gaps[0].due)
		}
		if len(n.kept) > 0 {
			due = min(due, n.kept[0].since+keepFor+keepSlack)
		}
	}
	h.due = due
	return due, len(h.dirty) > 0 || h.keptBytes != keptBefore
}
