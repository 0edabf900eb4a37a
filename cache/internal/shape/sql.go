package shape

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// speller writes expressions over a shape's leaves. What it writes must be bound and compared before it is trusted.
type speller struct {
	// columns are as they are written, and words as they go into a new name.
	columns, words []string
	taken          []string
}

func (s *Shape) speller() (p *speller, from []string) {
	p = &speller{}
	for i, l := range s.Leaves {
		name, prefix := "a subquery", ""
		if scan, ok := l.Node.(*plan.Scan); ok {
			name = syntax.QuoteName(scan.Relation)
		}
		if len(s.Leaves) > 1 {
			prefix = string(rune('a' + i%26))
			name, prefix = name+" "+prefix, prefix+"."
		}
		from = append(from, name)
		for _, c := range l.Node.Schema() {
			p.columns, p.words = append(p.columns, prefix+syntax.QuoteName(c.Name)), append(p.words, strings.TrimLeft(c.Name, "_"))
		}
	}
	return p, from
}

func (p *speller) list(exprs []*expr.Expr, between string) string {
	parts := make([]string, len(exprs))
	for i, e := range exprs {
		parts[i] = p.expr(e, between != ", " && (between != " AND " || e.Func == "or"))
	}
	return strings.Join(parts, between)
}

func (p *speller) expr(e *expr.Expr, bracketed bool) (text string) {
	switch {
	case e.Kind == expr.KindColumn:
		return p.columns[e.Column]
	case e.Kind == expr.KindConst && e.Value.Type == row.Interval:
		return "INTERVAL '" + spanText(e.Value.Span()) + "'"
	case e.Kind == expr.KindConst:
		return e.String()
	case e.Kind == expr.KindCast:
		return map[bool]string{true: "TRY_"}[e.Try] + "CAST(" + p.list(e.Args, ", ") + " AS " + e.Type.String() + ")"
	case e.Kind == expr.KindCase:
		args := e.Args
		for text = "CASE"; len(args) > 1; args = args[2:] {
			text += " WHEN " + p.expr(args[0], false) + " THEN " + p.expr(args[1], false)
		}
		return text + " ELSE " + p.expr(args[0], false) + " END"
	case e.Func == "neg":
		text = "- " + p.expr(e.Args[0], true)
	case e.Func == "not":
		text = "NOT " + p.expr(e.Args[0], true)
	case e.Func == "is_null":
		text = p.expr(e.Args[0], true) + " IS NULL"
	case e.Func == "is_not_distinct":
		text = p.list(e.Args, " IS NOT DISTINCT FROM ")
	case e.Func == "in":
		text = p.expr(e.Args[0], true) + " IN (" + p.list(e.Args[1:], ", ") + ")"
	case e.Func[0] < 'a' || e.Func[0] > 'z' || e.Func == "and" || e.Func == "or" || e.Func == "like" || e.Func == "ilike":
		text = p.list(e.Args, " "+strings.ToUpper(e.Func)+" ")
	default:
		return e.Func + "(" + p.list(e.Args, ", ") + ")"
	}
	if bracketed {
		return "(" + text + ")"
	}
	return text
}

func spanText(s row.Span) string {
	for _, unit := range [...]string{"hour", "minute", "second"} {
		if length := clockParts[unit]; s.Months == 0 && s.Days == 0 && s.Micros == length {
			return "1 " + unit
		} else if s.Months == 0 && s.Days == 0 && s.Micros%length == 0 {
			return fmt.Sprint(s.Micros/length, " ", unit, "s")
		}
	}
	return s.String()
}

func (p *speller) call(c plan.Call) string {
	args := p.list(c.Args, ", ")
	switch {
	case len(c.Args) == 0:
		args = "*"
	case c.Distinct:
		args = "DISTINCT " + args
	case c.Func == "first":
		args = p.expr(c.Args[0], false) + " ORDER BY " + p.list(c.Args[1:], ", ") +
			map[bool]string{true: " DESC"}[c.Params[0].True()] + map[bool]string{true: " NULLS FIRST"}[c.Params[1].True()]
	case strings.HasPrefix(c.Func, "quantile"):
		args += ", " + c.Params[0].String()
	}
	if c.Filter != nil {
		args += ") FILTER (WHERE " + p.expr(c.Filter, false)
	}
	return c.Func + "(" + args + ")"
}

// name returns one that no other column of the SELECT has, from a word and the first column of some expressions.
func (p *speller) name(word string, exprs ...*expr.Expr) string {
	if first := slices.Index(columnsRead(len(p.columns), exprs...), true); first >= 0 {
		word = strings.TrimPrefix(word+"_"+p.words[first], "_")
	}
	name := word
	for n := 2; slices.Contains(p.taken, strings.ToLower(name)); n++ {
		name = fmt.Sprint(word, "_", n)
	}
	p.taken = append(p.taken, strings.ToLower(name))
	return syntax.QuoteName(name)
}

// Select returns the SELECT of a view that has the shape's groups for all times, and a word for each key.
func (s *Shape) Select() (text string, keys []string) {
	p, from := s.speller()
	var items, places []string
	for i, key := range s.Keys {
		item, name := p.expr(key, false), ""
		if key.Kind == expr.KindColumn {
			name = p.name("", key)
		} else if width, starts := grain(key, s.Time()); starts {
			name = p.name(map[bool]string{true: "day", false: "bucket"}[width == row.Day])
		} else {
			name = p.name("of", key)
		}
		if item != name {
			item += " AS " + name
		}
		items, places, keys = append(items, item), append(places, fmt.Sprint(i+1)), append(keys, name)
	}
	for _, c := range s.Calls {
		funcs := []string{c.Func}
		switch c.Func {
		case SumParts:
			funcs = []string{"sum", "avg"}
		case SumRest:
			funcs = nil
		}
		for _, c.Func = range funcs {
			items = append(items, p.call(c)+" AS "+p.name(c.Func, c.Args...))
		}
	}
	text = "SELECT " + strings.Join(items, ",\n    ") + "\n  FROM " + strings.Join(from, ", ")
	if len(s.Where) > 0 {
		text += "\n  WHERE " + p.list(s.Where, " AND ")
	}
	if len(places) > 0 {
		text += "\n  GROUP BY " + strings.Join(places, ", ")
	}
	return text, keys
}

// String describes the shape for EXPLAIN.
func (s *Shape) String() string {
	p, from := s.speller()
	text := [...]string{Rows: "rows", Rollup: "roll-up", Maintained: "groups"}[s.Kind] + " of " + strings.Join(from, " joined with ")
	if s.Kind == Rows {
		text += " (" + p.list(s.Keys, ", ") + ")"
	} else if len(s.Keys) > 0 {
		text += " by " + p.list(s.Keys, ", ")
	}
	if len(s.Where) > 0 {
		text += " where " + p.list(s.Where, " AND ")
	}
	if s.Range.From != Begins {
		text += " from " + row.TimestampValue(s.Range.From).String()
	}
	if s.Range.To != Ends {
		text += " until " + row.TimestampValue(s.Range.To).String()
	}
	return text
}
