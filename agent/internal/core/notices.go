package core

import (
	"maps"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/clientpush/wire"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/expr"
)

const (
	hintsPrefix = "crocoedge/hints/"
	pullPrefix  = "crocoedge/pull/"
)

func isNotice(topic string) bool {
	return strings.HasPrefix(topic, hintsPrefix) || strings.HasPrefix(topic, pullPrefix)
}

// notify publishes a message to devices that is not worth keeping: it is made again when it is needed again.
func (c *Core) notify(topic string, payload []byte, retain bool) {
	m := deltastore.Outgoing{Topic: topic, Payload: payload, Retain: retain}
	if c.env.Published != nil {
		c.env.Published(m, c.now.Wall)
	} else if c.intake.subscribed {
		c.intake.notices = append(c.intake.notices, m)
	}
}

// SendNotices offers each notice that waits to send, until it returns false.
func (c *Core) SendNotices(send func(deltastore.Outgoing) bool) {
	sent := 0
	for sent < len(c.intake.notices) && send(c.intake.notices[sent]) {
		sent++
	}
	c.intake.notices = slices.Delete(c.intake.notices, 0, sent)
}

// publishHints tells a stream's devices which fields it reads, and outside which ranges an alert may fire.
func (c *Core) publishHints(s *source) {
	var columns []any
	for column := range s.def.Columns {
		if field := s.def.Payload.BlockField(column); field != "" && !slices.Contains(columns, any(field)) {
			columns = append(columns, field)
		}
	}
	calm, byField := impact.CalmRanges(c.triggersOf(s), s.def.Columns), map[string][2]*float64{}
	for _, column := range slices.Sorted(maps.Keys(calm)) {
		if field := s.def.Payload.BlockField(column); field != "" {
			byField[field] = calm[column]
		}
	}
	var ranges wire.Pairs
	for _, field := range slices.Sorted(maps.Keys(byField)) {
		ranges = append(ranges, field, []any{rangeEnd(byField[field][0]), rangeEnd(byField[field][1])})
	}
	c.notify(hintsPrefix+s.def.Name, wire.Encode(wire.Pairs{"ranges", ranges, "columns", columns}), true)
}

func rangeEnd(end *float64) wire.Raw {
	if end == nil {
		return nil
	}
	return wire.Unshortened(*end)
}

// triggersOf returns the WHEN of each alert that reads a stream's rows.
func (c *Core) triggersOf(s *source) (conditions []*expr.Expr) {
	for _, def := range c.env.Catalog.Alerts {
		if def.Stream == s.def && def.When != nil {
			conditions = append(conditions, def.When)
		}
	}
	return conditions
}
