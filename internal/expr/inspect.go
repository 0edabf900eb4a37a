package expr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

// Equal reports whether a and b are the same tree. Either may be nil.
func Equal(a, b *Expr) bool {
	if a == b || a == nil || b == nil {
		return a == b
	}
	return a.Kind == b.Kind && a.Type == b.Type && a.Column == b.Column && a.Func == b.Func && a.Try == b.Try &&
		(a.Value == b.Value || isNaN(a.Value) && isNaN(b.Value)) && slices.EqualFunc(a.Args, b.Args, Equal)
}

func isNaN(v row.Value) bool { return v.Type == row.Float && v.Float() != v.Float() }

// CanFault is false only if no input makes e fault. A nil e cannot.
func (e *Expr) CanFault() bool {
	if e == nil || e.Kind == KindColumn || e.Kind == KindConst {
		return false
	}
	if f := e.form(); !e.Try && (f.faultless == nil || !f.faultless(e.Args)) {
		return true
	}
	return slices.ContainsFunc(e.Args, (*Expr).CanFault)
}

// Monotone reports whether e is a call or cast that never decreases, in row.Compare's order, as
// Args[arg] grows; its other arguments are then constants. If e has a value, neither NULL nor
// a fault, at both ends of a range, it has one everywhere between.
func (e *Expr) Monotone() (arg int, ok bool) {
	if e.Kind != KindCall && e.Kind != KindCast {
		return 0, false
	}
	if f := e.form(); f.rising != nil {
		if arg, ok = f.rising(e.Args); ok {
			return arg, true
		}
	}
	return 0, false
}

// String spells e, with #3 for column 3. Plans are fingerprinted with it, so it must not change.
func (e *Expr) String() string {
	var to strings.Builder
	e.write(&to, spell)
	return to.String()
}

func (e *Expr) write(to *strings.Builder, constant func(row.Value) string) {
	list := func(open, between, end string) {
		to.WriteString(open)
		for i, arg := range e.Args {
			if i > 0 {
				to.WriteString(between)
			}
			arg.write(to, constant)
		}
		to.WriteString(end)
	}
	switch {
	case e == nil:
		to.WriteString("<none>")
	case e.Kind == KindColumn:
		to.WriteString("#" + strconv.Itoa(e.Column))
	case e.Kind == KindConst && e.Value.IsNull() && e.Type != row.Null:
		to.WriteString("NULL::" + e.Type.String())
	case e.Kind == KindConst:
		to.WriteString(constant(e.Value))
	case e.Kind == KindCast && e.Try:
		list("TRY_CAST(", "", " AS "+e.Type.String()+")")
	case e.Kind == KindCast:
		list("CAST(", "", " AS "+e.Type.String()+")")
	case e.Kind == KindCase:
		list("case(", ", ", ")")
	case len(e.Args) > 1 && (isSymbol(e.Func) || e.Func == "and" || e.Func == "or"):
		list("(", " "+e.Func+" ", ")")
	default:
		list(e.Func+"(", ", ", ")")
	}
}

// spell writes a constant so that no two values, of any types, look alike.
func spell(v row.Value) string {
	switch v.Type {
	case row.Float:
		return formatDouble(v.Float())
	case row.Text:
		quoted := strconv.Quote(v.S)
		return "'" + strings.ReplaceAll(strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`), "'", "''") + "'"
	case row.Timestamp, row.Date, row.Interval:
		return v.Type.String() + " '" + v.String() + "'"
	}
	return v.String()
}

// brief is spell for messages, which should stay short.
func brief(v row.Value) string {
	const most = 60
	if v.Type == row.Text && len(v.S) > most {
		return spell(row.TextValue(strings.ToValidUTF8(v.S[:most], ""))) + "..."
	}
	return spell(v)
}

// explain says what e was doing when it failed.
func (e *Expr) explain(args []row.Value, cause error) error {
	if e.Kind == KindCast {
		return fmt.Errorf("cannot convert %s to %s: %w", brief(args[0]), e.Type, cause)
	}
	var call strings.Builder
	e.on(args).write(&call, brief)
	return fmt.Errorf("cannot compute %s: %w", call.String(), cause)
}
