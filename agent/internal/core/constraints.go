package core

import (
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
)

const constraintPrefix = "constraint/"

// constraints are those of one stream.
type constraints struct {
	monitors []*impact.Monitor
	// topic is that of the message being received, and topics has one for each row at the gate.
	topic  string
	topics []string
	// sparkplug means that a device's births and data have different topics.
	sparkplug bool
}

func constraintKey(name string) string { return keyOf(constraintPrefix, name) + "/" }

// openConstraints gives each constraint of the catalog a monitor. A scratch database calls it after each change.
func (c *Core) openConstraints() error {
	schema := c.env.Catalog
	for _, s := range c.sources {
		s.constraints.sparkplug = s.def.Payload.Format == "sparkplug"
		s.constraints.monitors = slices.DeleteFunc(s.constraints.monitors, func(m *impact.Monitor) bool { return !slices.Contains(schema.Constraints, m.Def) })
	}
	for _, def := range schema.Constraints {
		set := &findSource(c.sources, def.Stream.Name).constraints
		if slices.ContainsFunc(set.monitors, func(m *impact.Monitor) bool { return m.Def == def }) {
			continue
		}
		m := impact.NewMonitor(def, c.now.Wall)
		if err := c.restoreMonitor(m); err != nil {
			return err
		}
		set.monitors = append(set.monitors, m)
	}
	c.forgetDroppedConstraints()
	return nil
}

func (c *Core) restoreMonitor(m *impact.Monitor) error {
	saved := c.store.Each(constraintKey(m.Def.Name))
	outdated, err := m.Load(func(yield func([]byte) bool) {
		saved(func(_ string, value []byte) bool { return yield(value) })
	})
	if outdated {
		for key := range saved {
			c.store.Delete(key)
		}
	}
	return err
}

// forgetDroppedConstraints keeps a constraint that comes back from resting on what it heard before the gap.
func (c *Core) forgetDroppedConstraints() {
	declared := map[string]bool{}
	for _, def := range c.env.Catalog.Constraints {
		declared[constraintKey(def.Name)] = true
	}
	for key := range c.store.Each(constraintPrefix) {
		if !declared[key[:strings.LastIndexByte(key, '/')+1]] {
			c.store.Delete(key)
		}
	}
}

func (c *Core) saveConstraints() {
	if c.env.Role == Scratch {
		return // It is never opened again, and a constraint that replaces another starts afresh.
	}
	for _, s := range c.sources {
		for _, m := range s.constraints.monitors {
			m.Save(func(name string, value []byte) { c.store.Set(constraintKey(m.Def.Name)+name, value) })
		}
	}
}

func (set *constraints) markColumns(needs []bool) {
	for _, m := range set.monitors {
		m.MarkColumns(needs)
	}
}

// gathered follows the addition of one message's rows to a gate, which then holds so many.
func (set *constraints) gathered(rows int) {
	if len(set.monitors) == 0 {
		return
	}
	if set.sparkplug {
		set.topic = strings.Replace(strings.Replace(set.topic, "/NBIRTH/", "/NDATA/", 1), "/DBIRTH/", "/DDATA/", 1)
	}
	for len(set.topics) < rows {
		set.topics = append(set.topics, set.topic)
	}
}

// needRows reports whether a block must be decoded. If not, checkSummary follows.
func (set *constraints) needRows(summary *row.Summary) bool {
	return slices.ContainsFunc(set.monitors, func(m *impact.Monitor) bool { return m.NeedsRows(summary) })
}

// checkRows takes the rows at a stream's gate.
func (c *Core) checkRows(s *source, rows *row.Batch) {
	set := &s.constraints
	c.check(s, func(m *impact.Monitor) { m.AddRows(rows, set.topics, c.now.Wall) })
	if set.topics = set.topics[:0]; cap(set.topics) > 4*row.BatchRows {
		set.topics = nil
	}
}

func (c *Core) checkSummary(s *source, summary *row.Summary) {
	c.check(s, func(m *impact.Monitor) { m.AddSummary(summary, s.constraints.topic, c.now.Wall) })
}

// hearHeld ends a device's silence. Its rows are counted when they come, so that they count once however they come.
func (c *Core) hearHeld(s *source, summary *row.Summary) {
	c.check(s, func(m *impact.Monitor) { m.Hear(summary, s.constraints.topic, c.now.Wall) })
}

func (c *Core) check(s *source, show func(*impact.Monitor)) {
	for _, m := range s.constraints.monitors {
		before := m.Violations
		if show(m); m.Violations > before {
			c.warnOfViolation(m)
		}
	}
}

func (c *Core) warnOfViolation(m *impact.Monitor) {
	c.warn("a row breaks a constraint, and is kept", m.Def.Name, func() []any {
		return []any{"constraint", m.Def.Name, "cause", shorten(m.LastCause), "violations", m.Violations}
	})
}

func (c *Core) constraintStatus() map[string]report.ConstraintStatus {
	status := map[string]report.ConstraintStatus{}
	for _, s := range c.sources {
		for _, m := range s.constraints.monitors {
			status[m.Def.Name] = report.ConstraintStatus{Violations: m.Violations, LastViolation: timeIf(m.Violations > 0, m.LastAt), LastCause: m.LastCause}
		}
	}
	return status
}
