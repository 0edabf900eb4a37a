package expr

import (
	"errors"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

// form is one overload of a function, or one cast.
type form struct {
	params []row.Type
	result row.Type
	// variadic lets the last parameter repeat.
	variadic bool
	// seesNulls hands NULL arguments to the function. Otherwise one makes the result NULL.
	seesNulls bool
	// lazy leaves it to the kernel to say which of its arguments' faults count.
	lazy bool
	// kernel fills n.out from n.in.
	kernel func(n *node)
	// scalar computes one value. Without it, Apply runs the kernel on one row.
	scalar func(args []row.Value) (row.Value, error)
	// checks refuse bad constant arguments, by position.
	checks map[int]func(row.Value) error
	// checkTogether refuses a constant at togetherAt that is bad given the other arguments.
	checkTogether func(args []*Expr) error
	togetherAt    int
	// faultless and rising, where set, answer CanFault and Monotone.
	faultless func(args []*Expr) bool
	rising    func(args []*Expr) (arg int, ok bool)
}

// errNull is how a function says that its result is NULL.
var errNull = errors.New("NULL")

// functions holds each function's forms. Among equally good ones, the first wins.
var functions = map[string][]*form{}

func define(name string, forms ...*form) { functions[name] = append(functions[name], forms...) }

func (f *form) param(i int) row.Type { return f.params[min(i, len(f.params)-1)] }

func (f *form) takes(count int) bool {
	return count == len(f.params) || f.variadic && count > len(f.params)
}

func (f *form) String() string {
	names := make([]string, len(f.params))
	for i, t := range f.params {
		names[i] = t.String()
	}
	if f.variadic {
		names = append(names, "...")
	}
	return "(" + strings.Join(names, ", ") + ")"
}

func (f *form) repeating() *form { f.variadic = true; return f }

func (f *form) withNulls() *form { f.seesNulls = true; return f }

// safe declares that no arguments make f fault.
//
//go:noinline
func (f *form) safe() *form {
	f.faultless = func([]*Expr) bool { return true }
	return f
}

// safeOnceChecked declares that f cannot fault if its checked arguments are constants.
//
//go:noinline
func (f *form) safeOnceChecked() *form {
	f.faultless = func(args []*Expr) bool {
		for i, check := range f.checks {
			if !isValue(args[i]) || check(args[i].Value) != nil {
				return false
			}
		}
		return true
	}
	return f
}

func (f *form) checking(arg int, check func(row.Value) error) *form {
	if f.checks == nil {
		f.checks = map[int]func(row.Value) error{}
	}
	f.checks[arg] = check
	return f
}

func (f *form) checkingTogether(arg int, check func([]*Expr) error) *form {
	f.togetherAt, f.checkTogether = arg, check
	return f
}

// risesWith declares f monotone in each of the given arguments.
//
//go:noinline
func (f *form) risesWith(args ...int) *form {
	return f.risesIf(func(row.Value) bool { return true }, args...)
}

// risesIf is risesWith for when every other argument is a constant that passes test.
//
//go:noinline
func (f *form) risesIf(test func(row.Value) bool, candidates ...int) *form {
	f.rising = func(args []*Expr) (int, bool) {
		moving := slices.IndexFunc(args, func(e *Expr) bool { return e.Kind != KindConst })
		for i, arg := range args {
			if i != moving && (!isValue(arg) || !test(arg.Value)) {
				return 0, false
			}
		}
		return moving, slices.Contains(candidates, moving)
	}
	return f
}

// isValue reports whether e is a constant other than NULL.
func isValue(e *Expr) bool { return e.Kind == KindConst && !e.Value.IsNull() }

// form finds the implementation of a call or cast.
func (e *Expr) form() *form {
	switch e.Kind {
	case KindCast:
		return casts[e.Args[0].Type][e.Type]
	case KindCase:
		return &caseForm
	}
next:
	for _, f := range functions[e.Func] {
		if !f.takes(len(e.Args)) {
			continue
		}
		for i, arg := range e.Args {
			if arg.Type != f.param(i) {
				continue next
			}
		}
		return f
	}
	return &unboundForm
}

// unboundForm stands in for a call that was not built by Call.
var unboundForm = form{
	seesNulls: true,
	kernel:    runBoxed,
	scalar: func([]row.Value) (row.Value, error) {
		return row.Value{}, errors.New("the function does not take these types")
	},
}
