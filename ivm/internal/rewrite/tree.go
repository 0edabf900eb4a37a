package rewrite

import (
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// ViewTree is an aggregate over an equi-join, computed without the join's rows.
//
// Each node of the tree is a map from some variables to a payload of exact sums, its slots.
// A leaf sums its part's rows. A branch multiplies the payloads of two nodes where their common
// variables agree, and sums away the variables that nothing above it wants. Nodes are numbered
// leaves first, then branches; the last is the root, and slot 0 always counts rows.
type ViewTree struct {
	Parts    []plan.Node
	Leaves   []Leaf
	Branches []Branch
	// Variables start with the group keys.
	Variables []Variable
	Results   []Result
	Columns   row.Schema
	// Outer makes the one branch a left join.
	Outer bool
	// Summary spells the aggregate over the columns of Joined, for people.
	Summary *plan.Aggregate
	Joined  row.Schema
}

func (n *ViewTree) Schema() row.Schema  { return n.Columns }
func (n *ViewTree) Inputs() []plan.Node { return n.Parts }

// Keys returns the number of group keys.
func (n *ViewTree) Keys() int { return len(n.Columns) - len(n.Results) }

// Role is what a variable is for.
type Role uint8

const (
	// GroupKey is a column of the result.
	GroupKey Role = iota
	// JoinKey must agree between leaves.
	JoinKey
	// Extreme is a min or max over a leaf's rows that agree on its other variables.
	Extreme
	// Failure is why a leaf's row failed, or NULL. It counts only once the row finds a match.
	Failure
)

// Variable is a value by which payloads are kept apart.
type Variable struct {
	Role Role
	Type row.Type
	// Func is min or max, for an Extreme.
	Func string
}

// Leaf says how a part's rows become payloads. Its numbers, unless named otherwise, are places in Exprs.
type Leaf struct {
	Exprs []*expr.Expr
	// Checks must be true of a row.
	Checks   []int
	Bindings []Binding
	Slots    []Slot
}

// Binding gives a variable the value of an expression; for a Failure there is none.
type Binding struct{ Variable, Expr int }

// Slot sums the product of Factors over the rows in which none of Present is NULL.
type Slot struct{ Present, Factors []int }

// Branch joins two nodes.
type Branch struct {
	Children [2]int
	// On lists the variables that both have, and Rest the other ones of each.
	On   []int
	Rest [2][]int
	// Products gives, for each slot, the children's slots to multiply.
	Products [][2]int
}

// Result says how to read a call from the root's payload.
type Result struct {
	Func string
	// Count is the slot that counts its values, and Terms are the slots that add up to their sum.
	Count int
	Terms []int
	// Variable is set for min and max.
	Variable int
}
