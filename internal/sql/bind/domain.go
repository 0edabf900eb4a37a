package bind

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// domain runs a correlated plan once for all the distinct arguments that a stage gives it. It
// joins them in where the plan stops reading its parameters, and each operator above keeps them apart.
type domain struct {
	correlation
	stage  *stage
	values plan.Node
	pushed map[plan.Node]plan.Node
}

// domain holds only those parameters of c that node reads.
func (s *stage) domain(c correlation, node plan.Node) *domain {
	d := &domain{stage: s, pushed: map[plan.Node]plan.Node{}}
	for i, id := range c.parameters {
		if slices.Contains(s.freeParameters(node), id) {
			d.parameters, d.arguments = append(d.parameters, id), append(d.arguments, c.arguments[i])
		}
	}
	d.values = groupedBy(s.node, named(s.node, d.arguments), nil, nil)
	return d
}

// columns returns the domain's columns where they start at first.
func (d *domain) columns(first int) []output {
	outputs := outputsOf(d.values)
	for i, o := range outputs {
		outputs[i].expr = expr.Column(first+i, o.expr.Type)
	}
	return outputs
}

// matches pairs a row of the stage with the rows that were computed for it.
func (d *domain) matches(first int) []*expr.Expr { return d.same(d.arguments, first) }

func (d *domain) same(values []*expr.Expr, first int) (conditions []*expr.Expr) {
	for i, o := range d.columns(first) {
		conditions = append(conditions, predicate("is_not_distinct", values[i], o.expr))
	}
	return conditions
}

// reading returns a conversion that makes an expression read its parameters from columns.
func (d *domain) reading(first int) func(*expr.Expr) *expr.Expr {
	c := correlation{d.subquery, expressionsOf(d.columns(first))}
	return func(e *expr.Expr) *expr.Expr { return c.supply(e, 0) }
}

func (d *domain) reaches(node plan.Node) bool { return d.stage.correlated(d.correlation, node) }

// push returns node's rows for each row of the domain, whose columns follow node's.
func (d *domain) push(node plan.Node) plan.Node {
	if d.pushed[node] == nil {
		d.stage.countCopy(d.stage.at)
		d.pushed[node] = d.pushInto(node)
		d.stage.limitWidth(d.stage.at, d.pushed[node])
	}
	return d.pushed[node]
}

func (d *domain) pushInto(node plan.Node) plan.Node {
	if !d.reaches(node) {
		if isOneRow(node) {
			return d.values
		}
		return &plan.Join{Left: node, Right: d.values}
	}
	width, count := widthOf(node.Inputs()[0]), len(d.arguments)
	read := d.reading(width)
	switch n := node.(type) {
	case *plan.Filter:
		if !d.reaches(n.Input) && !isOneRow(n.Input) {
			return &plan.Join{Left: n.Input, Right: d.values, Condition: read(n.Condition)}
		}
		return filter(d.push(n.Input), read(n.Condition))
	case *plan.Project:
		exprs := append(each(n.Exprs, read), expressionsOf(d.columns(width))...)
		return &plan.Project{Input: d.push(n.Input), Exprs: exprs, Columns: slices.Concat(n.Columns, d.values.Schema())}
	case *plan.Aggregate:
		return d.pushAggregate(n)
	case *plan.Join:
		return d.pushJoin(n)
	case *plan.Union:
		return &plan.Union{Parts: each(n.Parts, d.push), Columns: slices.Concat(n.Columns, d.values.Schema())}
	case *plan.Repeat:
		return &plan.Repeat{Input: d.push(n.Input), Count: n.Count}
	case *plan.Rolling:
		return &plan.Rolling{Input: d.push(n.Input), Value: read(n.Value), Op: n.Op, Bound: n.Bound}
	case *plan.TopK:
		top := *n
		top.Input, top.Partition = d.push(n.Input), append(sequence(width, count), n.Partition...)
		return &top
	case *plan.Window:
		window := &plan.Window{Input: d.push(n.Input), Partition: append(sequence(width, count), n.Partition...), Order: n.Order}
		for _, call := range n.Calls {
			call.Call = callWith(call.Call, read)
			window.Calls = append(window.Calls, call)
		}
		return movedLast(window, width, count)
	}
	d.stage.refuse(d.stage.at, "this correlated subquery")
	return nil
}

// groups returns a with the domain's columns before its own keys.
func (d *domain) groups(a *plan.Aggregate) *plan.Aggregate {
	width := widthOf(a.Input)
	read := d.reading(width)
	return &plan.Aggregate{
		Input:   d.push(a.Input),
		Keys:    append(expressionsOf(d.columns(width)), each(a.Keys, read)...),
		Calls:   each(a.Calls, func(call plan.Call) plan.Call { return callWith(call, read) }),
		Columns: slices.Concat(d.values.Schema(), a.Columns),
	}
}

func (d *domain) pushAggregate(a *plan.Aggregate) plan.Node {
	count := len(d.arguments)
	if len(a.Keys) > 0 {
		return movedLast(d.groups(a), 0, count)
	}
	// Without keys there is a row even for arguments that select nothing.
	all := &plan.Join{Kind: plan.LeftJoin, Left: d.values, Right: d.groups(a), Condition: conjunction(d.same(columnsOf(d.values), count))}
	outputs := outputsOf(all)[2*count:]
	for i, result := range resultsOrEmpty(a.Calls, expressionsOf(outputs)) {
		outputs[i].expr = result
	}
	return project(all, append(outputs, d.columns(0)...))
}

func (d *domain) pushJoin(n *plan.Join) plan.Node {
	left, right, count := widthOf(n.Left), widthOf(n.Right), len(d.arguments)
	join := *n
	if n.Kind == plan.InnerJoin && n.AsOf == nil && !d.reaches(n.Left) && d.reaches(n.Right) {
		join.Right, join.Condition = d.push(n.Right), d.reading(left+right)(n.Condition)
		return &join
	}
	join.Left, join.AsOf = d.push(n.Left), shifted(n.AsOf, left, count)
	join.Condition = d.reading(left)(shifted(n.Condition, left, count))
	bothSides := d.reaches(n.Right) || n.Kind == plan.FullJoin
	if bothSides {
		same := d.same(expressionsOf(d.columns(left)), left+count+right)
		join.Right, join.Condition = d.push(n.Right), conjunction(append(same, conjuncts(join.Condition)...))
	}
	if n.Kind == plan.SemiJoin || n.Kind == plan.AntiJoin {
		return &join
	}
	all, own := outputsOf(&join), d.columns(left)
	if n.Kind == plan.FullJoin {
		for i, other := range d.columns(left + count + right) {
			own[i].expr = operation("coalesce", other.expr.Type, own[i].expr, other.expr)
		}
	}
	return project(&join, slices.Concat(all[:left], all[left+count:][:right], own))
}
