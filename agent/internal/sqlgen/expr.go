package sqlgen

import (
	"fmt"
	"slices"
)

func (g *generator) constant(k kind) string {
	if k == date {
		return "DATE '2026-03-01'"
	}
	value := literal(g.value(k))
	if value[0] == '-' {
		return "(" + value + ")"
	}
	return value
}

// column returns a column of a kind, or else something that stands in for one.
func (g *generator) column(scope []column, k kind) string {
	if found := ofKind(scope, k); len(found) > 0 {
		return pick(g, found).sql
	}
	if found := ofKind(scope, integer); len(found) > 0 {
		switch n := pick(g, found).sql; k {
		case double:
			return "(" + n + " / 2)"
		case text:
			return "CASE WHEN " + n + " > 1 THEN 'a' ELSE 'b' END"
		case boolean:
			return "(" + n + " > 1)"
		}
	}
	if k == integer {
		return "CAST(" + g.constant(k) + " AS BIGINT)" // A bare number in GROUP BY is a position.
	}
	return "coalesce(" + g.constant(k) + ")"
}

// kindIn returns the kind of one of the exact columns.
func (g *generator) kindIn(scope []column) kind {
	if columns := exact(scope); len(columns) > 0 {
		return pick(g, columns).kind
	}
	return integer
}

func (g *generator) numberKind() kind { return pick(g, []kind{integer, double}) }

func (g *generator) interval() string {
	return fmt.Sprintf("INTERVAL '%d minutes'", pick(g, []int{5, 10, 15, 30, 60}))
}

// expr is mostly a bare column. It never multiplies two columns, so no nesting overflows.
func (g *generator) expr(scope []column, k kind) string {
	c := g.column(scope, k)
	switch choice := g.IntN(100); {
	case choice < 68:
		return c
	case choice < 73:
		return "coalesce(" + c + ", " + g.constant(k) + ")"
	case choice < 78:
		return "CASE WHEN " + g.comparison(scope) + " THEN " + c + g.maybe(70, " ELSE "+g.column(scope, k)) + " END"
	case choice < 81:
		return g.oneOf("nullif", "least", "greatest") + "(" + c + ", " + g.constant(k) + ")"
	}
	switch other := g.column(scope, k); k {
	case integer:
		return g.oneOf("("+c+" + "+other+")", "("+c+" - 1)", "("+c+" * 2)", "("+c+" % 3)", "("+c+" // 2)", "abs("+c+")",
			"length("+g.column(scope, text)+")", "CAST(floor("+g.column(scope, double)+") AS BIGINT)")
	case double:
		return g.oneOf("("+c+" + "+other+")", "("+c+" - "+g.column(scope, integer)+")", "("+c+" / 2)", "abs("+c+")", "round("+c+")")
	case text:
		return g.oneOf("lower("+c+")", "("+c+" || "+other+")", "substr("+c+", 1, 1)", "CAST("+g.column(scope, integer)+" AS TEXT)")
	case boolean:
		return "(" + g.comparison(scope) + ")"
	case moment:
		return g.oneOf("("+c+" + "+g.interval()+")", g.bucket(c))
	}
	return c
}

func (g *generator) bucket(ts string) string {
	return g.oneOf("time_bucket("+g.interval()+", "+ts+")", "time_bucket("+g.interval()+", "+ts+")",
		"date_trunc('hour', "+ts+")", "time_bucket(INTERVAL '1 day', "+ts+", 'Europe/Berlin')")
}

func (g *generator) inequality() string { return g.oneOf(" < ", " <= ", " > ", " >= ") }

func (g *generator) operator() string {
	return g.oneOf(" < ", " <= ", " > ", " >= ", " <= ", " >= ", " <> ", " <> ", " = ")
}

