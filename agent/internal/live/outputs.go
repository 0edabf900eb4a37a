package live

import (
	"reflect"
	"slices"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/agent/internal/output"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/mqtt"
)

// route joins an output's place in the outbox to its courier.
type route struct {
	courier       *output.Courier
	outbox        *core.Output
	ready, online bool
	// stop ends the courier, and is nil once it has been called. The successor, if any, starts when it has ended.
	stop      func()
	successor *output.Courier
	// late has the reports that came after the loop stopped taking calls.
	late []output.Report
}

// Deliver starts a courier, and makes the loop feed it until Run ends.
func (l *Loop) Deliver(courier *output.Courier) {
	stopping := make(chan struct{})
	r := &route{courier: courier, outbox: l.core.Output(courier.Settings.Name), stop: func() { close(stopping) }}
	l.routes = append(l.routes, r)
	for _, topic := range r.outbox.Filters() {
		courier.Follow(topic, func(m *mqtt.Message, err error) { l.call(func() { r.outbox.Receive(m, err) }) })
	}
	l.helpers.Go(func() {
		courier.Run(stopping, func(news output.Report) {
			if !l.call(func() { r.hear(news) }) {
				r.late = append(r.late, news)
			}
		})
		l.call(func() {
			l.routes = slices.DeleteFunc(l.routes, func(other *route) bool { return other == r })
			if r.outbox.SetProblem(nil); r.successor != nil {
				l.Deliver(r.successor)
			}
		})
	})
}

// reroute keeps each courier whose settings are the same. One with new settings starts once the
// old one has made its last report, so that no message goes out by both.
func (l *Loop) reroute(couriers []*output.Courier) {
	for _, r := range l.routes {
		i := slices.IndexFunc(couriers, func(c *output.Courier) bool { return l.core.Output(c.Settings.Name) == r.outbox })
		if r.successor = nil; i >= 0 {
			r.successor = couriers[i]
			couriers = slices.Delete(couriers, i, i+1)
		}
		if r.successor == nil || !reflect.DeepEqual(r.successor.Settings, r.courier.Settings) {
			r.end()
		}
	}
	for _, courier := range couriers {
		l.Deliver(courier)
	}
}

func (r *route) end() {
	if r.stop != nil {
		r.stop()
		r.stop = nil
	}
}

func (l *Loop) stopCouriers() {
	for _, r := range l.routes {
		r.end()
	}
}

func (r *route) hear(news output.Report) {
	r.ready, r.online = r.ready || news.Ready, news.Online
	r.outbox.SetInUse(news.InUse)
	if news.Reconnected {
		r.outbox.Reconnected()
	}
	r.outbox.Spent(news.WireBytes)
	r.outbox.SetProblem(news.Problem)
	for _, refusal := range news.Refused {
		r.outbox.Refused(refusal.Message, refusal.Why)
	}
	if news.Through > 0 {
		r.outbox.Delivered(news.Through)
	}
	if news.Failed {
		r.outbox.Failed()
	}
}

// feed gives a courier that is ready whatever waits for it.
func (r *route) feed() {
	if !r.ready || r.stop == nil || !r.outbox.MayDeliver() {
		return
	}
	messages := r.outbox.Waiting(0, r.courier.Settings.Inflight)
	if r.online {
		messages = r.withRetained(messages)
	}
	if len(messages) > 0 {
		r.ready = false
		r.outbox.SetInUse(true)
		r.courier.Give(messages)
	}
}

func (r *route) withRetained(messages []deltastore.Outgoing) []deltastore.Outgoing {
	r.outbox.SendRetained(func(m deltastore.Outgoing) bool {
		messages = append(messages, m)
		return true
	})
	return messages
}

func (l *Loop) feedCouriers() {
	for _, r := range l.routes {
		r.feed()
	}
}

// hearLastReports must follow the end of the couriers.
func (l *Loop) hearLastReports() {
	for _, r := range l.routes {
		for _, news := range r.late {
			r.hear(news)
		}
	}
}
