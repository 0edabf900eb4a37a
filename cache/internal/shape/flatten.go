package shape

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// mostNodes bounds the expressions of a region, which stacked projections can double at each step.
const mostNodes = 1000

// Flattener takes apart the subplans of one plan.
type Flattener struct {
	root    plan.Node
	now     int64
	readers map[plan.Node]int
}

// NewFlattener serves a plan in which now() is the given time.
func NewFlattener(root plan.Node, now int64) *Flattener {
	f := &Flattener{root: root, now: now, readers: map[plan.Node]int{}}
	plan.Walk(root, func(n plan.Node) {
		for _, input := range n.Inputs() {
			f.readers[input]++
		}
	})
	return f
}

// Region is a node as filters, projections and inner joins of some leaves.
type Region struct {
	// Inner lists the nodes that were taken apart.
	Inner  []plan.Node
	leaves []plan.Node
	width  int
	// where and outputs read the leaves' columns, end to end.
	where, outputs []*expr.Expr
}

// Region takes a node apart as far as it has no other reader.
func (f *Flattener) Region(n plan.Node) *Region {
	r := &Region{}
	r.outputs = f.add(r, n, true)
	return r
}

// Shared reports whether a node has several readers.
func (f *Flattener) Shared(n plan.Node) bool { return f.readers[n] > 1 }

// add returns the node's columns.
func (f *Flattener) add(r *Region, node plan.Node, top bool) []*expr.Expr {
	if before := *r; top || !f.Shared(node) {
		if columns, ok := f.takeApart(r, node); ok && size(columns)+size(r.where) <= mostNodes {
			r.Inner = append(r.Inner, node)
			return columns
		}
		*r = before
	}
	columns := columnsOf(node.Schema(), r.width)
	r.leaves, r.width = append(r.leaves, node), r.width+len(columns)
	return columns
}

func (f *Flattener) takeApart(r *Region, node plan.Node) (columns []*expr.Expr, ok bool) {
	var condition *expr.Expr
	switch n := node.(type) {
	case *plan.Project:
		if slices.ContainsFunc(n.Exprs, (*expr.Expr).CanFault) {
			return nil, false
		}
		return inlined(n.Exprs, f.add(r, n.Input, false)), true
	case *plan.Filter:
		condition = n.Condition
	case *plan.Rolling:
		bound := evaluate(inlined([]*expr.Expr{n.Bound}, []*expr.Expr{expr.Const(row.TimestampValue(f.now))})[0])
		if bound.IsNull() {
			return nil, false
		}
		condition = call(n.Op, row.Bool, n.Value, expr.Const(bound))
	case *plan.Join:
		if condition = n.Condition; n.Kind != plan.InnerJoin || n.AsOf != nil || n.Lookup {
			return nil, false
		}
	default:
		return nil, false
	}
	if condition.CanFault() {
		return nil, false
	}
	for _, input := range node.Inputs() {
		columns = append(columns, f.add(r, input, false)...)
	}
	r.where = append(r.where, inlined(ivm.Conjuncts(condition), columns)...)
	return columns, true
}

// Scans returns a shape of Rows for each scan of a stream among the leaves, for a reader that
// computes some expressions of the region's columns. With nil, it may read any of them.
func (r *Region) Scans(reads []*expr.Expr) (shapes []*Shape) {
	if reads == nil {
		reads = r.outputs
	} else {
		reads = inlined(reads, r.outputs)
	}
	used, first := columnsRead(r.width, slices.Concat(reads, r.where)...), 0
	where := withConsequences(r.where)
	for _, node := range r.leaves {
		schema := node.Schema()
		if leaf := (&Leaf{Node: node}); leaf.Stream() != nil {
			s, own := &Shape{Leaves: []*Leaf{leaf}, Range: Always}, make([]*expr.Expr, r.width)
			s.Keys = []*expr.Expr{s.Time()}
			for c, column := range columnsOf(schema, 0) {
				if own[first+c] = column; used[first+c] {
					s.Keys = with(s.Keys, column)
				}
			}
			local := slices.DeleteFunc(slices.Clone(where), func(e *expr.Expr) bool { return !readsWithin(e, first, first+len(schema)) })
			s.filter(inlined(local, own))
			shapes = append(shapes, s)
		}
		first += len(schema)
	}
	return shapes
}

