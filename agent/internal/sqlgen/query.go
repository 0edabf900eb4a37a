package sqlgen

import (
	"fmt"
	"slices"
)

// query is a SELECT, whose columns are c0, c1 and so on.
type query struct {
	sql     string
	columns []column
	size    int
	key     []int
	keyed   bool
}

func selection(quantifier string, items []column, rest string, size int) query {
	q := query{size: size}
	var texts []string
	for i, item := range items {
		name := fmt.Sprint("c", i)
		texts, q.columns = append(texts, item.sql+" AS "+name), append(q.columns, column{name, item.kind})
	}
	q.sql = "SELECT " + quantifier + list(texts) + " FROM " + rest
	return q
}

// query returns a SELECT with up to depth levels of others inside it.
func (g *generator) query(depth int) query {
	switch choice := g.IntN(100); {
	case choice < 16:
		return g.projection(g.from(depth), depth)
	case choice < 22:
		return g.summary()
	case choice < 38:
		return g.groupBy(g.from(depth), depth)
	case choice < 48:
		return g.joinAggregate(depth)
	case choice < 52:
		return g.nestedAggregate(depth)
	case choice < 54:
		return g.hopping()
	case choice < 58:
		return g.projection(g.bandJoin(), depth)
	case choice < 61:
		return g.groupBy(g.bandJoin(), depth)
	case choice < 69:
		return g.setOperation(depth)
	case choice < 76:
		return g.topK(depth)
	case choice < 88:
		return g.windowed(g.from(depth), depth)
	case choice < 93:
		return g.streamWindow()
	}
	return g.with(depth)
}

// outputs returns a select list of exact values.
func (g *generator) outputs(scope []column, depth int) []column {
	items := some(g, exact(scope), 1+g.IntN(3))
	for len(items) < 2 || g.chance(35) {
		k := g.kindIn(scope)
		items = append(items, column{g.expr(scope, k), k})
	}
	if depth > 0 && g.chance(25) {
		items = append(items, g.scalar(g.inner(scope, depth-1)))
	} else if depth > 0 && g.chance(15) {
		items = append(items, column{"(" + g.subqueryTest(scope, depth-1) + ")", boolean})
	}
	return items
}

func (g *generator) projection(s source, depth int) query {
	items, rest := g.outputs(s.columns, depth), s.sql+g.where(60, s.columns, depth)
	if g.chance(25) {
		return selection("DISTINCT ", items, rest, s.size)
	}
	return selection("", append(items, some(g, ofKind(s.columns, approximate), 2)...), rest, s.size)
}

func (g *generator) with(depth int) query {
	name, first := g.name("w"), g.query(max(depth-1, 0))
	outside := g.named
	g.named = []query{{sql: name, columns: first.columns, size: first.size}}
	s := g.aliased(name, first.columns, first.size)
	if s.size < largeSize && g.chance(60) {
		s = g.join(s, 0)
	}
	q := pick(g, []func(source, int) query{g.projection, g.groupBy, g.windowed})(s, min(depth, 1))
	g.named = outside
	q.sql = "WITH " + name + " AS (" + first.sql + ") " + q.sql
	return q
}

func (g *generator) setOperation(depth int) query {
	kinds := some(g, []kind{integer, integer, text, double, moment}, 1+g.IntN(2))
	side := func() query {
		s := g.source(depth)
		var items []column
		for _, k := range kinds {
			items = append(items, column{g.expr(s.columns, k), k})
		}
		return selection("", items, s.sql+g.where(30, s.columns, 0), s.size)
	}
	q := side()
	for more := true; more; more = g.chance(20) {
		next := side()
		q.sql += g.oneOf(" UNION ", " UNION ", " INTERSECT ", " EXCEPT ") + g.maybe(50, "ALL ") + next.sql
		q.size += next.size
	}
	return q
}

func (g *generator) direction() string {
	return g.maybe(40, " DESC") + g.maybe(20, g.oneOf(" NULLS FIRST", " NULLS LAST"))
}

// totalOrder sorts by every column, so that only equal rows tie.
func (g *generator) totalOrder(columns []column) string {
	keys := spell(some(g, columns, len(columns)))
	for i := range keys {
		keys[i] += g.direction()
	}
	return "ORDER BY " + list(keys)
}

func (g *generator) topK(depth int) query {
	s := g.from(depth)
	q := selection(g.maybe(15, "DISTINCT "), g.outputs(s.columns, 0), s.sql+g.where(30, s.columns, depth), 4)
	if g.chance(30) {
		q = g.grouped(g.groupKeys(s.columns), []column{g.plainAggregate(s.columns)}, s.sql, 4)
	}
	q.sql += fmt.Sprint(" ", g.totalOrder(q.columns), " LIMIT ", 1+g.IntN(5), g.maybe(20, g.oneOf(" OFFSET 1", " OFFSET 2")))
	return q
}

