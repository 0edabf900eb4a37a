// Package partial splits an aggregate view into what each gateway works out alone, the merge of
// those partial states, and the step from a merged state to the view's columns.
//
// A state is itself the result of aggregates, so states are rows: a group's keys, then its states.
// Merging rows of states gives rows of states, which is what lets gateways form a tree.
package partial

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// Split is a view taken apart.
type Split struct {
	groups *plan.Aggregate
	// having and outputs read the rows of groups. having may be nil.
	having  *expr.Expr
	outputs []*expr.Expr
	columns row.Schema

	states []state
	// results gives each call of groups from a row of states.
	results []*expr.Expr
}

// state is one column of a partial state.
type state struct {
	call plan.Call
	// merge adds the calls that merge it, over rows of states, and returns its merged value.
	merge func(m *merger) *expr.Expr
}

// ErrNoAggregate is the error of Of for a view that does not group its rows.
var ErrNoAggregate = errors.New("it has no aggregate")

// Of splits a view. Its error says why the view has no small state that can be merged.
func Of(view plan.Node) (*Split, error) {
	s := &Split{columns: view.Schema()}
	if err := s.findGroups(view); err != nil {
		return nil, err
	}
	if err := distributes(s.groups.Input); err != nil {
		return nil, err
	}
	for _, call := range s.groups.Calls {
		result, err := s.addCall(call)
		if err != nil {
			return nil, err
		}
		s.results = append(s.results, result)
	}
	return s, nil
}

func (s *Split) findGroups(view plan.Node) error {
	node := view
	s.outputs = columnsOf(view.Schema())
	if top, ok := node.(*plan.Project); ok {
		s.outputs, node = top.Exprs, top.Input
	}
	if filter, ok := node.(*plan.Filter); ok {
		s.having, node = filter.Condition, filter.Input
	}
	if s.groups, _ = node.(*plan.Aggregate); s.groups != nil {
		return nil
	}
	if !contains[*plan.Aggregate](node) {
		return ErrNoAggregate
	}
	switch {
	case contains[*plan.TopK](node):
		return errors.New("it keeps only its first rows, and a group that one gateway leaves out may lead the fleet")
	case contains[*plan.Window](node):
		return errors.New("it has a window function")
	}
	return errors.New("its aggregate lies inside another query")
}

// distributes checks that the rows of a node over the fleet are its rows on each gateway, put together.
// A stream meets the tables of its own gateway.
func distributes(node plan.Node) error {
	switch n := node.(type) {
	case *plan.Aggregate:
		return errors.New("it aggregates the results of another aggregate")
	case *plan.TopK:
		return errors.New("it aggregates only the first rows of another query")
	case *plan.Window:
		return errors.New("it aggregates the results of a window function")
	case *plan.Values, *plan.Clock:
		return errors.New("it aggregates constant rows, which every gateway would count")
	case *plan.Join:
		switch left, right := readsStream(n.Left), readsStream(n.Right); {
		case left && right:
			return errors.New("it joins streams, whose matching rows may be on different gateways")
		case right && n.Kind == plan.InnerJoin:
			return distributes(n.Right)
		case right:
			return errors.New("it looks for rows of a stream, which may be on another gateway")
		}
		return distributes(n.Left)
	}
	for _, input := range node.Inputs() {
		if err := distributes(input); err != nil {
			return err
		}
	}
	return nil
}

func readsStream(node plan.Node) bool {
	return slices.ContainsFunc(plan.Scans(node), func(scan *plan.Scan) bool { return scan.AppendOnly })
}

func contains[T plan.Node](root plan.Node) (found bool) {
	plan.Walk(root, func(n plan.Node) {
		_, is := n.(T)
		found = found || is
	})
	return found
}

// Keys returns how many columns of a row of states are the group's keys.
func (s *Split) Keys() int { return len(s.groups.Keys) }

// KeyOf returns the key that a column of the view is, or -1.
func (s *Split) KeyOf(column int) int {
	if e := s.outputs[column]; e.Kind == expr.KindColumn && e.Column < s.Keys() {
		return e.Column
	}
	return -1
}

// Counts lists the columns of a row of states that are numbers of rows.
func (s *Split) Counts() (columns []int) {
	for i, state := range s.states {
		if isCount(state.call) {
			columns = append(columns, s.Keys()+i)
		}
	}
	return columns
}