// comparison leans to conditions that most rows meet, so that few results are empty.
func (g *generator) comparison(scope []column) string {
	k := g.kindIn(scope)
	c := g.column(scope, k)
	switch g.IntN(10) {
	case 0:
		return c + g.oneOf(" IS NOT NULL", " IS NOT NULL", " IS NULL")
	case 1:
		return c + " IS DISTINCT FROM " + g.constant(k)
	case 2:
		return g.column(scope, g.numberKind()) + g.maybe(30, " NOT") + " BETWEEN 0 AND 3"
	case 3:
		return g.column(scope, text) + g.oneOf(" LIKE 'a%'", " NOT LIKE '_b'", " ILIKE '%b'")
	case 4:
		return g.column(scope, integer) + g.oneOf(" IN (0, 1, 2, 4)", " NOT IN (1, 3)", " IN (1, 2, 3, NULL)")
	case 5:
		return g.column(scope, integer) + g.operator() + g.column(scope, double)
	}
	return c + g.operator() + g.constant(k)
}

func (g *generator) predicate(scope []column, depth int) string {
	switch choice := g.IntN(100); {
	case choice < 10:
		return "(" + g.predicate(scope, depth) + " OR " + g.comparison(scope) + ")"
	case choice < 20:
		return "(" + g.predicate(scope, depth) + " AND " + g.comparison(scope) + ")"
	case choice < 24:
		return "NOT (" + g.predicate(scope, depth) + ")"
	case choice < 36 && len(ofKind(scope, moment)) > 0:
		return g.rolling(g.column(scope, moment))
	case choice < 75 && depth > 0:
		return g.subqueryTest(scope, depth-1)
	}
	return g.comparison(scope)
}

func (g *generator) rolling(ts string) string {
	span := g.oneOf("INTERVAL '20 minutes'", "INTERVAL '45 minutes'", "INTERVAL '1 hour'")
	return g.oneOf(ts+" > now() - "+span, ts+" >= now() - "+span, ts+" <= now()", "now() - "+ts+" < "+span,
		ts+" BETWEEN now() - "+span+" AND now()", ts+" >= date_trunc('hour', now() - "+span+")", ts+" + "+g.interval()+" < now()")
}

func (g *generator) where(percent int, scope []column, depth int) string {
	if !g.chance(percent) {
		return ""
	}
	return " WHERE " + g.predicate(scope, depth)
}

// inner returns the FROM and WHERE of a subquery, which mostly refers to the outer row.
func (g *generator) inner(outer []column, depth int) source {
	s := g.source(depth)
	if g.chance(70) {
		s.sql += " WHERE " + g.condition(outer, s.columns)
		if g.chance(25) {
			// With the outer columns in scope, a subquery in here may reach two levels out.
			s.sql += " AND " + g.predicate(slices.Concat(s.columns, some(g, outer, g.IntN(4))), depth)
		}
	} else {
		s.sql += g.where(50, s.columns, depth)
	}
	return s
}

func (g *generator) subqueryTest(outer []column, depth int) string {
	s := g.inner(outer, depth)
	k := g.sharedKind(outer, s.columns)
	rows := "(SELECT " + g.expr(s.columns, k) + " FROM " + s.sql + ")"
	switch g.IntN(8) {
	case 0, 1:
		return g.maybe(40, "NOT ") + "EXISTS " + rows
	case 2, 3, 4:
		return g.column(outer, k) + g.maybe(45, " NOT") + " IN " + rows
	case 5:
		return g.column(outer, k) + g.inequality() + g.oneOf("ANY ", "ALL ") + rows
	case 6:
		// A mean that equals an exact value is itself exact, so this comparison is safe.
		return g.column(outer, double) + g.operator() + "(SELECT avg(" + g.column(s.columns, double) + ") FROM " + s.sql + ")"
	}
	value := g.scalar(s)
	return g.column(outer, value.kind) + g.operator() + value.sql
}

func (g *generator) scalar(s source) column {
	if g.chance(20) {
		k := g.kindIn(s.columns)
		c := g.column(s.columns, k)
		return column{"(SELECT " + c + " FROM " + s.sql + " ORDER BY 1" + g.direction() + " LIMIT 1)", k}
	}
	value := g.plainAggregate(s.columns)
	return column{"(SELECT " + value.sql + " FROM " + s.sql + ")", value.kind}
}