// windowed gives all calls that count rows one total order over all that they and the select
// list read. Equal rows may then swap places without changing the result.
func (g *generator) windowed(s source, depth int) query {
	seen := some(g, exact(s.columns), 2+g.IntN(3))
	if len(seen) == 0 {
		return g.projection(s, depth)
	}
	partition := g.maybe(65, "PARTITION BY "+pick(g, seen).sql+" ")
	total := partition + g.totalOrder(seen)
	items := slices.Clone(seen)
	for range g.IntN(3) {
		items = append(items, g.rowCall(seen, total))
	}
	if g.chance(45) {
		items = append(items, g.peerCall(seen, partition))
	}
	rest := s.sql + g.where(25, s.columns, depth)
	if len(items) == len(seen) || g.chance(15) {
		rest += " QUALIFY " + g.oneOf("row_number() OVER ("+total+")", "row_number() OVER ("+total+")",
			g.oneOf("rank", "dense_rank")+"() OVER ("+partition+g.totalOrder(seen[:1])+")") + g.oneOf(" = 1", " <= 2", " < 4", " > 1")
	}
	return selection("", items, rest, s.size)
}

func (g *generator) rowCall(seen []column, window string) column {
	c, over := pick(g, seen), " OVER ("+window+")"
	framed := " OVER (" + window + " ROWS " + g.frame("1", "2") + ")"
	switch g.IntN(8) {
	case 0:
		return column{g.oneOf("row_number()", "ntile(3)") + over, integer}
	case 1, 2, 3:
		return column{g.oneOf("lag(", "lag(", "lead(") + c.sql + g.oneOf("", "", ", 2", ", 1, "+g.constant(c.kind), " IGNORE NULLS") + ")" + over, c.kind}
	case 4:
		return column{g.oneOf("first_value("+c.sql, "last_value("+c.sql, "nth_value("+c.sql+", 2") + g.maybe(25, " IGNORE NULLS") + ")" + framed, c.kind}
	}
	call := g.windowAggregate(seen)
	return column{call.sql + framed, call.kind}
}

// peerCall returns a call that treats tied rows alike, so that its order need not be total.
func (g *generator) peerCall(seen []column, partition string) column {
	by := pick(g, seen)
	window, call := partition+"ORDER BY "+by.sql+g.direction(), g.windowAggregate(seen)
	switch choice := g.IntN(8); {
	case choice == 0:
		call = column{g.oneOf("rank()", "dense_rank()"), integer}
	case choice == 1:
		call = column{g.oneOf("percent_rank()", "cume_dist()"), approximate}
	case choice == 2:
		window = partition
	case choice == 3:
		window += " GROUPS " + g.frame("1", "2")
	case choice < 7 && by.kind == moment:
		window += " RANGE " + g.frame("INTERVAL '5 minutes'", "INTERVAL '20 minutes'")
	case choice < 7 && by.kind <= double:
		window += " RANGE " + g.frame("1", "2")
	}
	return column{call.sql + " OVER (" + window + ")", call.kind}
}

func (g *generator) windowAggregate(seen []column) column {
	call := g.plainAggregate(seen)
	if g.chance(30) {
		call = column{g.oneOf("avg", "avg", "var_pop", "median") + "(" + g.column(seen, g.numberKind()) + ")", approximate}
	}
	call.sql += g.maybe(10, " FILTER (WHERE "+g.comparison(seen)+")")
	return call
}

func (g *generator) frame(near, far string) string {
	edges := []string{"UNBOUNDED PRECEDING", far + " PRECEDING", near + " PRECEDING", "CURRENT ROW", near + " FOLLOWING", far + " FOLLOWING", "UNBOUNDED FOLLOWING"}
	if g.chance(40) {
		return "BETWEEN " + pick(g, edges[:3]) + " AND CURRENT ROW"
	}
	start := g.IntN(len(edges) - 1)
	return "BETWEEN " + edges[start] + " AND " + pick(g, edges[max(start, 1):])
}

// streamWindow follows event time, so with a lateness the window forgets old rows.
func (g *generator) streamWindow() query {
	s := g.stream()
	seen := []column{{s.alias + ".g", text}, {s.alias + ".ts", moment}, {s.alias + ".x", double}}
	partition := g.maybe(70, "PARTITION BY "+seen[0].sql+" ")
	call := g.rowCall(seen, partition+"ORDER BY "+seen[1].sql+", "+seen[2].sql+", "+seen[0].sql)
	if g.chance(25) {
		call = g.windowAggregate(seen)
		call.sql += " OVER (" + partition + "ORDER BY " + seen[1].sql + " RANGE " + g.frame("INTERVAL '5 minutes'", "INTERVAL '20 minutes'") + ")"
	}
	return selection("", append(seen, call), s.sql, s.size)
}
