package expr

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/row"
)

// ErrUnknownFunction is wrapped by Call's error for a name that it does not know.
var ErrUnknownFunction = errors.New("unknown function")

// aliases maps other spellings to canonical names.
var aliases = map[string]string{
	"!=": "<>", "==": "=", "^": "pow", "**": "pow", "power": "pow", "mod": "%", "ifnull": "coalesce",
	"ceiling": "ceil", "log10": "log", "datetrunc": "date_trunc", "datepart": "date_part", "extract": "date_part",
	"datediff": "date_diff", "date_add": "+", "len": "length", "char_length": "length", "character_length": "length",
	"lcase": "lower", "ucase": "upper", "substr": "substring", "instr": "strpos", "position": "strpos",
	"prefix": "starts_with", "suffix": "ends_with", "like_escape": "like", "ilike_escape": "ilike",
	"dayofmonth": "day", "weekday": "dayofweek", "weekofyear": "week",
}

// Functions lists the named functions that Call knows, in order. Operators are left out.
func Functions() []string {
	names := slices.AppendSeq(slices.AppendSeq([]string{"if"}, maps.Keys(functions)), maps.Keys(aliases))
	names = slices.DeleteFunc(names, isSymbol)
	slices.Sort(names)
	return names
}

func isSymbol(name string) bool { return name == "" || name[0] < 'a' || name[0] > 'z' }

