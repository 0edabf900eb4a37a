package plan

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
)

// JoinKind says which rows a Join gives.
type JoinKind uint8

const (
	// InnerJoin gives each pair that meets the condition.
	InnerJoin JoinKind = iota
	// LeftJoin adds each left row that has no match, padded with NULLs.
	LeftJoin
	// FullJoin does so for both sides.
	FullJoin
	// SemiJoin gives each left row that has a match, with the left's columns only.
	SemiJoin
	// AntiJoin gives each left row that has none.
	AntiJoin
)

// Join pairs rows. Its expressions read the left's columns followed by the right's.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	// Condition is nil if every pair matches.
	Condition *expr.Expr
	// AsOf, on an inner or left join, is one of < <= > >= with an expression of the left
	// row and then one of the right row. Of the right rows that meet it and Condition,
	// which then has only equalities, the nearest alone matches. Among equals that is the greatest row.
	AsOf *expr.Expr
	// Lookup makes each left row meet the right as it stands at that moment, once and
	// in order. Left rows are not kept, and a change of the right gives nothing.
	Lookup bool
}

// Union is UNION ALL. Its parts have the types of Columns.
type Union struct {
	Parts   []Node
	Columns row.Schema
}

// Repeat gives each row as many times as its BIGINT column Count says: none for NULL or less than 1.
type Repeat struct {
	Input Node
	Count int
}

// TopK keeps, of each partition in the given order, Limit rows after the first Offset.
// Ties are broken by the whole row, so that the result depends on the rows alone.
type TopK struct {
	Input     Node
	Partition []int
	Order     []SortKey
	Offset    int64
	// Limit may be NoLimit.
	Limit int64
}

// Clock is one row with one TIMESTAMP: now(), in a view. It never goes back.
type Clock struct{}

// Rolling keeps the rows for which "Value Op Bound" is true, where Op is one of < <= > >=.
// Value reads the row. Bound, of the same type, reads now() as column 0 and never falls as time passes.
type Rolling struct {
	Input Node
	Value *expr.Expr
	Op    string
	Bound *expr.Expr
}

// Retain is the root of a view with a retention. Rows whose TIMESTAMP or DATE column
// Column lies before a moving cutoff leave the view without being retracted.
type Retain struct {
	Input  Node
	Column int
}

func (n *Join) Schema() row.Schema { return slices.Clip(appendSchema(nil, n)) }

// appendSchema copies each column once, however long a chain of joins is.
func appendSchema(to row.Schema, node Node) row.Schema {
	switch n := node.(type) {
	case *Filter:
		return appendSchema(to, n.Input)
	case *Join:
		if to = appendSchema(to, n.Left); n.Kind == SemiJoin || n.Kind == AntiJoin {
			return to
		}
		return appendSchema(to, n.Right)
	}
	return append(to, node.Schema()...)
}

func (n *Union) Schema() row.Schema   { return n.Columns }
func (n *Repeat) Schema() row.Schema  { return n.Input.Schema() }
func (n *TopK) Schema() row.Schema    { return n.Input.Schema() }
func (n *Clock) Schema() row.Schema   { return row.Schema{{Name: "now", Type: row.Timestamp}} }
func (n *Rolling) Schema() row.Schema { return n.Input.Schema() }
func (n *Retain) Schema() row.Schema  { return n.Input.Schema() }

func (n *Join) Inputs() []Node    { return []Node{n.Left, n.Right} }
func (n *Union) Inputs() []Node   { return n.Parts }
func (n *Repeat) Inputs() []Node  { return []Node{n.Input} }
func (n *TopK) Inputs() []Node    { return []Node{n.Input} }
func (n *Clock) Inputs() []Node   { return nil }
func (n *Rolling) Inputs() []Node { return []Node{n.Input} }
func (n *Retain) Inputs() []Node  { return []Node{n.Input} }
