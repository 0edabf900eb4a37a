package catalog

import "github.com/crocoedge/crocoedge/internal/sql/plan"

// Fleet is what a view needs whose rows, or whose partial states, cover a tree of gateways.
type Fleet struct {
	// ID stands for the SELECT and the layout of its states. States of different IDs never mix.
	ID string
	// Request is the statement that children are given.
	Request string
	// Asked says that the view is kept for a parent, and that its rows are states.
	Asked bool
	// Own is the SELECT over this gateway's rows alone.
	Own plan.Node
	// Children holds the states that children have sent. It is nil in a view that merges none.
	Children *Table
	// A row of states has Width columns, of which the first Keys are the group's.
	Keys, Width int
	// Counts lists the states that are numbers of rows.
	Counts []int
	// TimeKey is the key by which the retention goes, or -1.
	TimeKey int
	// Present says that the states describe how things are now, as those of a table or a rolling
	// window do, and not a history to which a gateway's next store adds.
	Present bool
	// Shrinks says that a group may go.
	Shrinks bool
}

// The columns of Fleet.Children. A group that has gone keeps a row that is not live, so that
// a message which was overtaken cannot bring it back.
const (
	OriginColumn = iota
	GroupColumn
	VersionColumn
	LiveColumn
	FirstStateColumn
)
