package syntax

// Stmt is a *Query or one of the statements in this file.
type Stmt interface{ At() Pos }

// Create is what every CREATE statement starts with.
type Create struct {
	Pos
	Name                   Name
	OrReplace, IfNotExists bool
}

// Option is one entry of WITH (name = value).
type Option struct {
	Name  Name
	Value *Literal
}

// ColumnDef declares a column of a stream or table. From and Default may be nil.
type ColumnDef struct {
	Name                           Name
	Type                           TypeName
	From                           *ColumnSource
	Default                        Expr
	EventTime, PrimaryKey, NotNull bool
}

// ColumnSource has a Kind of PATH or ROOT with a path, TOPIC with a level, or ARRIVAL.
type ColumnSource struct {
	Pos
	Kind  string
	Value *Literal
}

// CreateStream is CREATE STREAM.
type CreateStream struct {
	Create
	Columns []ColumnDef
	Options []Option
	Where   Expr
}

// CreateTable is CREATE TABLE, with Columns or AS Query.
type CreateTable struct {
	Create
	Columns    []ColumnDef
	PrimaryKey []Name
	Query      *Query
	Options    []Option
}

// CreateView is CREATE [MATERIALIZED] VIEW. Refresh and Publish may be nil.
type CreateView struct {
	Create
	Materialized bool
	Columns      []Name
	Query        *Query
	Refresh      *Refresh
	Publish      *Publish
	Options      []Option
}

// Refresh is a REFRESH WHEN condition. Its Kind is AND or OR with Parts,
// INTERVAL or PENDING with a Value, CHANGE with a Column and a Value, or AT
// with a Value and perhaps a Zone.
type Refresh struct {
	Pos
	Kind    string
	Parts   []*Refresh
	Value   Expr
	Column  Name
	Percent bool
	Zone    *Literal
	// Text is set on a whole condition, as it was written.
	Text string
}

// Publish is PUBLISH TO.
type Publish struct {
	Pos
	Topic    *Literal
	Retained bool
	Via      []Name
}

// CreateAlert is CREATE ALERT. When is nil if Silent is set, and For then says for how long.
type CreateAlert struct {
	Create
	On               TableExpr
	Where            Expr
	Per              []*ColumnRef
	Silent           bool
	When, For, Clear Expr
	Expect           *Query
	// ResolveMissing is the place of ON MISSING RESOLVE, or 0.
	ResolveMissing Pos
	Publish        *Publish
	Options        []Option
}

// CreateConstraint is CREATE CONSTRAINT, with AT MOST MaxRows ROWS PER Period.
type CreateConstraint struct {
	Create
	On                            Name
	Where, Check, MaxRows, Period Expr
}

// Insert is INSERT. OnConflict is "", REPLACE, IGNORE or, with Set, UPDATE.
// Query is nil for DEFAULT VALUES.
type Insert struct {
	Pos
	Table      Name
	Columns    []Name
	Query      *Query
	ByName     bool
	OnConflict string
	// Target lists the columns after ON CONFLICT.
	Target []Name
	Set    []Assignment
}

// Update is UPDATE.
type Update struct {
	Pos
	Table *TableRef
	Set   []Assignment
	From  TableExpr
	Where Expr
}

// Assignment is one entry of SET.
type Assignment struct {
	Column Name
	Value  Expr
}

// Delete is DELETE or TRUNCATE.
type Delete struct {
	Pos
	Table *TableRef
	Using TableExpr
	Where Expr
}

// Drop has a Kind of STREAM, TABLE, VIEW, ALERT or CONSTRAINT.
type Drop struct {
	Pos
	Kind              string
	Name              Name
	IfExists, Cascade bool
}

// Explain is EXPLAIN of a Stmt or, if that is nil, of the relation called Name.
type Explain struct {
	Pos
	Analyze bool
	Stmt    Stmt
	Name    Name
}

// Intermittent is a standing query. It ends After an interval, at a number of
// Refreshes, or when a row meets Until.
type Intermittent struct {
	Pos
	Snapshot                       bool
	Memory                         *Literal
	Query                          *Query
	Every, After, Refreshes, Until Expr
}
