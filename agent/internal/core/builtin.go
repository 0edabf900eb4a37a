package core

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/sql"
)

const (
	alertsStream = "_alerts"
	healthStream = "_health"

	builtinPrefix = "builtin/"
	// firstBuiltinID is far above the ids that declared sources count up to.
	firstBuiltinID = 1 << 27
	// builtinRetention bounds both streams.
	builtinRetention = 30 * 24 * time.Hour
)

// builtins are the streams that the agent itself writes.
type builtins struct {
	alerts, health *source
	// changes are alert messages that wait to become rows, since alerts emit them in the middle of judging other rows.
	changes []alertChange
	// readers has, for each of the two, the views and alerts that read it, directly or not.
	readAlerts, readHealth map[string]bool
}

type alertChange struct {
	message []byte
	at      alert.Moment
}

func (s *source) builtin() bool { return strings.HasPrefix(s.def.Name, "_") }

// openBuiltins stores no definitions, so it changes no store. A stream is in force from its first row, and costs nothing before.
func (c *Core) openBuiltins() error {
	for i, shared := range sql.Builtins() {
		def := *shared
		def.Sync = c.env.Config.Upstream.Builtin
		from := int64(math.MaxInt64)
		c.loadNumbers(keyOf(builtinPrefix, def.Name), &from)
		s := c.addVersion(&version{id: firstBuiltinID + uint32(i), def: &def, from: uint64(from)})
		c.sources, c.retired = append(c.sources, s), slices.DeleteFunc(c.retired, func(other *source) bool { return other == s })
	}
	c.builtins = builtins{
		alerts: findSource(c.sources, alertsStream), health: findSource(c.sources, healthStream),
		readAlerts: c.readersOf(alertsStream), readHealth: c.readersOf(healthStream),
	}
	return nil
}

func (c *Core) readersOf(stream string) map[string]bool {
	readers := map[string]bool{}
	for known := -1; known < len(readers); {
		known = len(readers)
		for name, reads := range c.env.Catalog.Reads {
			if slices.ContainsFunc(reads, func(read string) bool { return read == stream || readers[read] }) {
				readers[name] = true
			}
		}
	}
	return readers
}

// noteAlertChange has a change's message recorded in _alerts, unless that stream is what its alert reads: it would never end.
func (c *Core) noteAlertChange(name string, message []byte) {
	if b := &c.builtins; !b.readAlerts[name] {
		b.changes = append(b.changes, alertChange{message, c.moment()})
	}
}

// recordAlertChanges precedes every commit, so a change and its row are durable together.
func (c *Core) recordAlertChanges() {
	b := &c.builtins
	for len(b.changes) > 0 {
		changes := b.changes
		b.changes = nil
		for _, change := range changes {
			c.recordBuiltin(b.alerts, change.message, change.at)
		}
		c.flush(b.alerts)
	}
}

// recordBuiltin adds a row, given as a JSON object.
func (c *Core) recordBuiltin(s *source, object []byte, at alert.Moment) {
	if err := c.beginBuiltin(s); err != nil {
		c.warn("a built-in stream cannot be written", s.def.Name, func() []any { return []any{"stream", s.def.Name, "cause", err} })
		return
	}
	s.counts.messages++
	m := payload.Message{Payload: object, Arrival: at.Wall, ClockTrusted: at.Trusted}
	if err := c.receiveRows(s, m, alert.Arrival{Moment: at}); err != nil {
		c.warn("a built-in stream leaves out a row", s.def.Name, func() []any { return []any{"stream", s.def.Name, "cause", err} })
	}
}

func (c *Core) beginBuiltin(s *source) (err error) {
	if v := s.current(); v.from == math.MaxInt64 {
		v.from = c.store.Head()
		c.saveNumbers(keyOf(builtinPrefix, s.def.Name), new(int64(v.from)))
	}
	if g := &s.gate; g.decoder == nil {
		if g.summarizer, err = newDecoder(s.def, g.needs); err == nil {
			g.decoder, err = newDecoder(s.def, allColumns(s.def.Columns))
		}
	}
	return err
}
