package bind

import (
	"fmt"
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// grouping collects a SELECT's keys and aggregates. Expressions are first bound
// over the input with a further column for each call, and regrouped once all
// the keys are known.
type grouping struct {
	keys      []*expr.Expr
	calls     []plan.Call
	callNames []string
}

func (s *scope) hasAggregate(e *expr.Expr) bool { return readsFrom(e, len(s.columns)) }

func (g *grouping) addKey(key *expr.Expr) {
	if indexOf(g.keys, key) < 0 {
		g.keys = append(g.keys, key)
	}
}

func (b *binder) groupBy(s *selection, e *syntax.Select) {
	for _, o := range s.outputs {
		if e.GroupAll && !s.hasAggregate(o.expr) && readsFrom(o.expr, 0) {
			s.addKey(o.expr)
		}
	}
	for i, item := range e.GroupBy {
		b.limitCount(item, i+1, "group keys")
		if empty, ok := item.(*syntax.Row); ok && len(empty.Items) == 0 {
			continue
		}
		index := b.ordinal(item, "GROUP BY", s.width)
		switch {
		case index < 0:
			s.addKey(b.typed(item, b.whole(clause{scope: s.scope, name: "GROUP BY"}, item)))
		case s.hasAggregate(s.outputs[index].expr):
			b.fail(item, "column %d is an aggregate, which is not allowed in GROUP BY", index+1)
		default:
			s.addKey(s.outputs[index].expr)
		}
	}
}

// node returns the operator that groups input, whose columns are those of s.
func (g *grouping) node(input plan.Node, s *scope) *plan.Aggregate {
	node := &plan.Aggregate{Input: input, Keys: g.keys, Calls: g.calls}
	for i, key := range g.keys {
		name := fmt.Sprintf("key%d", i+1)
		if key.Kind == expr.KindColumn {
			name = s.columns[key.Column].Name
		}
		node.Columns = append(node.Columns, row.Column{Name: name, Type: key.Type})
	}
	for i, call := range g.calls {
		node.Columns = append(node.Columns, row.Column{Name: g.callNames[i], Type: call.Type})
	}
	return node
}

// regroup rewrites an expression to read the output of the selection's Aggregate.
func (b *binder) regroup(s *selection, at place, e *expr.Expr) *expr.Expr {
	return overKeys(e, s.keys, func(column *expr.Expr) *expr.Expr {
		call := column.Column - len(s.columns)
		if call < 0 {
			if ref := b.references[column]; ref != nil {
				at = ref
			}
			name := s.columns[column.Column].Name
			b.failHint(at, fmt.Sprintf("add it to GROUP BY, or use an aggregate such as max(%s)", syntax.QuoteName(name)),
				"the column %q is neither grouped nor aggregated", name)
		}
		return expr.Column(len(s.keys)+call, column.Type)
	})
}

// overKeys replaces each largest part of e that equals keys[i] with column i,
// and each column outside such a part with what other returns for it.
func overKeys(e *expr.Expr, keys []*expr.Expr, other func(column *expr.Expr) *expr.Expr) *expr.Expr {
	if e.Kind == expr.KindConst {
		return e
	}
	if index := indexOf(keys, e); index >= 0 {
		return expr.Column(index, e.Type)
	}
	if e.Kind == expr.KindColumn {
		return other(e)
	}
	changed := *e
	changed.Args = slices.Clone(e.Args)
	for i, arg := range e.Args {
		changed.Args[i] = overKeys(arg, keys, other)
	}
	return &changed
}