// HidesGroups reports whether the view has a HAVING, so that its own rows do not hold every group's state.
func (s *Split) HidesGroups() bool { return s.having != nil }

// Schema returns the columns of a row of states. Their names start with _, and say what they hold.
func (s *Split) Schema() row.Schema {
	var columns row.Schema
	add := func(name string, t row.Type) {
		unique := name
		for n := 2; columns.Index(unique) >= 0; n++ {
			unique = fmt.Sprintf("%s_%d", name, n)
		}
		columns = append(columns, row.Column{Name: unique, Type: t})
	}
	input := s.groups.Input.Schema()
	for _, key := range s.groups.Keys {
		add(nameOf("key", input, key), key.Type)
	}
	for _, state := range s.states {
		add(nameOf(state.call.Func, input, state.call.Args...), state.call.Type)
	}
	return columns
}

// nameOf keeps to what every engine takes as a column's name.
func nameOf(what string, input row.Schema, args ...*expr.Expr) string {
	const longest = 60
	var parts []string
	for _, arg := range args {
		used := make([]bool, len(input))
		arg.MarkColumns(used)
		if first := slices.Index(used, true); first >= 0 {
			parts = append(parts, strings.TrimLeft(input[first].Name, "_"))
		}
	}
	name := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToLower(strings.Join(append([]string{"", what}, slices.Compact(parts)...), "_")))
	return name[:min(len(name), longest)]
}

// Local returns the plan of one gateway's states.
func (s *Split) Local() *plan.Aggregate {
	local := &plan.Aggregate{Input: s.groups.Input, Keys: s.groups.Keys, Columns: s.Schema()}
	for _, state := range s.states {
		local.Calls = append(local.Calls, state.call)
	}
	return local
}

// merger gathers the calls that merge states.
type merger struct{ *plan.Aggregate }

func (m *merger) add(call plan.Call) *expr.Expr {
	i := slices.IndexFunc(m.Calls, func(other plan.Call) bool { return sameCall(call, other) })
	if i < 0 {
		i, m.Calls = len(m.Calls), append(m.Calls, call)
		m.Columns = append(m.Columns, row.Column{Name: call.Func, Type: call.Type})
	}
	return expr.Column(len(m.Keys)+i, call.Type)
}

// Merge returns one row of states for each group among some rows of states.
func (s *Split) Merge(states plan.Node) *plan.Project {
	columns := s.Schema()
	keys := columnsOf(columns[:s.Keys()])
	m := &merger{&plan.Aggregate{Input: states, Keys: keys, Columns: slices.Clone(columns[:s.Keys()])}}
	merged := slices.Clone(keys)
	for _, state := range s.states {
		merged = append(merged, state.merge(m))
	}
	return &plan.Project{Input: m.Aggregate, Exprs: merged, Columns: columns}
}

// Finish returns the view's rows, given one row of states for each group. With hidden, they have the columns of Widen.
func (s *Split) Finish(states plan.Node, hidden bool) *plan.Project {
	schema := s.Schema()
	grouped := append(columnsOf(schema[:s.Keys()]), s.results...)
	overStates := func(e *expr.Expr) *expr.Expr {
		return e.Substitute(func(column *expr.Expr) *expr.Expr { return grouped[column.Column] })
	}
	view := &plan.Project{Input: states, Columns: slices.Clone(s.columns)}
	if s.having != nil {
		view.Input = &plan.Filter{Input: states, Condition: overStates(s.having)}
	}
	for _, output := range s.outputs {
		view.Exprs = append(view.Exprs, overStates(output))
	}
	if hidden {
		_, missing := s.fromView()
		for _, i := range missing {
			view.Exprs, view.Columns = append(view.Exprs, expr.Column(i, schema[i].Type)), append(view.Columns, hide(schema[i]))
		}
	}
	return view
}

func hide(c row.Column) row.Column {
	c.Hidden = true
	return c
}

func columnsOf(schema row.Schema) []*expr.Expr {
	columns := make([]*expr.Expr, len(schema))
	for i, c := range schema {
		columns[i] = expr.Column(i, c.Type)
	}
	return columns
}

func sameCall(a, b plan.Call) bool {
	return a.Func == b.Func && a.Distinct == b.Distinct && expr.Equal(a.Filter, b.Filter) &&
		slices.EqualFunc(a.Args, b.Args, expr.Equal) && slices.Equal(a.Params, b.Params)
}
