package bind

import (
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// insertion is an INSERT while it is being bound. One of stream and table is set.
type insertion struct {
	*catalog.Relation
	stream   *catalog.Stream
	table    *catalog.Table
	defaults []row.Value
	// given lists the relation's column for each column of the statement's rows.
	given []int
}

func (b *binder) insert(e *syntax.Insert) *catalog.Insert {
	in := b.insertTarget(e.Table)
	in.given = b.columnList(in.Name, in.Columns, e.Columns)
	if e.Columns == nil && e.Query != nil {
		for i, c := range in.Columns {
			if !c.Hidden {
				in.given = append(in.given, i)
			}
		}
	}
	conflict := b.conflict(in, e)
	q := b.insertSource(in, e)
	if in.stream != nil && in.stream.Where != nil && (q.Limit != plan.NoLimit || q.Offset != 0) {
		// The stream's WHERE comes after LIMIT.
		q.Root = &plan.TopK{Input: q.Root, Order: q.Order, Offset: q.Offset, Limit: q.Limit}
		q.Offset, q.Limit = 0, plan.NoLimit
	}
	b.widen(in, e, q)
	if in.stream != nil {
		q.Root = filter(q.Root, in.stream.Where)
	} else if e.OnConflict == "REPLACE" && len(in.given) < len(in.Columns) {
		b.keepOmitted(in, e, q)
	}
	return &catalog.Insert{Relation: in.Name, Rows: q, OnConflict: conflict}
}

func (b *binder) insertTarget(name syntax.Name) *insertion {
	b.refuseBuiltin(name)
	switch target := b.entry(name).(type) {
	case *catalog.Table:
		return &insertion{Relation: &target.Relation, table: target, defaults: target.Defaults}
	case *catalog.Stream:
		in := &insertion{Relation: &target.Relation, stream: target, defaults: make([]row.Value, len(target.Columns))}
		for i, c := range target.Payload.Columns {
			if c.Source.Kind == payload.FromArrival {
				in.defaults[i] = b.now.Value
			}
		}
		return in
	}
	b.fail(name, "%q is not a table or a stream, so it takes no INSERT", name.Text)
	return nil
}

// insertSource binds the rows as the statement gives them.
func (b *binder) insertSource(in *insertion, e *syntax.Insert) *plan.Query {
	source := e.Query
	if source == nil {
		return allRows(&plan.Values{Rows: [][]row.Value{{}}})
	}
	if values, ok := source.Body.(*syntax.Values); ok && !e.ByName && source.With == nil && source.OrderBy == nil && source.Limit == nil && source.Offset == nil {
		return allRows(b.insertValues(in, values))
	}
	q := b.query(source)
	if e.ByName {
		var names []syntax.Name
		for _, c := range q.Schema() {
			names = append(names, syntax.Name{Pos: source.Pos, Text: c.Name})
		}
		in.given = b.columnList(in.Name, in.Columns, names)
	}
	b.requireWidth(in, source, q.Width)
	return q
}

func allRows(node plan.Node) *plan.Query {
	return &plan.Query{Root: node, Width: len(node.Schema()), Limit: plan.NoLimit}
}

func (b *binder) requireWidth(in *insertion, at place, width int) {
	if width != len(in.given) {
		var names []string
		for _, column := range in.given {
			names = append(names, in.Columns[column].Name)
		}
		b.failHint(at, "they are "+strings.Join(names, ", "), "there are %d values for %d columns of %s", width, len(in.given), in.Name)
	}
}

// insertValues gives one Values for each run of plain rows, and a query for any other row.
func (b *binder) insertValues(in *insertion, e *syntax.Values) plan.Node {
	all := &plan.Union{}
	for _, column := range in.given {
		all.Columns = append(all.Columns, in.Columns[column])
	}
	var run *plan.Values
	for _, r := range e.Rows {
		b.requireWidth(in, r, len(r.Items))
		if slices.ContainsFunc(r.Items, func(e syntax.Expr) bool { return !isPlain(e, true) }) {
			b.limitCount(r, len(all.Parts)+1, "rows that are not constants")
			run, all.Parts = nil, append(all.Parts, b.computedRow(in, r, all.Columns))
			continue
		}
		if run == nil {
			run = &plan.Values{Columns: all.Columns}
			all.Parts = append(all.Parts, run)
		}
		values := make([]row.Value, len(r.Items))
		for i, item := range r.Items {
			values[i] = b.valueOrDefault(item, all.Columns[i], in.defaults[in.given[i]])
		}
		run.Rows = append(run.Rows, values)
	}
	if len(all.Parts) == 1 {
		return all.Parts[0]
	}
	return all
}

func (b *binder) valueOrDefault(e syntax.Expr, c row.Column, initial row.Value) row.Value {
	if _, ok := e.(*syntax.Default); ok {
		return initial
	}
	return b.cellValue(e, c)
}

func (b *binder) computedRow(in *insertion, r *syntax.Row, columns row.Schema) plan.Node {
	node := &plan.Project{Columns: columns}
	var items []syntax.Expr
	for i, item := range r.Items {
		t := columns[i].Type
		if isPlain(item, true) {
			node.Exprs = append(node.Exprs, typedConst(b.valueOrDefault(item, columns[i], in.defaults[in.given[i]]), t))
		} else {
			node.Exprs, items = append(node.Exprs, expr.Column(len(items), t)), append(items, castSyntax(item, t))
		}
	}
	node.Input = b.query(selectSyntax(r.Pos, nil, nil, items...)).Root
	return node
}

// widen makes q's result the relation's columns. Those that q is sorted by follow them.
func (b *binder) widen(in *insertion, e *syntax.Insert, q *plan.Query) {
	from := q.Root.Schema()
	if in.table != nil && slices.Equal(from, in.Columns) && slices.IsSorted(in.given) && len(in.given) == len(from) {
		return
	}
	node := &plan.Project{Input: q.Root, Columns: slices.Clone(in.Columns)}
	for i, c := range in.Columns {
		node.Exprs = append(node.Exprs, typedConst(in.defaults[i], c.Type))
	}
	for i, column := range in.given {
		if c := in.Columns[column]; isAlwaysNull(q.Root, i) {
			node.Exprs[column] = typedConst(row.Value{}, c.Type)
		} else {
			node.Exprs[column] = b.assign(e.Query, expr.Column(i, from[i].Type), c)
		}
	}
	if in.stream != nil {
		node.Exprs[in.TimeColumn] = b.apply(e, "coalesce", node.Exprs[in.TimeColumn], b.now)
	}
	q.Order = slices.Clone(q.Order)
	for i, key := range q.Order {
		q.Order[i].Column = len(node.Exprs)
		node.Exprs, node.Columns = append(node.Exprs, expr.Column(key.Column, from[key.Column].Type)), append(node.Columns, from[key.Column])
	}
	q.Root, q.Width = node, len(in.Columns)
}

// isAlwaysNull finds a bare NULL, which a select list has made a BIGINT.
func isAlwaysNull(node plan.Node, column int) bool {
	switch node := node.(type) {
	case *plan.Project:
		e := node.Exprs[column]
		return e.Kind == expr.KindConst && e.Value.IsNull() || e.Kind == expr.KindColumn && isAlwaysNull(node.Input, e.Column)
	case *plan.Values:
		return !slices.ContainsFunc(node.Rows, func(r []row.Value) bool { return !r[column].IsNull() })
	}
	return false
}

// keepOmitted makes OR REPLACE leave alone the columns that the statement does not name, as DuckDB does.
func (b *binder) keepOmitted(in *insertion, e *syntax.Insert, q *plan.Query) {
	columns := q.Root.Schema()
	fresh := func(i int) *expr.Expr { return expr.Column(i, columns[i].Type) }
	old := func(i int) *expr.Expr { return expr.Column(len(columns)+i, columns[i].Type) }
	join := &plan.Join{Kind: plan.LeftJoin, Left: q.Root, Right: b.relationNode(e.Table)}
	for _, i := range in.table.Key {
		if same := b.apply(e, "=", fresh(i), old(i)); join.Condition == nil {
			join.Condition = same
		} else {
			join.Condition = b.apply(e, "and", join.Condition, same)
		}
	}
	node, isNew := &plan.Project{Input: join, Columns: columns}, b.apply(e, "is_null", old(in.table.Key[0]))
	for i := range columns {
		value := fresh(i)
		if i < q.Width && !slices.Contains(in.given, i) {
			var err error
			value, err = expr.Case(isNew, value, old(i))
			b.check(e, err)
		}
		node.Exprs = append(node.Exprs, value)
	}
	q.Root = node
}

func (b *binder) conflict(in *insertion, e *syntax.Insert) catalog.Conflict {
	if e.OnConflict == "" {
		return catalog.Fail
	}
	if in.table == nil || in.table.Key == nil {
		b.failHint(e.Table, "use a plain INSERT", "%s has no primary key, so no row can conflict", in.Name)
	}
	key := slices.Sorted(slices.Values(in.table.Key))
	if target := b.columnList(in.Name, in.Columns, e.Target); target != nil && !slices.Equal(key, slices.Sorted(slices.Values(target))) {
		b.fail(e.Target[0], "ON CONFLICT must name the columns of the primary key of %s", in.Name)
	}
	if e.OnConflict == "IGNORE" {
		return catalog.Ignore
	}
	if e.OnConflict == "UPDATE" {
		b.requireWholeReplacement(in, e.Set)
	}
	return catalog.Replace
}

func (b *binder) requireWholeReplacement(in *insertion, set []syntax.Assignment) {
	const hint = "set every column outside the key as column = excluded.column, or use UPDATE"
	for _, a := range set {
		ref, ok := a.Value.(*syntax.ColumnRef)
		if !ok || fold(ref.Table.Text) != "excluded" || !strings.EqualFold(ref.Column.Text, a.Column.Text) {
			b.failHint(a.Value, hint, "ON CONFLICT DO UPDATE that computes %q is not supported", a.Column.Text)
		}
	}
	assigned := b.assignedColumns(in.Relation, set)
	for i, c := range in.Columns {
		if !slices.Contains(assigned, i) && !slices.Contains(in.table.Key, i) {
			b.failHint(set[0].Column, hint, "ON CONFLICT DO UPDATE that leaves %q unchanged is not supported", c.Name)
		}
	}
}
