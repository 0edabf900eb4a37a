package catalog

import "github.com/crocoedge/crocoedge/internal/sql/plan"

// Command is a bound statement: *Select, *Insert, *Update, *Delete, *Explain or *Define.
type Command interface{ isCommand() }

// Select answers a query.
type Select struct{ Query *plan.Query }

// Insert adds Rows to a table or stream. They have all its columns, in order and of the right types.
type Insert struct {
	Relation   string
	Rows       *plan.Query
	OnConflict Conflict
}

// Conflict says what an Insert does with a row whose primary key is taken.
type Conflict uint8

// What to do on a conflict.
const (
	Fail Conflict = iota
	Ignore
	Replace
)

// Update changes rows of a table. Each of Rows has an old row's columns, then the new row's.
type Update struct {
	Table string
	Rows  *plan.Query
}

// Delete removes Rows from a table.
type Delete struct {
	Table string
	Rows  *plan.Query
}

// Explain shows how Plan would be maintained. View is set if it is a materialized view's.
type Explain struct {
	Plan plan.Node
	View *View
	// Query is set for a SELECT, and is how it would run at once.
	Query *plan.Query
}

// Define is a CREATE or DROP. Catalog is the new schema, and shares with the old
// one every declaration that stays. Fill is set for CREATE TABLE AS.
type Define struct {
	Catalog *Catalog
	Fill    *Insert
}

func (*Select) isCommand()  {}
func (*Insert) isCommand()  {}
func (*Update) isCommand()  {}
func (*Delete) isCommand()  {}
func (*Explain) isCommand() {}
func (*Define) isCommand()  {}
