package syntax

// Query is a whole SELECT. Limit and Offset may be nil.
type Query struct {
	Pos
	With          []CTE
	Recursive     bool
	Body          QueryBody
	OrderBy       []OrderItem
	Limit, Offset Expr
	// Text is a subquery as it was written between its brackets, or a view's SELECT.
	Text string
}

// CTE is one entry of WITH.
type CTE struct {
	Alias
	Query *Query
}

// QueryBody is a *Select, *SetOperation, *Values, or a *Query in brackets.
type QueryBody interface{ At() Pos }

// Select is one SELECT block. Clauses that it lacks are nil.
type Select struct {
	Pos
	Distinct   bool
	DistinctOn []Expr
	Items      []SelectItem
	From       TableExpr
	Where      Expr
	GroupBy    []Expr
	GroupAll   bool
	Having     Expr
	Windows    []NamedWindow
	Qualify    Expr
}

// SelectItem is one entry of a select list.
type SelectItem struct {
	Expr  Expr
	Alias Name
}

// NamedWindow is one entry of WINDOW.
type NamedWindow struct {
	Name   Name
	Window *Window
}

// OrderItem is one entry of ORDER BY. ALL is a *Star.
type OrderItem struct {
	Expr                   Expr
	Descending, NullsFirst bool
}

// SetOperation is UNION, INTERSECT or EXCEPT.
type SetOperation struct {
	Pos
	Op          string
	All, ByName bool
	Left, Right QueryBody
}

// Values is VALUES.
type Values struct {
	Pos
	Rows []*Row
}

// TableExpr is a *TableRef, *DerivedTable, *TableFunction or *Join.
type TableExpr interface{ At() Pos }

// Alias renames a relation and, optionally, its first columns.
type Alias struct {
	Name    Name
	Columns []Name
}

// TableRef is a relation by name.
type TableRef struct {
	Name
	Alias Alias
}

// DerivedTable is a subquery in FROM.
type DerivedTable struct {
	Pos
	Query   *Query
	Lateral bool
	Alias   Alias
}

// TableFunction is a call in FROM.
type TableFunction struct {
	*Call
	Alias Alias
}

// Join has a Kind of INNER, LEFT, RIGHT, FULL, SEMI, ANTI or CROSS, which a comma is too.
type Join struct {
	Pos
	Kind          string
	AsOf, Natural bool
	Left, Right   TableExpr
	On            Expr
	Using         []Name
}