// Call applies a function or operator. It picks the overload, adds implicit casts and folds
// constants; a constant that faults is left to fault when, and if, it is needed.
func Call(name string, args ...*Expr) (*Expr, error) {
	name = strings.ToLower(name)
	canonical := cmp.Or(aliases[name], name)
	switch {
	case name == "if" && len(args) != 3:
		return nil, errors.New("if takes a condition and two results")
	case name == "if":
		return Case(args...)
	case name == "-" && len(args) == 1:
		canonical = "neg"
	case name == "+" && len(args) == 1 && args[0].Type.Numeric():
		return args[0], nil
	case canonical == "date_part" && len(args) == 2 && partName(args[0].Value.S) != "":
		return Call(partName(args[0].Value.S), args[1])
	case name == "||" || name == "concat" || name == "concat_ws":
		args = asText(args)
	case functions[canonical] == nil:
		return nil, fmt.Errorf("%w %q", ErrUnknownFunction, name)
	}
	var firstErr error
	for _, f := range candidates(functions[canonical], args) {
		call, err := f.bind(canonical, args)
		if err == nil {
			return fold(call), nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	if firstErr != nil {
		return nil, firstErr
	}
	return nil, mismatch(name, functions[canonical], args)
}

// asText casts each argument to TEXT, which never fails.
func asText(args []*Expr) []*Expr {
	texts := make([]*Expr, len(args))
	for i, arg := range args {
		texts[i], _ = Cast(arg, row.Text, false)
	}
	return texts
}

// candidates returns the forms that can take args, best first.
func candidates(forms []*form, args []*Expr) []*form {
	var fitting []*form
	for _, f := range forms {
		if f.cost(args) >= 0 {
			fitting = append(fitting, f)
		}
	}
	order.Stable(fitting, func(a, b *form) int { return a.cost(args) - b.cost(args) })
	return fitting
}

// cost says how far args are from f's parameters, or is -1 if they cannot be converted.
func (f *form) cost(args []*Expr) int {
	if !f.takes(len(args)) {
		return -1
	}
	total := 0
	for i, arg := range args {
		c := coercionCost(arg, f.param(i))
		if c < 0 {
			return -1
		}
		total += c
	}
	return total
}

func coercionCost(e *Expr, to row.Type) int {
	switch {
	case e.Type == to:
		return 0
	case e.Type == row.Null:
		return 1
	case widens(e.Type, to):
		return 10
	case !e.Literal || to == row.Null:
		return -1
	case to == row.Int || to == row.Date || to == row.Bool:
		return 21 // These could drop part of what the text says.
	}
	return 20
}

func widens(from, to row.Type) bool {
	return from == row.Int && to == row.Float || from == row.Date && to == row.Timestamp
}

func (f *form) bind(name string, args []*Expr) (*Expr, error) {
	call := &Expr{Kind: KindCall, Type: f.result, Func: name, Args: make([]*Expr, len(args))}
	for i := range args {
		arg, err := Cast(args[i], f.param(i), false)
		if err != nil {
			return nil, err
		}
		if check := f.checks[i]; check != nil && isValue(arg) {
			if err := check(arg.Value); err != nil {
				return nil, fmt.Errorf("%s cannot use %s: %w", name, brief(arg.Value), err)
			}
		}
		call.Args[i] = arg
	}
	if f.checkTogether != nil && isValue(call.Args[f.togetherAt]) {
		if err := f.checkTogether(call.Args); err != nil {
			return nil, fmt.Errorf("%s cannot use %s: %w", name, brief(call.Args[f.togetherAt].Value), err)
		}
	}
	return call, nil
}

func mismatch(name string, forms []*form, args []*Expr) error {
	given := &form{}
	for _, arg := range args {
		given.params = append(given.params, arg.Type)
	}
	var accepted []string
	for _, f := range forms {
		if !slices.Contains(f.params, row.Null) {
			accepted = append(accepted, f.String())
		}
	}
	if isSymbol(name) {
		name = "operator " + name
	}
	return fmt.Errorf("%s cannot take %s; it takes %s", name, given, strings.Join(accepted, " or "))
}

func fold(e *Expr) *Expr {
	values := make([]row.Value, len(e.Args))
	for i, arg := range e.Args {
		if arg.Kind != KindConst {
			return e
		}
		values[i] = arg.Value
	}
	v, err := Apply(e, values)
	if err != nil {
		return e
	}
	return &Expr{Kind: KindConst, Type: e.Type, Value: v}
}

// Cast converts e to a type. With try set, a value that does not convert gives NULL.
func Cast(e *Expr, to row.Type, try bool) (*Expr, error) {
	switch {
	case e.Type == to && e.Literal:
		return Const(e.Value), nil
	case e.Type == to:
		return e, nil
	case casts[e.Type][to] == nil:
		return nil, fmt.Errorf("cannot cast %s to %s", e.Type, to)
	}
	cast := fold(&Expr{Kind: KindCast, Type: to, Args: []*Expr{e}, Try: try})
	if e.Literal && cast.Kind != KindConst {
		_, err := Apply(cast, []row.Value{e.Value})
		return nil, err
	}
	return cast, nil
}

// Coerce converts e to a type if that needs no CAST: BIGINT to DOUBLE,
// DATE to TIMESTAMP, and an untyped NULL or quoted text to anything.
func Coerce(e *Expr, to row.Type) (*Expr, error) {
	if coercionCost(e, to) < 0 {
		return nil, fmt.Errorf("expected %s, not %s", to, e.Type)
	}
	return Cast(e, to, false)
}

// Unify coerces expressions to one type. Untyped NULLs alone stay untyped.
func Unify(es ...*Expr) ([]*Expr, error) {
	common := row.Null
	for _, e := range es {
		switch {
		case e.Literal || e.Type == row.Null || e.Type == common || widens(e.Type, common):
		case common == row.Null || widens(common, e.Type):
			common = e.Type
		default:
			return nil, fmt.Errorf("cannot mix %s and %s without a CAST", common, e.Type)
		}
	}
	if common == row.Null && slices.ContainsFunc(es, func(e *Expr) bool { return e.Literal }) {
		common = row.Text
	}
	unified := make([]*Expr, len(es))
	for i, e := range es {
		var err error
		if unified[i], err = Coerce(e, common); err != nil {
			return nil, err
		}
	}
	return unified, nil
}

// Case takes condition, result, condition, result, ..., else.
func Case(args ...*Expr) (*Expr, error) {
	if len(args)%2 == 0 {
		return nil, errors.New("CASE needs a result for each condition, and an ELSE")
	}
	last := len(args) - 1
	var results []*Expr
	for i := 1; i < last; i += 2 {
		results = append(results, args[i])
	}
	results, err := Unify(append(results, args[last])...)
	if err != nil {
		return nil, fmt.Errorf("results of CASE: %w", err)
	}
	e := &Expr{Kind: KindCase, Type: results[0].Type}
	for i := 0; i < last; i += 2 {
		condition, err := Coerce(args[i], row.Bool)
		if err != nil {
			return nil, fmt.Errorf("condition of CASE: %w", err)
		}
		e.Args = append(e.Args, condition, results[i/2])
	}
	e.Args = append(e.Args, results[last/2])
	return fold(e), nil
}
