// Package catalog holds an agent's schema, checked and bound.
package catalog

import (
	"time"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// ArrivalColumn is the hidden last column of every stream.
const ArrivalColumn = "_arrival"

// Catalog lists what the SQL files declare. Names keep the case that they were
// declared in, are unique ignoring case, and are safe as file names.
type Catalog struct {
	Streams []*Stream
	Tables  []*Table
	Views   []*View
	Macros  []*Macro
	Alerts  []*Alert
	// Constraints are claims about streams. They keep no row out.
	Constraints []*Constraint
	// Reads lists, by the name of a view, macro or alert, the relations that its statement names.
	Reads map[string][]string
	// OutputUses lists each name in a VIA.
	OutputUses []OutputUse
	// Warnings are findings that do not stop the agent, each with its place.
	Warnings []string
}

// Relation is what streams and views have in common.
type Relation struct {
	Name    string
	Columns row.Schema
	// SQL is the statement as written. It can be bound again on its own if it is a stream's.
	SQL  string
	Sync bool
	// SyncInterval is 0 if upstream.interval applies.
	SyncInterval time.Duration
	// TimeColumn is a stream's event time (its arrival if it declares none), or
	// the column that a view is partitioned by upstream (-1 if there is none).
	TimeColumn int
}

// Stream is a CREATE STREAM.
type Stream struct {
	Relation
	Topic string
	// Payload has a column for each of Columns.
	Payload payload.Spec
	// Where is nil if every row is kept.
	Where *expr.Expr
	// Lateness is in microseconds, or plan.NoLimit.
	Lateness int64
	// Retention is 0 if there is none.
	Retention time.Duration
	// Unique lists the columns by which repeats are dropped, or is empty.
	Unique []int
}

// Table is a CREATE TABLE. Its TimeColumn is -1.
type Table struct {
	Relation
	// Key lists the columns of the primary key, and is empty if there is none.
	Key []int
	// NotNull has an entry for each column, and is true for those of Key.
	NotNull []bool
	// Defaults has a constant for each column.
	Defaults []row.Value
	// Topic is empty unless messages change the table. Payload then has a column for each of Columns.
	Topic   string
	Payload payload.Spec
	// File is nil unless the table is loaded from one.
	File *File
	// OfChildren is empty unless the binder has added the table, for the states of the fleet view with that ID.
	OfChildren string
}

// File says where a table's rows are, and settles what the file itself leaves open.
type File struct {
	// Path is resolved against the directory of the SQL file.
	Path string
	// Options holds the WITH options about reading it, checked, by lower-case name.
	Options map[string]string
}

// Macro is a plain CREATE VIEW: a name for a plan, which stores nothing.
type Macro struct {
	Name, SQL string
	Plan      plan.Node
}

// View is a CREATE MATERIALIZED VIEW.
type View struct {
	Relation
	// Plan scans only streams and tables: the views that it reads are part of it.
	// Its last columns may be hidden ones, which complete each group's partial state.
	Plan plan.Node
	// Select is Plan without its retention and its hidden columns.
	Select plan.Node
	// Mergeable says that the view's rows hold the partial states of all its groups.
	Mergeable bool
	// Fleet is nil unless the view has fleet = true, or a parent asks for it.
	Fleet *Fleet
	// Retention is 0 if there is none. Otherwise Plan is a *plan.Retain on TimeColumn.
	Retention time.Duration
	// Refresh is nil if the view is refreshed only on demand.
	Refresh      *Refresh
	HighPriority bool
	Latency      Latency
	// Publish is nil if the view has no PUBLISH TO.
	Publish *Publication
}

// Publication is a view's PUBLISH TO.
type Publication struct {
	// Topic's keys are the view's columns.
	Topic    []TopicPart
	Retained bool
	// Via names outputs, in lower case. Nil means local.
	Via []string
	// Key lists the columns that tell a changed row from a new one. It is empty for a view of one row.
	Key []int
}

// RefreshKind says which fields of a Refresh are in use.
type RefreshKind uint8

const (
	// RefreshAll holds when each of Parts does.
	RefreshAll RefreshKind = iota
	// RefreshAny holds when one of Parts does.
	RefreshAny
	// RefreshInterval holds when a pending row has waited for Interval.
	RefreshInterval
	// RefreshChange holds when Column may have moved by more than Amount.
	RefreshChange
	// RefreshPending holds when more than Rows rows are pending.
	RefreshPending
	// RefreshAt holds when Zone's clock has reached TimeOfDay since the oldest pending change.
	RefreshAt
)

// Refresh is a REFRESH WHEN condition.
type Refresh struct {
	Kind     RefreshKind
	Parts    []*Refresh
	Interval time.Duration
	Column   int
	Amount   float64
	// Percent makes Amount a percentage of the stored value.
	Percent   bool
	Rows      int64
	TimeOfDay time.Duration
	Zone      *time.Location
}

// Alert is a CREATE ALERT. Its expressions read Columns, and those that the statement leaves out are nil.
type Alert struct {
	Name, SQL string
	// Stream is nil in an alert on a materialized view or a table, which Relation then names.
	Stream   *Stream
	Relation string
	// ResolveMissing is ON MISSING RESOLVE.
	ResolveMissing bool
	// Join is nil unless the stream is joined with tables, by look-up joins. Its scan of the stream
	// has one more column, a BIGINT that tells the rows apart, and its rows start with that scan's.
	Join plan.Node
	// Columns are those of Join, or else of Stream or Relation.
	Columns row.Schema
	// Expect, if set, reads only tables and gives the keys that a silence alert watches.
	Expect plan.Node
	Where  *expr.Expr
	// Per lists the columns of the key.
	Per []int
	// When is nil if SilentFor is set. For is an INTERVAL.
	When, For, Clear *expr.Expr
	SilentFor        time.Duration
	Topic            []TopicPart
	Retained         bool
	// Via names outputs, in lower case. Nil means local.
	Via []string
	// Sync uploads the rows of what the alert reads when it fires.
	Sync bool
	// Remind is how often a key that fires says so again, or 0.
	Remind time.Duration
}

// Constraint is a CREATE CONSTRAINT. Where and Check read the stream's columns, and are nil if left out.
type Constraint struct {
	Name, SQL    string
	Stream       *Stream
	Where, Check *expr.Expr
	// MaxRows may come in each Period, which is in microseconds, and 0 if there is no limit.
	MaxRows, Period int64
}

// TopicPart is a piece of a PUBLISH TO topic: literal text, the gateway's name,
// or, if it is neither, the value at index Key of the alert's key.
type TopicPart struct {
	Text    string
	Gateway bool
	Key     int
}
