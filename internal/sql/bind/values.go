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

// maxSeriesRows limits the rows of range and generate_series in one statement, since a plan holds them all.
const maxSeriesRows = 100_000

func (b *binder) valuesList(e *syntax.Values) (plan.Node, []output) {
	width := len(e.Rows[0].Items)
	b.limitCount(e, width, "columns")
	columns := make([][]*expr.Expr, width)
	for _, r := range e.Rows {
		if len(r.Items) != width {
			b.fail(r, "this row has %d values, and the first has %d", len(r.Items), width)
		}
		for i, item := range r.Items {
			columns[i] = append(columns[i], b.whole(clause{scope: &scope{inQuery: true}, name: "VALUES"}, item))
		}
	}
	outputs := make([]output, width)
	for i := range columns {
		at := e.Rows[0].Items[i]
		unified, err := expr.Unify(columns[i]...)
		b.check(at, err)
		columns[i] = each(unified, func(value *expr.Expr) *expr.Expr { return b.typed(at, value) })
		outputs[i] = output{Pos: at.At(), name: fmt.Sprint("col", i), expr: columns[i][0], untyped: unified[0].Type == row.Null}
	}
	return b.valuesNode(e, outputs, columns), outputs
}

// valuesNode makes one node of each run of constant rows, and a projection of any other row.
func (b *binder) valuesNode(e *syntax.Values, outputs []output, columns [][]*expr.Expr) plan.Node {
	union := &plan.Union{Columns: project(nil, outputs).Columns}
	var run *plan.Values
	for r, at := range e.Rows {
		items := each(columns, func(column []*expr.Expr) *expr.Expr { return column[r] })
		if slices.ContainsFunc(items, func(item *expr.Expr) bool { return item.Kind != expr.KindConst }) {
			b.countRelation(at)
			s := b.stage(at, oneRow())
			items = each(items, s.resolve)
			run, union.Parts = nil, append(union.Parts, &plan.Project{Input: s.node, Exprs: items, Columns: union.Columns})
			continue
		}
		if run == nil {
			run = &plan.Values{Columns: union.Columns}
			union.Parts = append(union.Parts, run)
		}
		run.Rows = append(run.Rows, each(items, func(item *expr.Expr) row.Value { return item.Value }))
	}
	if len(union.Parts) == 1 {
		return union.Parts[0]
	}
	return union
}

// tableFunction binds range, which leaves out its end, or generate_series, which does not.
func (b *binder) tableFunction(e *syntax.Call) *plan.Values {
	name := fold(e.Func)
	if series := unnestedSeries(e); series != nil {
		node := b.tableFunction(series)
		node.Columns[0].Name = name
		return node
	}
	if name != "range" && name != "generate_series" {
		b.failHint(e, "the table functions are range and generate_series", "the table function %s is not supported", e.Func)
	}
	value, end, step := b.seriesArguments(e)
	node := &plan.Values{Columns: row.Schema{{Name: name, Type: value.Type}}}
	if value.Value.IsNull() || end.Value.IsNull() || step.Value.IsNull() {
		return node
	}
	direction := b.seriesDirection(e, step.Value)
	next := b.apply(e, "+", expr.Column(0, value.Type), step)
	for v := value.Value; ; {
		if past := row.Compare(v, end.Value) * direction; past > 0 || past == 0 && name == "range" {
			return node
		}
		if b.seriesRows++; b.seriesRows > maxSeriesRows {
			b.fail(e, "range and generate_series give more than %d rows", maxSeriesRows)
		}
		node.Rows = append(node.Rows, []row.Value{v})
		var err error
		if v, err = expr.Apply(next, []row.Value{v, step.Value}); err != nil {
			return node // What overflows lies past the end.
		}
	}
}

// unnestedSeries returns the inner call of unnest(range(...)) or unnest(generate_series(...)), or nil.
func unnestedSeries(e *syntax.Call) *syntax.Call {
	if fold(e.Func) != "unnest" || len(e.Args) != 1 {
		return nil
	}
	if series, ok := e.Args[0].(*syntax.Call); ok && (series.Func == "range" || series.Func == "generate_series") {
		return series
	}
	return nil
}

// seriesInFrom turns SELECT unnest(range(...)), with no FROM, into a SELECT from that series.
func seriesInFrom(e *syntax.Select) *syntax.Select {
	if e.From != nil || len(e.Items) != 1 || e.Where != nil {
		return e
	}
	call, ok := e.Items[0].Expr.(*syntax.Call)
	if !ok || unnestedSeries(call) == nil || call.Over != nil || call.Filter != nil {
		return e
	}
	name := syntax.Name{Pos: call.Pos, Text: cmp.Or(e.Items[0].Alias.Text, columnName(call))}
	moved := *e
	moved.From = &syntax.TableFunction{Call: call, Alias: syntax.Alias{Columns: []syntax.Name{name}}}
	moved.Items = []syntax.SelectItem{{Expr: &syntax.Star{Pos: call.Pos}}}
	return &moved
}

func (b *binder) seriesArguments(e *syntax.Call) (start, end, step *expr.Expr) {
	if len(e.Args) < 1 || len(e.Args) > 3 || e.Distinct || e.OrderBy != nil || e.IgnoreNulls {
		b.fail(e, "%s takes an end, or a start, an end and perhaps a step", e.Func)
	}
	args := b.exprs(clause{scope: &scope{inQuery: true}, name: e.Func}, e.Args...)
	types := []row.Type{row.Int, row.Int, row.Int}
	if slices.ContainsFunc(args, func(arg *expr.Expr) bool {
		return arg.Type == row.Timestamp || arg.Type == row.Date || arg.Type == row.Interval
	}) {
		if types = []row.Type{row.Timestamp, row.Timestamp, row.Interval}; len(args) < 3 {
			b.fail(e, "%s over times needs a start, an end and an INTERVAL", e.Func)
		}
	}
	for i := range args {
		var err error
		args[i], err = expr.Coerce(args[i], types[i])
		if b.check(e.Args[i], err); args[i].Kind != expr.KindConst {
			b.fail(e.Args[i], "the arguments of %s must be constants", e.Func)
		}
	}
	if len(args) == 1 {
		args = []*expr.Expr{intConst(0), args[0]}
	}
	args = append(args, intConst(1))
	return args[0], args[1], args[2]
}

func (b *binder) seriesDirection(e *syntax.Call, step row.Value) int {
	span := step.Span()
	parts := []int64{step.I, int64(span.Months), int64(span.Days), span.Micros}
	rises, falls := slices.Max(parts) > 0, slices.Min(parts) < 0
	if rises == falls {
		b.fail(e.Args[2], "the step of %s must be either positive or negative", e.Func)
	}
	if falls {
		return -1
	}
	return 1
}
