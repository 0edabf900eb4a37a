package impact

import (
	"fmt"
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/unseen"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// intervalsMax is the most intervals whose rows are counted. The one that has been idle longest goes first.
const intervalsMax = 64

// Monitor holds arriving rows against one constraint, and remembers when each device was last heard.
type Monitor struct {
	Def *catalog.Constraint
	// Violations counts rows that broke the constraint. The last arrived at LastAt.
	Violations, LastAt int64
	LastCause          string

	where, check *expr.Program
	// broken is true where Check is false.
	broken *expr.Expr
	// intervals has the one that was counted last at its end.
	intervals []interval
	devices   devices
	changed   bool
	values    []row.Value
}

type interval struct{ number, rows int64 }

// NewMonitor returns a Monitor for a constraint that is declared now.
func NewMonitor(def *catalog.Constraint, now int64) *Monitor {
	m := &Monitor{Def: def, devices: newDevices(def, now), changed: true}
	if def.Where != nil {
		m.where = expr.Compile(def.Where)
	}
	if def.Check != nil {
		m.check = expr.Compile(def.Check)
		m.broken, _ = expr.Call("not", def.Check) // Check is BOOLEAN.
	}
	return m
}

// MarkColumns marks the columns that the monitor reads.
func (m *Monitor) MarkColumns(needs []bool) {
	m.Def.Where.MarkColumns(needs)
	m.Def.Check.MarkColumns(needs)
	needs[m.Def.Stream.TimeColumn] = true
	for _, c := range m.devices.columns {
		needs[c] = true
	}
}

// AddRows takes rows that have just arrived, each with its topic.
func (m *Monitor) AddRows(b *row.Batch, topics []string, now int64) {
	matches, unmatched := evaluate(m.where, b)
	holds, failed := evaluate(m.check, b)
	times := &b.Cols[m.Def.Stream.TimeColumn]
	for i := range b.Len() {
		if matches != nil && (unmatched[i] || !matches.True(i)) {
			continue
		}
		var excess int64
		if !times.IsNull(i) {
			m.values = m.values[:0]
			for _, c := range m.devices.columns {
				m.values = append(m.values, b.Cols[c].Value(i))
			}
			m.devices.hear(topics[i], m.values, min(times.Ints[i], now))
			excess = m.count(times.Ints[i], 1)
		}
		if holds != nil && (failed[i] || !holds.IsNull(i) && !holds.True(i)) {
			m.violate(1, now, m.checkCause(b, i))
		} else if excess > 0 {
			m.violate(1, now, m.rateCause())
		}
	}
}

// evaluate returns a condition's values, and the rows on which it fails. A nil program has neither.
func evaluate(p *expr.Program, b *row.Batch) (values *row.Vector, failed map[int]bool) {
	if p == nil {
		return nil, nil
	}
	values, faults := p.Eval(b)
	if len(faults) > 0 {
		failed = map[int]bool{}
	}
	for _, fault := range faults {
		failed[fault.Row] = true
	}
	return values, failed
}

func (m *Monitor) matches(s *row.Summary) Verdict {
	if m.Def.Where == nil {
		return Surely
	}
	return Classify(m.Def.Where, m.Def.Stream.Columns, s)
}

// NeedsRows reports whether a summary leaves in doubt which rows break the constraint, or who sent them.
func (m *Monitor) NeedsRows(s *row.Summary) bool {
	def := m.Def
	if verdict := m.matches(s); verdict != Surely {
		return verdict == Possibly
	}
	if def.Check != nil && !surelyHolds(def.Check, m.broken, def.Stream.Columns, s) {
		return true
	}
	times := &s.Cols[def.Stream.TimeColumn]
	if !times.Known || times.Nulls > 0 || !m.devices.single(s) {
		return true
	}
	return def.Period > 0 && unseen.Interval(times.Min.I, def.Period) != unseen.Interval(times.Max.I, def.Period)
}

func surelyHolds(check, broken *expr.Expr, columns row.Schema, s *row.Summary) bool {
	return Classify(check, columns, s) == Surely || !check.CanFault() && Classify(broken, columns, s) == Never
}

// AddSummary takes a block for which NeedsRows is false.
func (m *Monitor) AddSummary(s *row.Summary, topic string, now int64) {
	if m.Hear(s, topic, now) {
		if excess := m.count(s.Cols[m.Def.Stream.TimeColumn].Min.I, s.Rows); excess > 0 {
			m.violate(excess, now, m.rateCause())
		}
	}
}

// Hear is AddSummary without the counting, for rows that will be added later. It reports whether they match.
func (m *Monitor) Hear(s *row.Summary, topic string, now int64) bool {
	if m.matches(s) != Surely {
		return false
	}
	m.values = m.values[:0]
	for _, c := range m.devices.columns {
		m.values = append(m.values, s.Cols[c].Min)
	}
	times := &s.Cols[m.Def.Stream.TimeColumn]
	newest := times.Min
	if times.Attained {
		newest = times.Max
	}
	m.devices.hear(topic, m.values, min(newest.I, now))
	return true
}

// count adds rows to the interval of a time, and returns how many of them are too many.
func (m *Monitor) count(time, rows int64) (excess int64) {
	if m.Def.Period == 0 {
		return 0
	}
	current := interval{number: unseen.Interval(time, m.Def.Period)}
	for i, known := range slices.Backward(m.intervals) {
		if known.number == current.number {
			current, m.intervals = known, slices.Delete(m.intervals, i, i+1)
			break
		}
	}
	if len(m.intervals) >= intervalsMax {
		m.intervals = slices.Delete(m.intervals, 0, 1)
	}
	current.rows += rows
	m.intervals, m.changed = append(m.intervals, current), true
	return min(rows, current.rows-m.Def.MaxRows)
}

func (m *Monitor) violate(rows, now int64, cause string) {
	m.Violations, m.LastAt, m.LastCause, m.changed = m.Violations+rows, now, cause, true
}

func (m *Monitor) rateCause() string {
	return fmt.Sprintf("%d rows in one interval, which may have %d", m.intervals[len(m.intervals)-1].rows, m.Def.MaxRows)
}

func (m *Monitor) checkCause(b *row.Batch, i int) string {
	columns := m.Def.Stream.Columns
	shown := make([]bool, len(columns))
	m.MarkColumns(shown)
	cause, separator := "CHECK fails", " for "
	for c, column := range columns {
		if shown[c] {
			cause, separator = fmt.Sprintf("%s%s%s = %.64s", cause, separator, column.Name, b.Cols[c].Value(i)), ", "
		}
	}
	return cause
}