// withConsequences adds b < 5 where there is a = b and a < 5, so that both sides of a join are narrowed.
func withConsequences(tests []*expr.Expr) []*expr.Expr {
	all := tests
	for _, link := range tests {
		if link.Func != "=" || link.Args[0].Kind != expr.KindColumn || link.Args[1].Kind != expr.KindColumn {
			continue
		}
		for _, test := range tests {
			if subject, op, bound := comparison(test); op != "" && indexOf(link.Args, subject) >= 0 {
				all = with(all, call(op, row.Bool, link.Args[1-indexOf(link.Args, subject)], expr.Const(bound)))
			}
		}
	}
	return all
}

func (s *Shape) filter(tests []*expr.Expr) {
	time := s.Time()
	for _, test := range tests {
		if !s.Range.narrow(test, time) {
			s.Where = with(s.Where, test)
		}
	}
}

// Grouped returns the shape of an aggregate, or nil if no other plan can stand in for it.
func (f *Flattener) Grouped(n *plan.Aggregate) *Shape {
	r := &Region{}
	r.outputs = f.add(r, n.Input, false)
	s, moved, width := &Shape{Kind: Maintained, Range: Always}, make([]*expr.Expr, r.width), 0
	for _, streams := range [...]bool{true, false} {
		first := 0
		for _, node := range r.leaves {
			schema := node.Schema()
			if leaf := (&Leaf{Node: node}); (leaf.Stream() != nil) == streams {
				copy(moved[first:], columnsOf(schema, width))
				s.Leaves, width = append(s.Leaves, leaf), width+len(schema)
			}
			first += len(schema)
		}
	}
	s.filter(inlined(r.where, moved))
	columns := inlined(r.outputs, moved)
	s.Keys = inlined(n.Keys, columns)
	for _, c := range n.Calls {
		if c.Args = inlined(c.Args, columns); c.Filter != nil {
			c.Filter = inlined([]*expr.Expr{c.Filter}, columns)[0]
		}
		s.Calls = append(s.Calls, c)
	}
	if s.factored = mayFactor(n) && !s.sumsWithinScans(); s.factored && !r.isPlainJoin() {
		return nil
	}
	return s
}

// Reads lists what a projection or an aggregate computes from its input, and is nil for any other node.
func Reads(node plan.Node) []*expr.Expr {
	switch n := node.(type) {
	case *plan.Project:
		return n.Exprs
	case *plan.Aggregate:
		return append(append([]*expr.Expr{}, n.Keys...), argumentsOf(n.Calls)...)
	}
	return nil
}

func argumentsOf(calls []plan.Call) (exprs []*expr.Expr) {
	for _, c := range calls {
		if exprs = append(exprs, c.Args...); c.Filter != nil {
			exprs = append(exprs, c.Filter)
		}
	}
	return exprs
}

// Steady reports whether a plan's rows depend on its relations' alone: not on the time, on when those came, or on the plan around it.
// Whatever ranks rows does depend on that plan, since ties are broken by the columns that it reads.
func Steady(root plan.Node) bool {
	steady := true
	plan.Walk(root, func(node plan.Node) {
		switch n := node.(type) {
		case *plan.Clock, *plan.Rolling, *plan.Retain, *plan.TopK, *plan.Window:
			steady = false
		case *plan.Join:
			steady = steady && !n.Lookup
		case *plan.Aggregate:
			steady = steady && !mayFactor(n)
		}
	})
	return steady
}

// WithoutLateness returns a plan whose view takes rows however late, as a query does.
func WithoutLateness(root plan.Node) plan.Node {
	done := map[plan.Node]plan.Node{}
	plan.Walk(root, func(node plan.Node) {
		done[node] = ivm.WithInputs(node, func(input plan.Node) plan.Node { return done[input] })
		if scan, ok := node.(*plan.Scan); ok {
			done[node] = &plan.Scan{Relation: scan.Relation, Columns: scan.Columns, AppendOnly: scan.AppendOnly}
		}
	})
	return done[root]
}
