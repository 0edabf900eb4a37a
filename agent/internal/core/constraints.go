package core

import (
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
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

// unseenRows works out one query's unseen_bounds. It is nil if the query gets none.
type unseenRows struct {
	silence *impact.Silence
	query   *plan.Query
	// If the query aggregates a stream itself, twin gets the same rows, and held waits for it.
	twin   *ivm.View
	stream *source
	held   []*heldBlock
}

// watchUnseen runs at the moment of a query's snapshot.
func (c *Core) watchUnseen(bound *plan.Query, views []*view, sources []*source) *unseenRows {
	i := slices.IndexFunc(sources, func(s *source) bool { return len(s.constraints.monitors) > 0 })
	if i < 0 || len(views) == 0 && !impact.Aggregates(bound) {
		return nil
	}
	s := sources[i]
	u := &unseenRows{silence: impact.NewSilence(s.constraints.monitors, c.now.Wall), query: bound}
	if len(views) > 0 {
		return u
	}
	twin, err := ivm.NewView(bound.Root)
	if err != nil {
		return nil
	}
	u.twin, u.stream, u.held = twin, s, slices.Clone(s.held.blocks)
	return u
}

// needs adds the twin's columns to those that the query reads.
func (u *unseenRows) needs(input ivm.Input) []bool {
	if u == nil || u.twin == nil {
		return input.Needs
	}
	needs := slices.Clone(input.Needs)
	for column, needed := range u.twin.Inputs()[0].Needs {
		needs[column] = needs[column] || needed
	}
	return needs
}

func (u *unseenRows) push(relation string, b *row.Batch) {
	if u != nil && u.twin != nil {
		u.twin.Push(relation, b)
	}
}

// annotateUnseen needs the views locked, and the result's rows.
func (c *Core) annotateUnseen(j *job, u *unseenRows, views []*view, result *report.Result, now int64) error {
	switch {
	case u == nil:
		return nil
	case u.twin != nil:
		u.silence.AnnotateAdHoc(u.query, u.twinPending(now), result, now)
		return nil
	}
	pending := map[string]*impact.Pending{}
	for _, v := range views {
		if err := c.track(j, v); err != nil {
			return err
		}
		pending[v.def.Name] = v.pending
	}
	u.silence.AnnotateUnseen(u.query, pending, result, now)
	return nil
}

func (u *unseenRows) twinPending(now int64) *impact.Pending {
	u.twin.Commit(now, nil)
	p := impact.NewPending(u.query.Root, u.twin)
	for _, h := range u.held {
		if h.doubtful {
			p.AddUnknown()
		} else {
			p.AddSummary(u.stream.def.Name, &h.summary)
		}
	}
	return p
}
