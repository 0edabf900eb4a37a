package engines

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// maxSteps bounds a query whose plan reads one node many times over.
const maxSteps = 200

// query writes a plan as a chain of named steps. It stops, by a panic of a refusal, at what the engine cannot do.
type query struct {
	*script
	steps []string
}

type refusal struct{ error }

func refuse(format string, args ...any) { panic(refusal{fmt.Errorf(format, args...)}) }

// rows is a FROM and a WHERE, and how to spell each column over them. One that nobody reads is empty.
type rows struct {
	from, where string
	columns     []string
	// store says whose row it is, and is empty once gateways are mixed.
	store string
}

func (r rows) clauses() string {
	if r.where == "" {
		return "FROM " + r.from
	}
	return "FROM " + r.from + " WHERE " + r.where
}

func (s *script) query(root plan.Node) (text string, err error) {
	defer func() {
		cause := recover()
		if refused, ok := cause.(refusal); ok {
			err = refused.error
		} else if cause != nil {
			panic(cause)
		}
	}()
	q := &query{script: s}
	result := q.rows(root, all(root))
	var items []string
	for i, c := range root.Schema() {
		items = append(items, result.columns[i]+" AS "+q.quote(c.Name))
	}
	return "WITH " + strings.Join(q.steps, ",\n") + "\nSELECT " + strings.Join(items, ",\n  ") + "\n" + result.clauses(), nil
}

func all(n plan.Node) []bool { return slices.Repeat([]bool{true}, len(n.Schema())) }

// addStep names a SELECT.
func (q *query) addStep(text string) string {
	if len(q.steps) == maxSteps {
		refuse("it takes more than %d steps", maxSteps)
	}
	name := fmt.Sprintf("_%d", len(q.steps)+1)
	q.steps = append(q.steps, q.quote(name)+" AS (\n  "+text+")")
	return q.quote(name)
}

// step computes r's columns under the given names, so that each is spelt briefly from then on.
func (q *query) step(r rows, labels []string, tail string) rows {
	next, items, taken := rows{columns: make([]string, len(r.columns))}, []string{}, names{}
	add := func(value, label string) string {
		name := q.quote(taken.unique(plain(label)))
		if value != name {
			value += " AS " + name
		}
		items = append(items, value)
		return name
	}
	for i, column := range r.columns {
		if column != "" {
			next.columns[i] = add(column, labels[i])
		}
	}
	if r.store != "" {
		next.store = add(r.store, "_store")
	}
	if items == nil {
		items = []string{"count(*) AS n"} // Only an aggregate without keys has neither a column nor a store.
	}
	next.from = q.addStep("SELECT " + strings.Join(items, ",\n    ") + "\n  " + r.clauses() + tail)
	return next
}

func plain(label string) string {
	if label == "" || len(label) > 60 || Spark.tableName(label) != label {
		return "c"
	}
	return label
}

func (q *query) rows(node plan.Node, used []bool) rows {
	switch n := node.(type) {
	case *plan.Scan:
		return q.scan(n, used)
	case *plan.Filter:
		r := q.input(n.Input, used, n.Condition)
		return r.and(q.expr(n.Condition, r.columns))
	case *plan.Rolling:
		r := q.input(n.Input, used, n.Value)
		return r.and(q.expr(n.Value, r.columns) + " " + n.Op + " " + q.expr(n.Bound, []string{q.now()}))
	case *plan.Project:
		return q.project(n, used)
	case *plan.Aggregate:
		return q.aggregate(n, used)
	case *plan.TopK:
		return q.topK(n)
	case *plan.Union:
		return q.union(n)
	case *plan.Join:
		return q.join(n)
	case *plan.Window:
		refuse("window functions are not translated")
	}
	refuse("a part of its query is not translated")
	return rows{}
}

func (r rows) and(condition string) rows {
	if r.where != "" {
		condition = r.where + " AND " + condition
	}
	r.where = condition
	return r
}

// input writes a node, with the columns that are used already and those that some expressions read.
func (q *query) input(n plan.Node, used []bool, readers ...*expr.Expr) rows {
	needed := make([]bool, len(n.Schema()))
	copy(needed, used)
	for _, e := range readers {
		e.MarkColumns(needed)
	}
	return q.rows(n, needed)
}

func (q *query) scan(n *plan.Scan, used []bool) rows {
	t := q.tables[n.Relation]
	if t == nil {
		refuse("%s is not synced", n.Relation)
	}
	r := rows{from: t.name, columns: make([]string, len(n.Columns)), store: q.quote("_store")}
	for i, c := range n.Columns {
		if t.columns.Index(c.Name) >= 0 {
			r.columns[i] = q.quote(c.Name)
		} else if used[i] {
			refuse("%s cannot read the column %s", q.Engine, c.Name)
		}
	}
	return r
}

