package sqlgen

import (
	"fmt"
	"slices"
)

// plainAggregate returns an exact call that also works with OVER.
func (g *generator) plainAggregate(scope []column) column {
	switch k := g.kindIn(scope); g.IntN(6) {
	case 0:
		return column{"count(*)", integer}
	case 1:
		return column{"count(" + g.maybe(40, "DISTINCT ") + g.expr(scope, k) + ")", integer}
	case 2, 3:
		return column{g.oneOf("min(", "max(") + g.expr(scope, k) + ")", k}
	}
	k := g.numberKind()
	return column{"sum(" + g.maybe(10, "DISTINCT ") + g.expr(scope, k) + ")", k}
}

// aggregate returns a call of any function, with or without FILTER.
func (g *generator) aggregate(scope []column) column {
	condition, filter := "true", ""
	if g.chance(20) {
		condition = g.comparison(scope)
		filter = " FILTER (WHERE " + condition + ")"
	}
	k := g.kindIn(scope)
	value, x, y := g.column(scope, k), g.expr(scope, g.numberKind()), g.expr(scope, g.numberKind())
	call := g.plainAggregate(scope)
	switch g.IntN(22) {
	case 0, 1:
		call = column{"avg(" + g.maybe(10, "DISTINCT ") + x + ")", approximate}
	case 2:
		call = column{g.oneOf("var_samp", "var_pop", "stddev_samp", "stddev_pop") + "(" + x + ")", approximate}
	case 3, 4:
		call = column{g.oneOf("covar_pop", "covar_samp", "corr", "regr_slope", "regr_intercept", "regr_r2", "regr_count",
			"regr_avgx", "regr_avgy", "regr_sxx", "regr_sxy", "regr_syy") + "(" + y + ", " + x + ")", approximate}
	case 5:
		call = column{g.oneOf("median("+x+")", "quantile_cont("+x+", 0.25)", "quantile_cont("+x+", 0.9)"), approximate}
	case 6:
		call = column{"quantile_disc(" + value + ", " + g.oneOf("0.25", "0.5", "1") + ")", k}
	case 7:
		call = column{g.oneOf("bool_and(", "bool_or(") + g.comparison(scope) + ")", boolean}
	case 8:
		call = column{either("approx_count_distinct(", "count(DISTINCT ") + value + ")", integer} // Exact for so few.
	case 9:
		call = column{g.oneOf("first(", "last(") + value + " ORDER BY " + x + g.direction() + ", " + value + ")", k}
	case 10:
		word := g.column(scope, text)
		call = column{"string_agg(" + word + ", '-' ORDER BY " + word + g.direction() + ")", text}
	case 11, 12:
		// DuckDB breaks ties by row order, so it is asked for our rule: the least value.
		end := pick(g, [][2]string{{"arg_min", "ASC"}, {"arg_max", "DESC"}})
		return column{either(fmt.Sprintf("%s(%s, %s)%s", end[0], value, x, filter),
			fmt.Sprintf("first(%s ORDER BY %s %s, %[1]s) FILTER (WHERE %[1]s IS NOT NULL AND %[2]s IS NOT NULL AND (%[4]s))", value, x, end[1], condition)), k}
	case 13:
		n := g.column(scope, integer)
		return column{either("mode("+n+")"+filter,
			"list_sort([{'n': -e.value::BIGINT, 'v': e.key} FOR e IN map_entries(histogram("+n+")"+filter+")])[1].v"), integer}
	case 14:
		// DuckDB has no fit on several variables, but on one it is a line.
		return column{either("regr_coef(1, "+y+", "+x+")"+filter, "nullif(regr_slope("+y+", "+x+")"+filter+", 'NaN')"), approximate}
	}
	return column{call.sql + filter, call.kind}
}

func (g *generator) groupKeys(scope []column) (keys []column) {
	for _, c := range some(g, exact(scope), pick(g, []int{0, 1, 1, 1, 2})) {
		switch {
		case c.kind == moment && g.chance(15):
			c = column{"CAST(" + c.sql + " AS DATE)", date}
		case c.kind == moment && g.chance(80):
			c.sql = g.bucket(c.sql)
		case c.kind == integer && g.chance(20):
			c.sql = "(" + c.sql + " % 2)"
		}
		keys = append(keys, c)
	}
	return keys
}

// grouped selects keys and calls from the rest of a query, up to its GROUP BY.
func (g *generator) grouped(keys, calls []column, rest string, size int) query {
	q := selection("", slices.Concat(keys, calls), rest, 1)
	q.keyed = true
	if len(keys) > 0 {
		q.sql += " GROUP BY " + g.oneOf("ALL", list(spell(keys)))
		q.size = min(size, 5*len(keys))
	}
	for i := range keys {
		q.key = append(q.key, i)
	}
	return q
}

