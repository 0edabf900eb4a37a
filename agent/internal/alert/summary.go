package alert

import (
	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
)

// NeedsRows reports whether the rows behind a summary could change the alert in
// a way that the summary does not settle. If not, ObserveSummary stands in for Observe.
func (a *Alert) NeedsRows(s *row.Summary, now Moment) bool {
	a.expireBefore(now)
	if a.def.Where != nil {
		if verdict := a.classify(a.def.Where, s); verdict != impact.Surely {
			return verdict == impact.Possibly
		}
	}
	if !s.Cols[a.def.Stream.TimeColumn].Attained || !a.hasOneKey(s) {
		return true
	}
	k := a.lookup(least(s))
	switch {
	case a.def.When == nil:
		return k != nil && k.phase == firing
	case k == nil || k.phase == quiet:
		return a.classify(a.def.When, s) != impact.Never
	case k.phase == holding:
		return true
	case a.def.Clear != nil:
		return a.classify(a.def.Clear, s) != impact.Never
	}
	return a.classify(a.def.When, s) != impact.Surely
}

// ObserveSummary takes rows of which NeedsRows was false.
func (a *Alert) ObserveSummary(s *row.Summary, arrival Arrival) {
	if a.def.Where != nil && a.classify(a.def.Where, s) == impact.Never {
		return
	}
	newest := s.Cols[a.def.Stream.TimeColumn].Max.I
	switch k := a.key(least(s), false); {
	case k == nil:
	case a.def.When == nil:
		a.hear(k, newest, arrival)
	default:
		k.newest = max(k.newest, newest)
	}
}

func (a *Alert) hasOneKey(s *row.Summary) bool {
	for _, column := range a.def.Per {
		c := s.Cols[column]
		if !c.Known || c.Min != c.Max || (c.Nulls != 0 && c.Nulls != s.Rows) {
			return false
		}
	}
	return true
}

func least(s *row.Summary) func(column int) row.Value {
	return func(column int) row.Value { return s.Cols[column].Min }
}

func (a *Alert) classify(condition *expr.Expr, s *row.Summary) impact.Verdict {
	return impact.Classify(condition, a.def.Stream.Columns, s)
}