func (q *query) project(n *plan.Project, used []bool) rows {
	var wanted []*expr.Expr
	for i, e := range n.Exprs {
		if used[i] {
			wanted = append(wanted, e)
		}
	}
	r := q.input(n.Input, nil, wanted...)
	if slices.ContainsFunc(r.columns, func(c string) bool { return strings.Contains(c, "(") }) {
		r = q.step(r, n.Input.Schema().Names(), "")
	}
	input := r.columns
	r.columns = make([]string, len(n.Exprs))
	for i, e := range n.Exprs {
		if used[i] {
			r.columns[i] = q.expr(e, input)
		}
	}
	return r
}

func (q *query) topK(n *plan.TopK) rows {
	r := q.rows(n.Input, all(n))
	var partition, order []string
	for _, column := range n.Partition {
		partition = append(partition, r.columns[column])
	}
	for _, key := range n.Order {
		order = append(order, sortKey(r.columns[key.Column], key.Descending, key.NullsFirst))
	}
	for _, column := range r.columns {
		order = append(order, sortKey(column, false, false))
	}
	width := len(r.columns)
	r.columns, r.store = append(r.columns, "row_number() "+window(partition, order)), ""
	r = q.step(r, append(n.Schema().Names(), "place"), "")
	if r.where = fmt.Sprintf("%s > %d", r.columns[width], n.Offset); n.Limit != plan.NoLimit {
		r = r.and(fmt.Sprintf("%s - %d <= %d", r.columns[width], n.Offset, n.Limit))
	}
	r.columns = r.columns[:width]
	return r
}

func sortKey(value string, descending, nullsFirst bool) string {
	if descending {
		value += " DESC"
	}
	if nullsFirst {
		return value + " NULLS FIRST"
	}
	return value + " NULLS LAST"
}

func window(partition, order []string) string {
	var parts []string
	if partition != nil {
		parts = append(parts, "PARTITION BY "+strings.Join(partition, ", "))
	}
	if order != nil {
		parts = append(parts, "ORDER BY "+strings.Join(order, ", "))
	}
	return "OVER (" + strings.Join(parts, " ") + ")"
}

func (q *query) union(n *plan.Union) rows {
	var parts []string
	var r rows
	for _, part := range n.Parts {
		r = q.rows(part, all(n))
		r.store = ""
		r = q.step(r, n.Columns.Names(), "")
		parts = append(parts, "SELECT * FROM "+r.from)
	}
	r.from = q.addStep(strings.Join(parts, " UNION ALL "))
	return r
}

// join matches a table's rows only with those of the same gateway, as the view itself does.
func (q *query) join(n *plan.Join) rows {
	if n.AsOf != nil {
		refuse("ASOF joins are not translated")
	}
	side := func(input plan.Node, alias string) (r rows, onlyTables bool) {
		r = q.step(q.rows(input, all(input)), input.Schema().Names(), "")
		for i := range r.columns {
			r.columns[i] = alias + "." + r.columns[i]
		}
		if r.from += " " + alias; r.store != "" {
			r.store = alias + "." + r.store
		}
		return r, !slices.ContainsFunc(plan.Scans(input), func(scan *plan.Scan) bool { return scan.AppendOnly })
	}
	left, leftTables := side(n.Left, "l")
	right, rightTables := side(n.Right, "r")
	r, condition := rows{columns: slices.Concat(left.columns, right.columns)}, "true"
	if n.Condition != nil {
		condition = q.expr(n.Condition, r.columns)
	}
	if leftTables || rightTables {
		if left.store == "" || right.store == "" || n.Kind == plan.FullJoin {
			refuse("it joins rows of the whole fleet with a table of which each gateway has its own")
		}
		condition, r.store = condition+" AND "+left.store+" = "+right.store, left.store
	}
	if n.Kind == plan.SemiJoin || n.Kind == plan.AntiJoin {
		r.from, r.where, r.columns = left.from, "EXISTS (SELECT 1 FROM "+right.from+" WHERE "+condition+")", left.columns
		if n.Kind == plan.AntiJoin {
			r.where = "NOT " + r.where
		}
	} else {
		kind := map[plan.JoinKind]string{plan.LeftJoin: " LEFT", plan.FullJoin: " FULL"}[n.Kind]
		r.from = left.from + kind + " JOIN " + right.from + " ON " + condition
	}
	return q.step(r, n.Schema().Names(), "")
}
