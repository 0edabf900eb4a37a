package shape

import (
	"fmt"
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

const (
	// edgeRows is how many rows a bucket may have if ranges cut it, since those are folded one by one.
	edgeRows = 8192
	// leastBuckets is how many buckets such a range should span.
	leastBuckets   = 3
	mostCalls      = 24
	edgeGridsAhead = 3
)

// widths are the buckets that the miner chooses from, each a multiple of the next.
var widths = []int64{row.Day, row.Hour, 5 * row.Minute, row.Minute, 10 * row.Second}

// Proposal is a shape that would answer a query and, it is hoped, later ones.
type Proposal struct {
	*Shape
	// Family is equal for proposals that Widen can make one.
	Family string
	// General means that it leaves out a filter of the query, and so serves other constants.
	General bool
	// Grid is the multiple at which its range may end, or 0 if it must stay as it is.
	Grid int64
}

// Miner proposes shapes.
type Miner struct {
	Now int64
	// RowsPerDay is how dense the first leaf is, or 0 if that is not known.
	RowsPerDay float64
}

func (m Miner) fewRows(width int64) bool {
	return m.RowsPerDay*float64(width)/float64(row.Day) <= edgeRows
}

func (m Miner) grid() int64 {
	for _, width := range widths {
		if m.fewRows(width) {
			return width
		}
	}
	return row.Second
}

// Propose returns the generalisations of a shape, the widest first. edge says that its range is a small one that moves.
func (m Miner) Propose(asked *Shape, edge bool) (proposals []Proposal) {
	add := func(general, specific *Shape, grid int64) {
		for _, s := range [...]*Shape{general, specific} {
			p := Proposal{Shape: s, Family: s.family(), General: len(s.Where) < len(specific.Where), Grid: grid}
			if key, _ := s.bucket(); edge || grid == 0 || s.Kind != Rows && (key < 0 || s.Range != s.Range.Outward(grid)) {
				p.Grid, p.Family = 0, fmt.Sprint(p.Family, s.Range.From, s.Range.To)
			}
			if !slices.ContainsFunc(proposals, func(other Proposal) bool { return other.Family == p.Family }) && Find(asked, s, Ends) != nil {
				proposals = append(proposals, p)
			}
		}
	}
	if asked.Kind == Rows {
		specific := *asked
		specific.Range = asked.Range.Outward(m.grid())
		if edge { // A sliding range will cut the next buckets soon.
			specific.Range.To += edgeGridsAhead * m.grid()
		}
		general := specific
		general.Where = nil
		add(&general, &specific, m.grid())
		return proposals
	}
	states, mergeable := allStates(asked.Calls)
	mergeable = mergeable && !asked.factored
	streams := slices.IndexFunc(asked.Leaves, func(l *Leaf) bool { return l.Stream() == nil })
	if streams < 0 {
		streams = len(asked.Leaves)
	}
	first := Shape{Kind: Rollup, Leaves: asked.Leaves[:1], Calls: states}
	switch {
	case mergeable && streams == 1 && readsWithin(call("", row.Null, argumentsOf(states)...), 0, len(first.input())):
		// Its other leaves are joined to the groups at each query, so their changes cost nothing.
		add(m.grouped(asked, first, true), m.grouped(asked, first, false), row.Day)
	case slices.ContainsFunc(asked.Leaves, func(l *Leaf) bool { return !Steady(l.Node) }):
	case mergeable:
		whole := Shape{Kind: Maintained, Leaves: asked.Leaves, Calls: states}
		add(m.grouped(asked, whole, true), m.grouped(asked, whole, false), row.Day)
	default:
		add(byPinnedKeys(asked), asked, 0)
		for i := range proposals {
			if proposals[i].Family += "whole"; asked.factored {
				proposals[i].Family += call("", row.Null, argumentsOf(asked.Calls)...).String()
			}
		}
	}
	return proposals
}

// grouped fills in the filters and keys of a shape whose groups will be merged.
func (m Miner) grouped(asked *Shape, s Shape, general bool) *Shape {
	width, time, bucket := len(s.input()), s.Time(), int64(0)
	if asked.Range != Always {
		bucket = m.bucketFor(asked.Range, s.Kind == Rollup)
	}
	var addKeys func(e *expr.Expr, whole bool)
	addKeys = func(e *expr.Expr, whole bool) {
		switch w, _ := grain(e, time); {
		case isConstant(e) || readsWithin(e, width, Ends>>32):
		case w != 0 && bucket != 0:
			bucket = gcd(bucket, w)
		case e.Kind == expr.KindColumn || whole && readsWithin(e, 0, width):
			s.Keys = with(s.Keys, e)
		default:
			for _, arg := range e.Args {
				addKeys(arg, whole)
			}
		}
	}
	for _, key := range asked.Keys {
		addKeys(key, true)
	}
	for _, test := range asked.Where {
		switch own := readsWithin(test, 0, width); {
		case !own || general && fewValues(test):
			addKeys(test, !own)
		default:
			s.Where = append(s.Where, test)
		}
	}
	if s.Range = asked.Range; bucket != 0 {
		// With the bucket first, groups come in the order of time.
		s.Keys, s.Range = slices.Insert(s.Keys, 0, bucketOf(time, bucket)), asked.Range.Outward(row.Day)
	}
	return &s
}

// bucketFor returns the widest bucket that suits a range, or 0. Unless it may cut one, it must lie on their ends.
func (m Miner) bucketFor(r Range, cuts bool) int64 {
	for _, width := range widths {
		long := r.From == Begins || min(r.To, max(m.Now, r.From))-r.From >= leastBuckets*width
		if r.Outward(width) == r && (width >= row.Hour || !m.fewRows(row.Hour)) || cuts && long && m.fewRows(width) {
			return width
		}
	}
	if cuts {
		return widths[len(widths)-1]
	}
	return 0
}

// fewValues reports whether a test compares a name or a number with constants, and so likely picks among few groups.
func fewValues(test *expr.Expr) bool {
	column, equates := -1, test.Func == "=" || test.Func == "in"
	return everyColumn(test, func(c *expr.Expr) bool {
		if column < 0 {
			column = c.Column
		}
		return c.Column == column && (c.Type == row.Text || c.Type == row.Bool || c.Type == row.Int && equates)
	}) && column >= 0
}

// byPinnedKeys groups by what a shape equates with constants, so that it has the groups for every constant.
func byPinnedKeys(asked *Shape) *Shape {
	s := *asked
	s.Where = nil
	for _, test := range asked.Where {
		if key := pinned(test); key != nil && fewValues(test) {
			s.Keys = with(s.Keys, key)
		} else {
			s.Where = append(s.Where, test)
		}
	}
	return &s
}

// Widen returns a shape of the family that also has the calls or columns of an earlier one, for another range.
func (s *Shape) Widen(earlier *Shape, r Range) *Shape {
	wide := *s
	if wide.Range = r; s.Kind == Rows {
		for _, column := range earlier.Keys {
			wide.Keys = with(wide.Keys, column)
		}
	} else if calls := withCalls(s.Calls, earlier.Calls...); len(calls) <= mostCalls && !s.factored && !slices.ContainsFunc(earlier.Calls, canFault) {
		wide.Calls = calls
	}
	return &wide
}

func canFault(c plan.Call) bool {
	return slices.ContainsFunc(argumentsOf([]plan.Call{c}), (*expr.Expr).CanFault)
}
