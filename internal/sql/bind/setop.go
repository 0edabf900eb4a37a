package bind

import (
	"cmp"
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// operand is one side of a set operation. Its outputs read its node.
type operand struct {
	node    plan.Node
	outputs []output
}

func (b *binder) setOperand(body syntax.QueryBody) operand {
	node, written := b.unordered(&syntax.Query{Pos: body.At(), Body: body})
	outputs := outputsOf(node)
	for i, o := range written {
		if outputs[i].Pos, outputs[i].untyped = o.Pos, o.untyped; o.untyped {
			outputs[i].expr = nullConst(row.Null)
		}
	}
	return operand{node, outputs}
}

func (b *binder) setOperation(e *syntax.SetOperation) (plan.Node, []output) {
	left, right := b.setOperand(e.Left), b.setOperand(e.Right)
	if e.ByName {
		left.outputs, right.outputs = b.alignByName(e, left.outputs, right.outputs)
	}
	if len(left.outputs) != len(right.outputs) {
		b.fail(e, "the sides of %s have %d and %d columns", e.Op, len(left.outputs), len(right.outputs))
	}
	for i := range left.outputs {
		l, r := &left.outputs[i], &right.outputs[i]
		t := b.commonType(e, *l, *r)
		l.expr, r.expr, l.untyped = b.cast(l, l.expr, t, false), b.cast(r, r.expr, t, false), l.untyped && r.untyped
	}
	if e.Op != "UNION" {
		return b.compareCounts(e, left, right), left.outputs
	}
	union := &plan.Union{Parts: append(left.parts(), right.parts()...), Columns: project(nil, left.outputs).Columns}
	if e.All {
		return union, left.outputs
	}
	return groupedBy(union, outputsOf(union), nil, nil), left.outputs
}

// parts returns what the operand adds to a union.
func (o operand) parts() []plan.Node {
	if !slices.EqualFunc(expressionsOf(o.outputs), columnsOf(o.node), expr.Equal) {
		return []plan.Node{project(o.node, o.outputs)}
	}
	if union, ok := o.node.(*plan.Union); ok {
		return slices.Clone(union.Parts)
	}
	return []plan.Node{o.node}
}

// commonType is wider than what a comparison allows: as in DuckDB, anything goes with TEXT.
func (b *binder) commonType(e *syntax.SetOperation, left, right output) row.Type {
	l, r := left.expr.Type, right.expr.Type
	if unified, err := expr.Unify(expr.Column(0, l), expr.Column(0, r)); err == nil {
		return cmp.Or(unified[0].Type, row.Int)
	}
	switch {
	case l == row.Text || r == row.Text:
		return row.Text
	case l == row.Bool && r.Numeric():
		return r
	case r == row.Bool && l.Numeric():
		return l
	}
	b.failHint(right, "add a CAST", "%s cannot mix %s and %s in the column %q", e.Op, l, r, left.name)
	return row.Null
}

// alignByName gives both sides the columns of either, with NULL for those that one lacks.
func (b *binder) alignByName(e *syntax.SetOperation, left, right []output) (_, _ []output) {
	if e.Op != "UNION" {
		b.fail(e, "only UNION can be BY NAME")
	}
	var sides [2][]output
	places := map[string]int{}
	for side, outputs := range [][]output{left, right} {
		seen := map[string]bool{}
		for _, o := range outputs {
			name := fold(o.name)
			if seen[name] {
				b.fail(o, "a side of UNION BY NAME has two columns named %q", o.name)
			}
			if _, known := places[name]; !known {
				missing := output{Pos: o.Pos, name: o.name, expr: nullConst(row.Null), untyped: true}
				places[name], sides[0], sides[1] = len(places), append(sides[0], missing), append(sides[1], missing)
			}
			seen[name], sides[side][places[name]] = true, o
		}
	}
	b.limitCount(e, len(places), "columns")
	return sides[0], sides[1]
}

// compareCounts counts each row on the left, l, and on the right, r. INTERSECT ALL gives it min(l, r)
// times and EXCEPT ALL l - r times. Without ALL it comes once if l > 0 and r > 0, or if l > 0 and r = 0.
func (b *binder) compareCounts(e *syntax.SetOperation, left, right operand) plan.Node {
	width := len(left.outputs)
	tagged := func(o operand, l, r int64) plan.Node {
		return project(o.node, append(slices.Clip(o.outputs), output{name: "on left", expr: intConst(l)}, output{name: "on right", expr: intConst(r)}))
	}
	union := &plan.Union{Parts: []plan.Node{tagged(left, 1, 0), tagged(right, 0, 1)}}
	union.Columns = union.Parts[0].Schema()
	l, r := expr.Column(width, row.Int), expr.Column(width+1, row.Int)
	sums := []plan.Call{{Func: "sum", Type: row.Int, Args: []*expr.Expr{l}}, {Func: "sum", Type: row.Int, Args: []*expr.Expr{r}}}
	counts := groupedBy(union, outputsOf(union)[:width], sums, union.Columns[width:])
	if e.All {
		copies := b.apply(e, pick(e.Op == "EXCEPT", "-", "least"), l, r)
		return narrowed(&plan.Repeat{Input: widened(counts, output{name: "copies", expr: copies}), Count: width + 2}, width)
	}
	kept := predicate("and", predicate(">", l, intConst(0)), predicate(pick(e.Op == "EXCEPT", "=", ">"), r, intConst(0)))
	return narrowed(filter(counts, kept), width)
}
