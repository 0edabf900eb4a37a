package bind

import (
	"cmp"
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
	keyNames  []string
	calls     []plan.Call
	callNames []string
}

func (s *scope) hasAggregate(e *expr.Expr) bool { return readsFrom(e, len(s.columns)) }

// addKey names a key after the select item that computes it, if there is one.
func (s *selection) addKey(key *expr.Expr) {
	if indexOf(s.keys, key) >= 0 {
		return
	}
	name := ""
	if i := indexOf(expressionsOf(s.outputs), key); i >= 0 && key.Kind != expr.KindColumn {
		name = s.outputs[i].name
	}
	s.keys, s.keyNames = append(s.keys, key), append(s.keyNames, name)
}

func (b *binder) groupBy(s *selection, e *syntax.Select) {
	for _, o := range s.outputs {
		if e.GroupAll && !s.hasAggregate(o.expr) && !holds(o.expr, windowValue) && readsFrom(o.expr, 0) {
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
		case holds(s.outputs[index].expr, windowValue):
			b.fail(item, "column %d is a window function, which is not allowed in GROUP BY", index+1)
		default:
			s.addKey(s.outputs[index].expr)
		}
	}
}

// group returns the operator that groups the stage's rows.
func (s *stage) group(g *grouping) *plan.Aggregate {
	resolved := each(g.keys, s.resolve)
	calls := each(g.calls, func(call plan.Call) plan.Call { return callWith(call, s.resolve) })
	keys := named(s.node, resolved)
	for i, name := range g.keyNames {
		keys[i].name = cmp.Or(name, keys[i].name)
	}
	var results row.Schema
	for i, call := range calls {
		results = append(results, row.Column{Name: g.callNames[i], Type: call.Type})
	}
	return groupedBy(s.node, keys, calls, results)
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
