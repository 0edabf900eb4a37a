package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

func widthOf(node plan.Node) int { return len(node.Schema()) }

// oneRow is what a SELECT without FROM reads.
func oneRow() plan.Node { return &plan.Values{Rows: [][]row.Value{{}}} }

func isOneRow(node plan.Node) bool {
	values, ok := node.(*plan.Values)
	return ok && len(values.Columns) == 0 && len(values.Rows) == 1
}

func filter(input plan.Node, condition *expr.Expr) plan.Node {
	if condition == nil {
		return input
	}
	return &plan.Filter{Input: input, Condition: condition}
}

func project(input plan.Node, outputs []output) *plan.Project {
	node := &plan.Project{Input: input}
	for _, o := range outputs {
		node.Exprs = append(node.Exprs, o.expr)
		node.Columns = append(node.Columns, row.Column{Name: o.name, Type: o.expr.Type})
	}
	return node
}

// outputsOf returns outputs that pass on each column of node.
func outputsOf(node plan.Node) []output {
	var outputs []output
	for i, c := range node.Schema() {
		outputs = append(outputs, output{name: c.Name, expr: expr.Column(i, c.Type)})
	}
	return outputs
}

func expressionsOf(outputs []output) []*expr.Expr {
	return each(outputs, func(o output) *expr.Expr { return o.expr })
}

func columnsOf(node plan.Node) []*expr.Expr { return expressionsOf(outputsOf(node)) }

// widened adds columns after those of node.
func widened(node plan.Node, more ...output) plan.Node {
	if len(more) == 0 {
		return node
	}
	return project(node, append(outputsOf(node), more...))
}

// narrowed keeps the first columns of node.
func narrowed(node plan.Node, width int) plan.Node {
	if widthOf(node) == width {
		return node
	}
	return project(node, outputsOf(node)[:width])
}

// movedLast moves count columns, starting at first, behind the others.
func movedLast(node plan.Node, first, count int) plan.Node {
	all := outputsOf(node)
	if first+count == len(all) {
		return node
	}
	return project(node, slices.Concat(all[:first], all[first+count:], all[first:first+count]))
}

// groupedBy returns an Aggregate, whose calls are named by results.
func groupedBy(input plan.Node, keys []output, calls []plan.Call, results row.Schema) *plan.Aggregate {
	p := project(input, keys)
	return &plan.Aggregate{Input: input, Keys: p.Exprs, Calls: calls, Columns: append(p.Columns, results...)}
}

// named gives each expression over node a name for EXPLAIN.
func named(node plan.Node, es []*expr.Expr) []output {
	schema := node.Schema()
	return each(es, func(e *expr.Expr) output { return output{name: label(schema, e), expr: e} })
}

// label spells e briefly, with the names of its columns.
func label(schema row.Schema, e *expr.Expr) string {
	const longest = 60
	args := func() []string { return each(e.Args, func(arg *expr.Expr) string { return label(schema, arg) }) }
	var text string
	switch {
	case e.Kind == expr.KindColumn:
		return schema[e.Column].Name
	case e.Kind == expr.KindConst:
		text = e.String()
	case e.Kind == expr.KindCast:
		text = args()[0] + "::" + e.Type.String()
	case e.Func == outerValue:
		text = "outer value"
	case len(e.Args) == 2 && !strings.ContainsAny(e.Func, "abcdefghijklmnopqrstuvwxyz"):
		text = "(" + strings.Join(args(), " "+e.Func+" ") + ")"
	default:
		text = cmp.Or(e.Func, "case") + "(" + strings.Join(args(), ", ") + ")"
	}
	return shortened(text, longest)
}

func shortened(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}

// callWith returns call with each of its expressions converted.
func callWith(call plan.Call, convert func(*expr.Expr) *expr.Expr) plan.Call {
	if call.Args = each(call.Args, convert); call.Filter != nil {
		call.Filter = convert(call.Filter)
	}
	return call
}

func callExpressions(call plan.Call) []*expr.Expr {
	if call.Filter == nil {
		return call.Args
	}
	return append(slices.Clip(call.Args), call.Filter)
}

// ownExpressions lists what node computes from its input's rows. Some may be nil.
func ownExpressions(node plan.Node) []*expr.Expr {
	switch n := node.(type) {
	case *plan.Filter:
		return []*expr.Expr{n.Condition}
	case *plan.Project:
		return n.Exprs
	case *plan.Aggregate:
		return slices.Concat(append(each(n.Calls, callExpressions), n.Keys)...)
	case *plan.Join:
		return []*expr.Expr{n.Condition, n.AsOf}
	case *plan.Rolling:
		return []*expr.Expr{n.Value}
	case *plan.Window:
		return slices.Concat(each(n.Calls, func(c plan.WindowCall) []*expr.Expr { return callExpressions(c.Call) })...)
	}
	return nil
}

// sequence returns count whole numbers, starting at first.
func sequence(first, count int) []int {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = first + i
	}
	return numbers
}