func (g *generator) calls(scope []column) (calls []column) {
	for range 1 + g.IntN(3) {
		calls = append(calls, g.aggregate(scope))
	}
	return calls
}

func (g *generator) groupBy(s source, depth int) query {
	q := g.grouped(g.groupKeys(s.columns), g.calls(s.columns), s.sql+g.where(35, s.columns, depth), s.size)
	if g.chance(20) {
		test := g.plainAggregate(s.columns)
		q.sql += " HAVING " + g.oneOf("count(*) > 1", "count(*) % 2 = 1", test.sql+g.operator()+g.constant(test.kind))
	}
	return q
}

// summary is the everyday view, for which a stale read has finite bounds.
func (g *generator) summary() query {
	s := g.stream()
	calls := []column{g.plainAggregate(s.columns), {"avg(" + g.expr(s.columns, double) + ")", approximate}, {"count(*)", integer}}
	return g.grouped(g.groupKeys(s.columns), some(g, calls, 2), s.sql+g.where(40, s.columns, 0), s.size)
}

// hopping gives DuckDB, which has no hop_bucket, a row for each window.
func (g *generator) hopping() query {
	s, step := g.stream(), pick(g, []int{10, 15})
	size, ts := pick(g, []int{20, 30, 45}), s.alias+".ts"
	start := fmt.Sprintf("time_bucket(INTERVAL '%d minutes', %s) - to_minutes(%[1]d * hops.i)", step, ts)
	key := column{either(fmt.Sprintf("hop_bucket(INTERVAL '%d minutes', INTERVAL '%d minutes', %s)", size, step, ts), start), moment}
	rest := s.sql + either("", fmt.Sprintf(", range(5) hops(i) WHERE %s < %s + to_minutes(%d)", ts, start, size))
	return g.grouped([]column{key}, g.calls(s.columns), rest, s.size)
}

// joinAggregate sums products over equijoins: the shape that the optimizer turns into a tree of views.
func (g *generator) joinAggregate(depth int) query {
	parts := []source{g.base()}
	rest, scope := parts[0].sql, parts[0].columns
	for range 1 + g.IntN(3) {
		next, earlier := g.base(), pick(g, parts)
		key := pick(g, [][2]string{{"k", "k"}, {"g", "g"}, {"a", "k"}, {"a", "a"}})
		rest += fmt.Sprintf(" JOIN %s ON %s.%s = %s.%s", next.sql, earlier.alias, key[0], next.alias, key[1])
		if g.chance(10) {
			rest += " AND " + g.column(scope, integer) + " = " + next.alias + ".a"
		}
		parts, scope = append(parts, next), slices.Concat(scope, next.columns)
	}
	calls := some(g, []column{{"count(*)", integer}, g.plainAggregate(scope)}, g.IntN(2))
	for range 1 + g.IntN(2) {
		k := g.numberKind()
		factors := some(g, parts, 2)
		term := g.expr(factors[0].columns, k) + g.maybe(80, g.oneOf(" * ", " * ", " + ", " - ")+g.expr(factors[1].columns, pick(g, []kind{k, integer})))
		call := pick(g, []column{{"sum(" + term + ")", k}, {"sum(" + term + ")", k}, {"avg(" + term + ")", approximate}, {"count(" + term + ")", integer}})
		call.sql += g.maybe(15, " FILTER (WHERE "+g.comparison(scope)+")")
		calls = append(calls, call)
	}
	where := g.where(35, pick(g, parts).columns, depth)
	if other := g.base(); g.chance(25) {
		where = " WHERE " + g.column(scope, integer) + " IN (SELECT " + g.expr(other.columns, integer) + " FROM " + other.sql + g.where(50, other.columns, 0) + ")"
	}
	return g.grouped(g.groupKeys(scope), calls, rest+where, largeSize)
}

// nestedAggregate keeps the rows whose running total is beyond a share of the whole.
func (g *generator) nestedAggregate(depth int) query {
	r := pick(g, g.relations)
	outer, below, all := g.scan(r), g.scan(r), g.scan(r)
	total, by := g.oneOf("count(*)", "sum(a)", "sum(x)"), g.oneOf(".x", ".a", ".ts")
	same := g.maybe(30, " AND "+below.alias+".g = "+outer.alias+".g")
	rest := fmt.Sprintf("%s WHERE (SELECT %s FROM %s WHERE %s%s%s%s)%s%s * (SELECT %[2]s FROM %[10]s)",
		outer.sql, total, below.sql, below.alias+by, g.inequality(), outer.alias+by, same, g.inequality(), g.oneOf("0.25e0", "0.5e0"), all.sql)
	if g.chance(50) {
		return selection("", g.outputs(outer.columns, depth), rest, relationSize)
	}
	return g.grouped(g.groupKeys(outer.columns), g.calls(outer.columns), rest, relationSize)
}
