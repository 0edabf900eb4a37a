package alert

import (
	"slices"

	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/predicate"
	"github.com/crocoedge/crocoedge/internal/row"
)

// block is rows that are known only by their summary.
type block struct {
	*row.Summary
	columns row.Schema
	// least is one row, with each column's least value.
	least *row.Batch
}

// NeedsRows reports whether the rows behind a summary could change an alert in a way that
// the summary does not settle. If not, ObserveSummary may follow in place of Observe.
func (s *Stream) NeedsRows(summary *row.Summary, now Moment) bool {
	if s == nil {
		return false
	}
	b := block{summary, s.inputs[0].stream.Columns, s.least}
	b.fillLeast()
	s.settled = s.settled[:0]
	for _, in := range s.inputs {
		if in.join != nil {
			return true
		}
		for _, f := range in.families {
			groups, found := f.concerned(b)
			if !found || slices.ContainsFunc(groups, func(g *group) bool { return !s.settle(g, b, now) }) {
				return true
			}
		}
	}
	return false
}

// ObserveSummary takes the rows of which NeedsRows was just false.
func (s *Stream) ObserveSummary(summary *row.Summary, arrival Arrival) {
	if s == nil {
		return
	}
	for _, g := range s.settled {
		newest := summary.Cols[g.def.Stream.TimeColumn].Max.I
		switch k := g.admit(s.least, 0, false); {
		case k == nil:
		case g.silent():
			g.hear(k, newest, arrival)
			g.reschedule()
		default:
			k.lanes[0].advance(newest, arrival.Moment)
		}
	}
}

func (b block) fillLeast() {
	b.least.Truncate(0)
	for i := range b.least.Cols {
		if b.Cols[i].Known {
			b.least.Cols[i].Append(b.Cols[i].Min)
		} else {
			b.least.Cols[i].Append(row.Value{})
		}
	}
	b.least.Weights = append(b.least.Weights, 1)
}

// varies reports whether the rows may differ in a column.
func (b block) varies(column int) bool {
	c := b.Cols[column]
	return !c.Known || c.Min != c.Max || (c.Nulls != 0 && c.Nulls != b.Rows)
}

// uniform reports whether the rows agree in the columns that mark marks.
func (b block) uniform(mark func([]bool)) bool {
	used := make([]bool, len(b.columns))
	mark(used)
	return !slices.ContainsFunc(marked(used), b.varies)
}

func (b block) classify(condition *expr.Expr) impact.Verdict {
	return impact.Classify(condition, b.columns, b.Summary)
}

// mostTried is how many groups a summary is tried on before decoding is the cheaper way to route a block.
const mostTried = 64

// concerned returns at least the groups whose WHERE a row of the block may pass.
func (f *family) concerned(b block) (groups []*group, found bool) {
	if f.index == nil || !b.uniform(f.index.MarkColumns) {
		return f.groups, f.index == nil || len(f.groups) <= mostTried
	}
	f.index.Match(b.least, func(at int32, _ int) { groups = append(groups, f.groups[at]) })
	return groups, true
}

// settle reports whether a block surely changes no member's state, and notes the group if it sees the rows.
func (s *Stream) settle(g *group, b block, now Moment) bool {
	g.expireBefore(now)
	if g.def.Where != nil {
		if verdict := b.classify(g.def.Where); verdict != impact.Surely {
			return verdict == impact.Never
		}
	}
	if !b.Cols[g.def.Stream.TimeColumn].Known || slices.ContainsFunc(g.def.Per, b.varies) {
		return false
	}
	s.settled = append(s.settled, g)
	k := g.keys[string(g.idOf(b.least, 0))]
	switch {
	case k == nil:
		return g.silent() || g.noneStarts(ranks{g.everyone()}, b)
	case g.silent():
		return len(k.lanes[0].firing) == 0
	}
	l := k.lanes[0]
	return len(k.lanes) == 1 && len(l.waits) == 0 && g.noneStarts(l.quiet, b) && g.noneClears(l.firing, b)
}

// bucket returns the ranks whose equalities the rows meet, if that is the same for all of them.
func (b block) bucket(l *predicate.Ladder) (_ run, known bool) {
	if l.Hashes() {
		if !b.uniform(l.MarkHashed) {
			return run{}, false
		}
		l.Eval(b.least)
	}
	from, to, known := l.Bucket(0)
	return run{from, to}, known
}

// noneStarts asks only the loosest member, since a row that fails its threshold fails the others'.
func (g *group) noneStarts(quiet ranks, b block) bool {
	bucket, known := b.bucket(g.when)
	loosest, found := quiet.firstIn(bucket)
	return known && (!found || b.classify(g.members[loosest].def.When) == impact.Never)
}

func (g *group) noneClears(firing ranks, b block) bool {
	if len(firing) == 0 {
		return true
	}
	if g.clear == nil {
		bucket, known := b.bucket(g.when)
		strictest := g.members[firing[len(firing)-1].to-1]
		return known && firing.within(bucket) && b.classify(strictest.def.When) == impact.Surely
	}
	bucket, known := b.bucket(g.clear)
	loosest, found := firing.firstIn(bucket)
	return known && (!found || b.classify(g.byClear[loosest].def.Clear) == impact.Never)
}
