package bind

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// stage is a relation to which operators are added, to compute the placeholders of
// expressions over it. Its columns keep their places, and new ones come after them.
type stage struct {
	*binder
	at   place
	node plan.Node
	// computed holds the placeholders that node has columns for.
	computed []computed
}

type computed struct {
	placeholder *expr.Expr
	values      []*expr.Expr
}

func (b *binder) stage(at place, node plan.Node) *stage { return &stage{binder: b, at: at, node: node} }

// resolve returns e as it reads the stage's node, which grows as needed.
func (s *stage) resolve(e *expr.Expr) *expr.Expr {
	if !needsOperator(e) {
		return e
	}
	return rewrite(e, func(e *expr.Expr) *expr.Expr {
		switch e.Func {
		case maybeValue:
			args := each(e.Args, s.resolve)
			return choose(args[0], boolConst(true), args[1], nullConst(row.Bool), boolConst(false))
		case scalarValue, existsValue, windowValue, hopValue, clockValue:
			return s.values(e)[e.Value.I]
		}
		return nil
	})
}

func (s *stage) known(e *expr.Expr) []*expr.Expr {
	for _, c := range s.computed {
		if p := c.placeholder; p.Func == e.Func && p.Column == e.Column && slices.EqualFunc(p.Args, e.Args, expr.Equal) {
			return c.values
		}
	}
	return nil
}

func (s *stage) remember(e *expr.Expr, values ...*expr.Expr) {
	if s.computed = append(s.computed, computed{e, values}); len(s.computed) > maxComputed {
		s.fail(s.at, "one SELECT has more than %d subqueries and window functions", maxComputed)
	}
	s.limitWidth(s.at, s.node)
}

func (s *stage) values(e *expr.Expr) []*expr.Expr {
	if values := s.known(e); values != nil {
		return values
	}
	switch e.Func {
	case scalarValue:
		s.remember(e, s.joinScalar(s.correlation(e))...)
	case existsValue:
		s.remember(e, s.markExists(s.correlation(e)))
	case windowValue:
		s.addWindow([]*expr.Expr{e})
	case hopValue:
		s.remember(e, s.addHops(s.hops[e.Column], s.resolve(e.Args[0])))
	default:
		s.remember(e, s.join(plan.InnerJoin, &plan.Clock{}, nil)...)
	}
	return s.known(e)
}

// join adds a relation, and returns its columns.
func (s *stage) join(kind plan.JoinKind, right plan.Node, conditions []*expr.Expr) []*expr.Expr {
	width := widthOf(s.node)
	s.node = &plan.Join{Kind: kind, Left: s.node, Right: right, Condition: conjunction(conditions)}
	return columnsOf(s.node)[width:]
}

// materialize returns a column for each of some resolved expressions.
func (s *stage) materialize(es []*expr.Expr) []int {
	var added []*expr.Expr
	width := widthOf(s.node)
	columns := each(es, func(e *expr.Expr) int {
		if e.Kind == expr.KindColumn {
			return e.Column
		}
		added = append(added, e)
		return width + len(added) - 1
	})
	s.node = widened(s.node, named(s.node, added)...)
	return columns
}

// where keeps the rows that meet some conditions. Those that need no join go first. Those that read
// an enclosing query go last, where they can be lifted into the condition of the join with it.
func (s *stage) where(conditions []*expr.Expr) {
	joined, plain := separate(conditions, needsOperator)
	correlated, local := separate(plain, func(e *expr.Expr) bool { return holds(e, outerValue) })
	s.node = filter(s.node, conjunction(local))
	_, joined = separate(joined, s.roll)
	_, joined = separate(joined, s.semiJoin)
	for _, condition := range joined {
		if condition = s.resolve(condition); holds(condition, outerValue) {
			correlated = append(correlated, condition)
		} else {
			s.node = filter(s.node, condition)
		}
	}
	s.node = filter(s.node, conjunction(correlated))
}
