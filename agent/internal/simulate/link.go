package simulate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sort"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// link is a gateway's modem, and what goes through it. mqtt.broker is taken to be on the site.
type link struct {
	radio
	modemOn bool
	routes  []*route
	// pings is the cost of each second of the outputs that stay connected.
	pings struct{ watts, wakeUps, bytes float64 }
	// uploading is set from the first file of an upload until it hangs up.
	uploading   bool
	uploadBytes int64
	// heard has, by key, when alerts were delivered as firing and as resolved.
	heard map[string][]firing
}

// route is the way to one output.
type route struct {
	outbox *core.Output
	// settings is nil for the local broker.
	settings *config.Output
	byRadio  bool
	// connectedUntil is when an on-demand output hangs up, or 0.
	connectedUntil time.Duration
}

// openLinks follows a boot or a sleep, in which the modem had no power.
func (g *gateway) openLinks() {
	m, switched := g.site.model, g.settings.Hooks.Command(config.HookModemOn) != nil
	g.uploading, g.modemOn = false, !switched
	if g.modemOn {
		g.site.owed = g.site.owed.plus(m.attachJoules(), 1)
	}
	g.routes = append(g.routes[:0], &route{outbox: g.core.Output(config.LocalOutput)})
	shortest := core.Never
	for i := range g.settings.Outputs {
		// One that stays connected cannot be behind a modem that is switched.
		o := &g.settings.Outputs[i]
		g.routes = append(g.routes, &route{outbox: g.core.Output(o.Name), settings: o, byRadio: o.OnDemand || !switched})
		if !o.OnDemand && !switched && !o.IsWebhook() && o.KeepAlive > 0 {
			shortest = min(shortest, o.KeepAlive)
		}
	}
	if shortest != core.Never {
		rate := m.tries() / shortest.Seconds()
		g.pings.watts, g.pings.bytes = m.wakeJoules*min(rate, 1/m.tail.Seconds()), rate*m.packetBytes
		if shortest >= m.tail {
			g.pings.wakeUps = rate
		}
	}
}

func (g *gateway) countPings(span time.Duration) {
	g.wakeUps, g.bytes = g.wakeUps+g.pings.wakeUps*span.Seconds(), g.bytes+g.pings.bytes*span.Seconds()
}

func (g *gateway) lingerEnds() time.Duration {
	next := core.Never
	for _, r := range g.routes {
		if r.connectedUntil > 0 {
			next = min(next, r.connectedUntil)
		}
	}
	return next
}

func (g *gateway) fails() bool { return 100*g.random.Float64() < g.model.failures }

func (g *gateway) transmit(at time.Duration, bytes float64) { g.site.owed.radio += g.use(at, bytes) }

// deliver empties each outbox that may be emptied, and reports whether anything changed.
func (g *gateway) deliver() (changed bool, _ error) {
	g.core.SendNotices(func(deltastore.Outgoing) bool { return true })
	for _, r := range g.routes {
		if r.outbox.Pending() > 0 && r.outbox.MayDeliver() {
			// Only what the store has really committed leaves the outbox.
			if err := g.store.Commit(); err != nil {
				return false, err
			}
			if waiting := r.outbox.Waiting(0, 1000); len(waiting) > 0 {
				g.send(r, waiting)
				changed = true
			}
		} else if r.connectedUntil > 0 && r.connectedUntil <= g.site.now {
			r.connectedUntil, changed = 0, true
			r.outbox.SetInUse(false)
		}
	}
	return changed, nil
}

// send tries again a tail after each failure.
func (g *gateway) send(r *route, messages []deltastore.Outgoing) {
	at := g.site.now
	if r.byRadio {
		var bytes float64
		for _, m := range messages {
			bytes += float64(len(m.Topic)+len(m.Payload)) + g.model.packetBytes
		}
		for ; g.fails(); at += g.model.tail {
			g.transmit(at, g.model.connectionBytes)
		}
		if r.settings.OnDemand {
			if r.connectedUntil == 0 {
				bytes += g.model.connectionBytes
			}
			r.connectedUntil = at + r.settings.Linger + 1
			r.outbox.SetInUse(true)
		}
		g.transmit(at, bytes)
		r.outbox.Spent(int64(bytes))
	}
	for _, m := range messages {
		g.hear(m.Payload, at, r.settings == nil)
	}
	r.outbox.Delivered(messages[len(messages)-1].Seq)
}

// hear notes a delivery if it is an alert's. One that also leaves the site counts only when it does.
func (g *gateway) hear(payload []byte, at time.Duration, local bool) {
	var message struct {
		Alert, State string
		Key          json.RawMessage
	}
	if !bytes.Contains(payload, []byte(`"alert":`)) || json.Unmarshal(payload, &message) != nil {
		return
	}
	if local && slices.ContainsFunc(g.Catalog.Alerts, func(a *catalog.Alert) bool {
		return a.Name == message.Alert && slices.ContainsFunc(a.Via, func(name string) bool { return name != config.LocalOutput })
	}) {
		return
	}
	key := message.Alert + string(message.Key)
	all := g.heard[key]
	open := len(all) > 0 && all[len(all)-1].until == year
	if message.State == "firing" && !open {
		g.heard[key] = append(all, firing{key, at, year})
	} else if message.State == "resolved" && open {
		all[len(all)-1].until = at
	}
}

// deliveryOf returns when the world knew of a firing. It is missed if it came and went while readings were lost.
func (g *gateway) deliveryOf(f firing) (time.Duration, bool) {
	if i := sort.Search(len(g.deaf), func(i int) bool { return g.deaf[i].until > f.until }); i < len(g.deaf) && g.deaf[i].from <= f.from {
		return 0, false
	}
	all := g.heard[f.key]
	i := sort.Search(len(all), func(i int) bool { return all[i].until >= f.from })
	if i == len(all) || all[i].from > f.until+day && !g.model.heldDark {
		return 0, false
	}
	return max(f.from, all[i].from), true
}

// upstream is a gateway's sink. It reaches nothing.
type upstream struct{ *gateway }

var errNoLink = errors.New("the simulated link is down")

func (u upstream) Put(_ context.Context, _ string, _ io.ReadSeeker, size int64) error {
	bytes, failed := float64(size), false
	if !u.uploading {
		if failed = u.fails(); failed {
			bytes = 0
		}
		bytes, u.uploading = bytes+u.model.connectionBytes, !failed
	}
	u.transmit(u.site.now, bytes)
	if u.uploadBytes += int64(bytes); failed {
		return errNoLink
	}
	u.site.owed.cpu += u.model.cpuJoules(1, u.model.fileCPU)
	u.upstream.refreshed(u.site.now, u.site.now)
	return nil
}

func (u upstream) WireBytes() int64 { return u.uploadBytes }

func (u upstream) Hangup() { u.uploading = false }
