// Package plan holds bound queries: trees of relational operators whose names
// and types are resolved. Expressions refer to their input's columns by index.
// A node may be the input of several others, and is then computed once.
package plan

import (
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
)

// Node is a relational operator.
type Node interface {
	Schema() row.Schema
	Inputs() []Node
}

// Scan reads every column of a stored relation.
type Scan struct {
	Relation string
	Columns  row.Schema
	// AppendOnly means that no row is ever retracted, as in a stream.
	AppendOnly bool
	// Timing is set for a stream.
	Timing *Timing
}

// Timing says how a stream's rows lie in time.
type Timing struct {
	// EventTime and Arrival are columns. They may be the same.
	EventTime, Arrival int
	// Lateness is how far, in microseconds, a row may lie behind the stream's newest and still
	// enter a view that forgets old rows. It is NoLimit if no view may forget.
	Lateness int64
}

// Values is a fixed list of rows. A SELECT without FROM reads one row of no columns.
type Values struct {
	Columns row.Schema
	Rows    [][]row.Value
}

// Filter keeps the rows for which Condition is true.
type Filter struct {
	Input     Node
	Condition *expr.Expr
}

// Project computes one column from each expression.
type Project struct {
	Input   Node
	Exprs   []*expr.Expr
	Columns row.Schema
}

// Aggregate gives a row for each group: its keys, then its calls' results.
// With no keys it always gives one row; with no calls it is DISTINCT.
type Aggregate struct {
	Input   Node
	Keys    []*expr.Expr
	Calls   []Call
	Columns row.Schema
}

// Call is one aggregate function. count(*) has no Args.
type Call struct {
	Func string
	Args []*expr.Expr
	Type row.Type
	// Distinct folds each combination of Args once.
	Distinct bool
	// Filter, if set, picks the rows to fold.
	Filter *expr.Expr
	// Params are the arguments that must be constants, such as a quantile's fraction.
	Params []row.Value
}

// Query is a whole SELECT. Order, Offset and Limit apply to Root's rows, of
// which the first Width columns are the result; any others are only sorted by.
type Query struct {
	Root   Node
	Width  int
	Order  []SortKey
	Offset int64
	// Limit is NoLimit if there is none.
	Limit int64
}

// NoLimit is the Limit of a query that returns every row.
const NoLimit = -1

// SortKey orders by one column.
type SortKey struct {
	Column     int
	Descending bool
	NullsFirst bool
}

// Schema returns the result's columns.
func (q *Query) Schema() row.Schema { return q.Root.Schema()[:q.Width] }

func (n *Scan) Schema() row.Schema      { return n.Columns }
func (n *Values) Schema() row.Schema    { return n.Columns }
func (n *Filter) Schema() row.Schema    { return n.Input.Schema() }
func (n *Project) Schema() row.Schema   { return n.Columns }
func (n *Aggregate) Schema() row.Schema { return n.Columns }

func (n *Scan) Inputs() []Node      { return nil }
func (n *Values) Inputs() []Node    { return nil }
func (n *Filter) Inputs() []Node    { return []Node{n.Input} }
func (n *Project) Inputs() []Node   { return []Node{n.Input} }
func (n *Aggregate) Inputs() []Node { return []Node{n.Input} }

// Walk visits each node under n once, inputs first and from left to right.
func Walk(n Node, visit func(Node)) {
	seen := map[Node]bool{}
	var walk func(Node)
	walk = func(n Node) {
		if !seen[n] {
			seen[n] = true
			for _, input := range n.Inputs() {
				walk(input)
			}
			visit(n)
		}
	}
	walk(n)
}

// Scans lists the scans under n, from left to right.
func Scans(n Node) []*Scan {
	var scans []*Scan
	Walk(n, func(n Node) {
		if scan, ok := n.(*Scan); ok {
			scans = append(scans, scan)
		}
	})
	return scans
}
