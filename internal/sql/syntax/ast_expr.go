package syntax

// Expr is a scalar expression. An operator's position is that of its symbol or keyword.
type Expr interface{ At() Pos }

// Name is an identifier, without its quotes. An absent one has no Text.
type Name struct {
	Pos
	Text   string
	Quoted bool
}

// LiteralKind says how to read a Literal's Text.
type LiteralKind uint8

// The kinds of literal. A BoolLiteral's Text is "true" or "false".
const (
	NullLiteral LiteralKind = iota
	BoolLiteral
	NumberLiteral
	StringLiteral
)

// Literal is a constant. A number may start with a minus sign.
type Literal struct {
	Pos
	Kind LiteralKind
	Text string
}

// ColumnRef is column or table.column.
type ColumnRef struct {
	Pos
	Table, Column Name
}

// Star is * or table.*.
type Star struct {
	Pos
	Table   Name
	Exclude []Name
	Replace []SelectItem
}

// Default is DEFAULT in the place of a value.
type Default struct{ Pos }

// Unary is -, + or NOT.
type Unary struct {
	Pos
	Op      string
	Operand Expr
}

// Binary is AND, OR, an arithmetic operator, ||, a comparison (with = and <> in
// that spelling), IS DISTINCT FROM or IS NOT DISTINCT FROM.
type Binary struct {
	Pos
	Op          string
	Left, Right Expr
}

// Is compares with NULL, TRUE or FALSE.
type Is struct {
	Pos
	Operand Expr
	Not     bool
	Value   *Literal
}

// Between is [NOT] BETWEEN.
type Between struct {
	Pos
	Operand, Low, High Expr
	Not                bool
}

// In is [NOT] IN, with a List or a Query.
type In struct {
	Pos
	Operand Expr
	List    []Expr
	Query   *Query
	Not     bool
}

// Like is [NOT] LIKE or ILIKE. Escape may be nil.
type Like struct {
	Pos
	Operand, Pattern, Escape Expr
	Not, IgnoreCase          bool
}

// Quantified compares with ANY or ALL of a query's rows.
type Quantified struct {
	Pos
	Op      string
	Operand Expr
	All     bool
	Query   *Query
}

// Subquery is a query used as a value, or under EXISTS.
type Subquery struct {
	Pos
	Query  *Query
	Exists bool
}

// Row is a bracketed list of no expressions, or of several.
type Row struct {
	Pos
	Items []Expr
}

// Case is CASE. Operand and Else may be nil.
type Case struct {
	Pos
	Operand Expr
	Whens   []When
	Else    Expr
}

// When is one branch of a Case.
type When struct{ Condition, Result Expr }

// Cast is CAST, TRY_CAST, :: or a typed literal such as DATE '2026-03-01'.
type Cast struct {
	Pos
	Operand Expr
	Type    TypeName
	Try     bool
}

// TypeName is a type in upper case, such as VARCHAR(20). DOUBLE PRECISION is
// DOUBLE, and TIMESTAMP WITH TIME ZONE is TIMESTAMPTZ.
type TypeName struct {
	Pos
	Name string
	Args []string
}

// Interval is INTERVAL amount unit. Unit is singular and in lower case.
type Interval struct {
	Pos
	Amount Expr
	Unit   string
}

// Call is a function call, with Func in lower case. Special forms such as
// EXTRACT and AT TIME ZONE become calls with Special set.
type Call struct {
	Pos
	Func                           string
	Args                           []Expr
	Distinct, IgnoreNulls, Special bool
	OrderBy                        []OrderItem
	Filter                         Expr
	Over                           *Window
}

// Window is what follows OVER. Base names an entry of the WINDOW clause.
type Window struct {
	Pos
	Base        Name
	PartitionBy []Expr
	OrderBy     []OrderItem
	Frame       *Frame
}

// Frame has a Unit of ROWS, RANGE or GROUPS, and excludes "", CURRENT ROW, GROUP or TIES.
type Frame struct {
	Pos
	Unit, Exclude string
	Start, End    FrameBound
}

// FrameBound has a Side of PRECEDING, FOLLOWING or CURRENT ROW. With no Offset the first two are unbounded.
type FrameBound struct {
	Side   string
	Offset Expr
}
