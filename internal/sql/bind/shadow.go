package bind

import (
	"math"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// maxPlaces is the most decimal places that a DOUBLE can stand in for.
const maxPlaces = 15

// shadow is the type that DuckDB gives an expression, where there is no such type here and it
// changes a result. It follows expressions, aliases and the columns of a subquery in FROM, but
// not aggregates, set operations or views.
type shadow struct {
	// local is a TIMESTAMP without a zone: a reading of some zone's clocks.
	local bool
	// decimal is a DECIMAL with some places.
	decimal bool
	places  int
}

// shadowed returns a copy of e that has a shadow, since e may be in use without it.
func (b *binder) shadowed(e *expr.Expr, s shadow) *expr.Expr {
	if b.shadows == nil {
		b.shadows = map[*expr.Expr]shadow{}
	}
	copied := *e
	b.shadows[&copied] = s
	return &copied
}

func (b *binder) decimalLiteral(l *syntax.Literal) *expr.Expr {
	e := expr.Const(row.FloatValue(b.float(l)))
	if _, fraction, _ := strings.Cut(l.Text, "."); !strings.ContainsAny(l.Text, "eE") && len(fraction) <= maxPlaces {
		return b.shadowed(e, shadow{decimal: true, places: len(fraction)})
	}
	return e
}

// callAsDuckDB is expr.Call, with regard to shadows, and with BOOLEAN as a number among numbers.
func (b *binder) callAsDuckDB(at place, name string, args []*expr.Expr) (*expr.Expr, error) {
	switch name {
	case "=", "<>", "<", "<=", ">", ">=", "in", "is_not_distinct", "coalesce", "ifnull":
		args = b.booleansAsNumbers(at, args)
	case "timezone":
		if len(args) == 2 && args[1].Type == row.Timestamp && b.shadows[args[1]].local {
			return expr.Call("from_local", args...)
		}
	case "round":
		if rounded := b.roundDecimal(at, args); rounded != nil {
			return rounded, nil
		}
	}
	e, err := expr.Call(name, args...)
	if err != nil {
		return nil, err
	}
	keepsLocal := (e.Type == row.Timestamp || e.Type == row.Date) && name != "from_local"
	if name == "timezone" || keepsLocal && slices.ContainsFunc(args, func(arg *expr.Expr) bool { return b.shadows[arg].local }) {
		return b.shadowed(e, shadow{local: true}), nil
	}
	if places, ok := b.placesOf(name, args); ok {
		if e.Kind == expr.KindConst && math.Abs(e.Value.Float()) < math.Pow10(maxPlaces-places) {
			e, err = expr.Call("round", e, intConst(int64(places)))
		}
		e = b.shadowed(e, shadow{decimal: true, places: places})
	}
	return e, err
}

func (b *binder) booleansAsNumbers(at place, args []*expr.Expr) []*expr.Expr {
	if !slices.ContainsFunc(args, func(arg *expr.Expr) bool { return arg.Type.Numeric() }) {
		return args
	}
	return each(args, func(arg *expr.Expr) *expr.Expr {
		if arg.Type == row.Bool {
			return b.cast(at, arg, row.Int, false)
		}
		return arg
	})
}

// placesOf returns the places of a call's result, if that is a DECIMAL.
func (b *binder) placesOf(name string, args []*expr.Expr) (places int, decimal bool) {
	if !slices.Contains([]string{"+", "-", "*", "neg", "abs"}, name) {
		return 0, false
	}
	for _, arg := range args {
		s := b.shadows[arg]
		if !s.decimal && arg.Type != row.Int {
			return 0, false
		}
		if decimal = decimal || s.decimal; name == "*" {
			places += s.places
		} else {
			places = max(places, s.places)
		}
	}
	return places, decimal && places <= maxPlaces
}

// roundDecimal rounds a DECIMAL as a whole number of its last place, in which a half is exact.
// It returns nil for any other call of round.
func (b *binder) roundDecimal(at place, args []*expr.Expr) *expr.Expr {
	if len(args) == 1 {
		args = []*expr.Expr{args[0], intConst(0)}
	}
	if len(args) != 2 || args[1].Kind != expr.KindConst || args[1].Value.Type != row.Int {
		return nil
	}
	s, places := b.shadows[args[0]], args[1].Value.I
	if !s.decimal || places < 0 || places >= int64(s.places) {
		return nil
	}
	ten := func(power int) *expr.Expr { return expr.Const(row.FloatValue(math.Pow10(power))) }
	whole := b.apply(at, "round", b.apply(at, "*", args[0], ten(s.places)))
	kept := b.apply(at, "round", b.apply(at, "/", whole, ten(s.places-int(places))))
	return b.shadowed(b.apply(at, "/", kept, ten(int(places))), shadow{decimal: true, places: int(places)})
}

// writtenCast binds CAST. One to DECIMAL gives a DOUBLE that is rounded to its places.
func (b *binder) writtenCast(c clause, e *syntax.Cast) *expr.Expr {
	operand, t := b.expr(c, e.Operand), b.castType(e.Type)
	cast, was := b.cast(e, operand, t, e.Try), b.shadows[operand]
	switch {
	case isDecimal(e.Type):
		places := b.decimalPlaces(e.Type)
		return b.shadowed(b.apply(e, "round", cast, intConst(int64(places))), shadow{decimal: true, places: places})
	case was.local && (t == row.Date || t == row.Timestamp && e.Type.Name != "TIMESTAMPTZ"):
		return b.shadowed(cast, was)
	case was != shadow{}:
		return b.shadowed(cast, shadow{})
	}
	return cast
}
