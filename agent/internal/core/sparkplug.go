package core

import (
	"slices"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/sparkplug"
	"github.com/crocoedge/crocoedge/mqtt"
)

// sparkplugIntake reads each Sparkplug message once, for all the streams and tables of that format.
type sparkplugIntake struct {
	core *Core
	// host is nil if there are none.
	host    *sparkplug.Host
	readers []sparkplugReader
	// filters are their own and the companions of those.
	filters []string
	// takers are the sources that the message being received is for.
	takers []*source
}

type sparkplugReader struct {
	*source
	companions []string
}

func (s *source) isSparkplug() bool { return s.def.Payload.Format == "sparkplug" }

func (r sparkplugReader) follows(n sparkplug.Node) bool {
	return matchesAny(r.companions, n.Topic("NBIRTH"))
}

func matchesAny(filters []string, topic string) bool {
	return slices.ContainsFunc(filters, func(filter string) bool { return mqtt.Match(filter, topic) })
}

func (c *Core) openSparkplug() error {
	in := &c.sparkplug
	in.core = c
	for _, s := range c.sources {
		if s.isSparkplug() && s.filter != "" {
			r := sparkplugReader{s, sparkplug.Companions(s.filter)}
			in.readers, in.filters = append(in.readers, r), slices.Concat(in.filters, r.companions, []string{s.filter})
		}
	}
	// With no readers this only clears what an earlier schema left.
	if host := sparkplug.Open(c.store, in, in.now()); len(in.readers) > 0 {
		in.host = host
	}
	return nil
}

func (in *sparkplugIntake) now() sparkplug.Time {
	return sparkplug.Time{Wall: in.core.now.Wall, Mono: in.core.now.Mono}
}

// receive follows the offer of a message to each source, and reports whether it was a Sparkplug one.
// matched says whether some source's filter took it, and repeat what lastSeen then said.
func (in *sparkplugIntake) receive(m *mqtt.Message, matched, repeat bool) bool {
	c, takers := in.core, in.takers
	in.takers = in.takers[:0]
	if len(takers) == 0 {
		if !matchesAny(in.filters, m.Topic) {
			return false
		}
		if repeat || !matched && c.intake.lastSeen.repeats(m, c.now) {
			return true
		}
	}
	rows, err := in.host.Receive(sparkplug.Message{Topic: m.Topic, Payload: m.Payload, Skipped: m.Oversize > 0, Wanted: len(takers) > 0}, in.now())
	if err != nil && len(takers) == 0 {
		c.warn("Sparkplug message ignored", "", func() []any { return []any{"topic", shorten(m.Topic), "cause", shorten(err.Error())} })
	}
	for _, s := range takers {
		if err != nil {
			c.reject(s, m, err)
		} else if rows != nil {
			in.deliver(s, m, rows)
		}
	}
	return true
}

func (in *sparkplugIntake) deliver(s *source, m *mqtt.Message, rows []byte) {
	c := in.core
	s.constraints.topic = m.Topic // Data that waited comes during a birth, which has another topic.
	translated := payload.Message{Topic: m.Topic, Payload: rows, Arrival: c.now.Wall, ClockTrusted: c.now.Trusted}
	var err error
	if s.isTable() {
		err = c.receiveTableRows(s, translated)
	} else {
		err = c.receiveRows(s, translated, alert.Arrival{Moment: c.moment(), Replayed: m.Retained})
	}
	if err != nil {
		c.reject(s, m, err)
	}
}

func (in *sparkplugIntake) tick() {
	if in.host == nil {
		return
	}
	next, changed := in.host.Tick(in.now())
	if in.core.wakeAt(min(next, Never)); changed {
		in.core.commitSoon()
	}
}

func (in *sparkplugIntake) save() {
	if in.host != nil {
		in.host.Save()
	}
}

// waiting returns how many of a stream's rows wait for a birth.
func (in *sparkplugIntake) waiting(s *source) int64 {
	if in.host == nil || !s.isSparkplug() {
		return 0
	}
	return in.host.Waiting(func(topic string) bool { return mqtt.Match(s.filter, topic) })
}

// Interest implements sparkplug.Listener, as do the methods below.
func (in *sparkplugIntake) Interest(n sparkplug.Node) (interest sparkplug.Interest) {
	for _, r := range in.readers {
		if r.follows(n) {
			interest.Any, interest.Rebirth = true, interest.Rebirth || r.def.Payload.Rebirth
		}
	}
	// Only a wildcard matches the level "+".
	interest.Whole = matchesAny(in.filters, n.Topic("NDATA")) && matchesAny(in.filters, n.Topic("DDATA")+"/+")
	return interest
}

func (in *sparkplugIntake) Resolved(topic string, rows []byte) {
	for _, r := range in.readers {
		if mqtt.Match(r.filter, topic) {
			in.deliver(r.source, &mqtt.Message{Topic: topic}, rows)
		}
	}
}

func (in *sparkplugIntake) Lost(topic string, rows int, why string) {
	for _, r := range in.readers {
		if mqtt.Match(r.filter, topic) {
			r.counts.lostRows += int64(rows)
			in.core.warn("Sparkplug rows are lost", r.def.Name, func() []any {
				return []any{"stream", r.def.Name, "topic", shorten(topic), "rows", rows, "cause", shorten(why)}
			})
		}
	}
}

func (in *sparkplugIntake) Missed(n sparkplug.Node, messages int) {
	for _, r := range in.readers {
		if r.follows(n) {
			r.counts.messagesMissed += int64(messages)
			in.core.warn("Sparkplug messages are missing", r.def.Name, func() []any {
				return []any{"stream", r.def.Name, "node", n.String(), "count", messages}
			})
		}
	}
}

func (in *sparkplugIntake) Publish(topic string, request []byte) bool {
	in.core.notify(topic, request, false)
	return in.core.intake.subscribed || in.core.env.Published != nil
}
