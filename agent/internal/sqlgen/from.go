package sqlgen

import (
	"fmt"
	"slices"
)

const (
	// relationSize is about how many rows a stream or table has.
	relationSize = 8
	// largeSize is an estimate of rows from which nothing more is joined on.
	largeSize = 100
)

// source is the text of a FROM clause, and the columns that it brings into scope.
type source struct {
	sql     string
	columns []column
	size    int
	// alias is set if it is one relation.
	alias string
}

func (g *generator) aliased(sql string, columns []column, size int) source {
	s := source{alias: g.name("r"), size: size}
	s.sql = sql + " " + s.alias
	for _, c := range columns {
		s.columns = append(s.columns, column{s.alias + "." + c.sql, c.kind})
	}
	return s
}

func (g *generator) scan(r *relation) source { return g.aliased(mark(r.name), r.columns, relationSize) }

func (g *generator) base() source { return g.scan(pick(g, g.relations)) }

// stream falls back on a table.
func (g *generator) stream() source {
	if streams := slices.DeleteFunc(slices.Clone(g.relations), func(r *relation) bool { return !r.stream }); len(streams) > 0 {
		return g.scan(pick(g, streams))
	}
	return g.base()
}

func (g *generator) source(depth int) source {
	if len(g.named) > 0 && g.chance(50) {
		q := pick(g, g.named)
		return g.aliased(q.sql, q.columns, q.size)
	}
	if depth > 0 && g.chance(55) {
		q := g.query(depth - 1)
		return g.aliased("("+q.sql+")", q.columns, q.size)
	}
	return g.base()
}

func (g *generator) from(depth int) source {
	s := g.source(depth)
	for percent := 45; s.size < largeSize && g.chance(percent); percent -= 12 {
		s = g.join(s, max(depth-1, 0))
	}
	return s
}

func (g *generator) join(left source, depth int) source {
	right := g.source(depth)
	if right.size >= largeSize {
		right = g.base()
	}
	joined := source{columns: slices.Concat(left.columns, right.columns), size: max(left.size*right.size/3, left.size)}
	on := " ON " + g.condition(left.columns, right.columns)
	switch kind := g.oneOf("", "", "", "LEFT", "LEFT", "RIGHT", "FULL", "CROSS", "SEMI", "ANTI", "ASOF", "ASOF LEFT"); kind {
	case "ASOF", "ASOF LEFT":
		return g.asOf(left, kind)
	case "CROSS":
		joined.sql, joined.size = left.sql+" CROSS JOIN "+right.sql, left.size*right.size
	case "SEMI", "ANTI":
		joined.sql, joined.columns, joined.size = left.sql+" "+kind+" JOIN "+right.sql+on, left.columns, left.size
	default:
		joined.sql = left.sql + " " + kind + " JOIN " + right.sql + on
	}
	return joined
}

// asOf shows nothing of the right side that could tell tied rows apart.
func (g *generator) asOf(left source, join string) source {
	right := g.stream()
	if g.chance(50) {
		right = g.aliased(fmt.Sprintf("(SELECT g, ts, max(x) AS x, count(*) AS n FROM %s GROUP BY g, ts)", g.base().sql),
			[]column{{"g", text}, {"ts", moment}, {"x", double}, {"n", integer}}, relationSize)
	} else {
		right.columns = ofKind(right.columns, text, moment)
	}
	times, texts := ofKind(left.columns, moment), ofKind(left.columns, text)
	if len(times) == 0 {
		return left
	}
	on := pick(g, times).sql + g.oneOf(" >= ", " >= ", " > ", " <= ", " < ") + right.alias + ".ts"
	if len(texts) > 0 && g.chance(75) {
		on = pick(g, texts).sql + " = " + right.alias + ".g AND " + on
	} else {
		right.columns = ofKind(right.columns, moment)
	}
	return source{sql: left.sql + " " + join + " JOIN " + right.sql + " ON " + on, columns: slices.Concat(left.columns, right.columns), size: left.size}
}

// sharedKind prefers the kinds whose values often match.
func (g *generator) sharedKind(left, right []column) kind {
	for _, k := range some(g, []kind{integer, integer, integer, text, text, double, moment}, 7) {
		if len(ofKind(left, k)) > 0 && len(ofKind(right, k)) > 0 {
			return k
		}
	}
	return integer
}

func (g *generator) condition(left, right []column) string {
	compare := func(operator string) string {
		k := g.sharedKind(left, right)
		return g.column(left, k) + operator + g.column(right, k)
	}
	switch g.IntN(14) {
	case 0, 1:
		return compare(g.inequality())
	case 2:
		return compare(" = ") + " AND " + compare(g.operator())
	case 3:
		return compare(" IS NOT DISTINCT FROM ")
	case 4:
		return "(" + compare(" = ") + " OR " + compare(" = ") + ")"
	case 5:
		return compare(" = ") + " AND " + g.comparison(pick(g, [][]column{left, right}))
	case 6:
		return g.band(g.column(left, moment), g.column(right, moment))
	case 7:
		return g.expr(left, integer) + " = " + g.expr(right, integer)
	}
	return compare(" = ")
}

func (g *generator) band(a, b string) string {
	return g.oneOf(
		b+" BETWEEN "+a+" - "+g.interval()+" AND "+a+g.maybe(50, " + "+g.interval()),
		b+" > "+a+" AND "+b+" < "+a+" + INTERVAL '30 minutes'",
		b+" >= "+a+" AND "+b+" - "+g.interval()+" <= "+a,
		a+" = "+b)
}

// bandJoin is the join that forgets old rows when its streams have a lateness.
func (g *generator) bandJoin() source {
	left, right := g.stream(), g.stream()
	on := g.maybe(50, left.alias+".g = "+right.alias+".g AND ") + g.band(left.alias+".ts", right.alias+".ts")
	kind := g.oneOf("", "", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI")
	s := source{sql: left.sql + " " + kind + " JOIN " + right.sql + " ON " + on, columns: left.columns, size: 3 * relationSize}
	if kind != "SEMI" && kind != "ANTI" {
		s.columns = slices.Concat(left.columns, right.columns)
	}
	for s.size < largeSize && g.chance(35) {
		next := g.stream()
		s.sql += g.oneOf(" JOIN ", " JOIN ", " LEFT JOIN ") + next.sql + " ON " + g.band(g.column(s.columns, moment), next.alias+".ts")
		s.columns, s.size = slices.Concat(s.columns, next.columns), 3*s.size
	}
	return s
}
