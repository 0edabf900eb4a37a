package engines

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// grouping writes the calls of one aggregate. Some need a first pass over each group, as window functions.
type grouping struct {
	*query
	input         rows
	keys, windows []string
}

func (q *query) aggregate(n *plan.Aggregate, used []bool) rows {
	readers := slices.Clone(n.Keys)
	for i, call := range n.Calls {
		if used[len(n.Keys)+i] {
			readers = append(append(readers, call.Args...), call.Filter)
		}
	}
	g := &grouping{query: q, input: q.input(n.Input, nil, readers...)}
	if slices.ContainsFunc(g.input.columns, func(c string) bool { return strings.Contains(c, "(") }) {
		g.input = q.step(g.input, n.Input.Schema().Names(), "")
	}
	var ordinals []string
	for i, key := range n.Keys {
		g.keys, ordinals = append(g.keys, q.expr(key, g.input.columns)), append(ordinals, strconv.Itoa(i+1))
	}
	r := rows{from: g.input.from, where: g.input.where, columns: append(slices.Clone(g.keys), make([]string, len(n.Calls))...)}
	for i, call := range n.Calls {
		if used[len(n.Keys)+i] {
			r.columns[len(n.Keys)+i] = g.call(call)
		}
	}
	if g.windows != nil {
		items := []string{"*"}
		for i, value := range g.windows {
			items = append(items, value+" AS "+g.windowName(i))
		}
		r.from, r.where = q.addStep("SELECT "+strings.Join(items, ",\n    ")+"\n  "+r.clauses()), ""
	}
	if ordinals == nil {
		return q.step(r, n.Columns.Names(), "")
	}
	return q.step(r, n.Columns.Names(), " GROUP BY "+strings.Join(ordinals, ", "))
}

func (g *grouping) windowName(i int) string { return g.quote(fmt.Sprintf("_pass%d", i+1)) }

func (g *grouping) firstPass(value string) string {
	if !slices.Contains(g.windows, value) {
		g.windows = append(g.windows, value)
	}
	return g.windowName(slices.Index(g.windows, value))
}

// everywhere lists the aggregates that all the engines have, and exceptTrino some more.
var (
	everywhere  = strings.Fields("count sum avg min max var_pop var_samp stddev_pop stddev_samp covar_pop covar_samp corr regr_slope regr_intercept")
	exceptTrino = strings.Fields("regr_count regr_avgx regr_avgy regr_sxx regr_sxy regr_syy regr_r2 mode approx_count_distinct")
)

func (g *grouping) call(c plan.Call) string {
	args, filter := g.exprs(c.Args, g.input.columns), ""
	if c.Filter != nil {
		filter = g.expr(c.Filter, g.input.columns)
	}
	name, list := c.Func, strings.Join(args, ", ")
	switch {
	case name == "pooled_mean":
		return fmt.Sprintf("(sum(%[1]s * %[2]s) / nullif(sum(%[1]s), 0))", args[0], args[1])
	case name == "pooled_products":
		return g.pooledProducts(args)
	case name == "first" || name == "any_value" || strings.HasPrefix(name, "arg_"):
		return g.pick(c, args, filter)
	case name == "count" && args == nil:
		list = "*"
	case slices.Contains(everywhere, name), g.Engine != Trino && slices.Contains(exceptTrino, name):
	case g.Engine == DuckDB && (name == "avg_timestamp" || name == "avg_interval"):
		name = "avg"
	case g.Engine == DuckDB && name == "string_agg":
		list = fmt.Sprintf("%s, %s ORDER BY %s", args[0], g.textOf(c.Params[len(c.Params)-1].S), strings.Join(orderOf(c, args), ", "))
	case g.Engine == DuckDB && strings.HasPrefix(name, "quantile_"):
		fraction := c.Params[0].Float()
		if c.Params[1].True() {
			fraction = -fraction
		}
		list += ", " + strconv.FormatFloat(fraction, 'f', -1, 64)
	case g.Engine == Spark && name == "quantile_cont" && c.Type == row.Float && !c.Params[1].True():
		name, list = "percentile", list+", "+g.constant(c.Params[0], row.Float)
	default:
		refuse("%s has no exact %s", g.Engine, name)
	}
	if c.Distinct {
		list = "DISTINCT " + list
	}
	text := name + "(" + list + ")"
	if filter != "" {
		text += " FILTER (WHERE " + filter + ")"
	}
	if name == "sum" && c.Type == row.Int && g.Engine == DuckDB {
		return "CAST(" + text + " AS BIGINT)"
	}
	return text
}

// pooledProducts takes deviations from a first estimate of each mean, and then corrects for that estimate's error.
func (g *grouping) pooledProducts(args []string) string {
	n, whole := args[0], window(g.keys, nil)
	deviation := func(mean, rest string) string {
		estimate := g.firstPass(fmt.Sprintf("sum(%[1]s * %[2]s) %[3]s / nullif(sum(%[1]s) %[3]s, 0)", n, mean, whole))
		return fmt.Sprintf("(%s - %s + %s)", mean, estimate, rest)
	}
	x, y := deviation(args[1], args[2]), deviation(args[3], args[4])
	products := fmt.Sprintf("(sum(%[1]s * %[2]s * %[3]s) - sum(%[1]s * %[2]s) * sum(%[1]s * %[3]s) / nullif(sum(%[1]s), 0))", n, x, y)
	if x == y {
		return "abs" + products // Rounding may leave it just below 0.
	}
	return products
}

func orderOf(c plan.Call, args []string) (order []string) {
	for i, key := range args[1:] {
		order = append(order, sortKey(key, c.Params[2*i].True(), c.Params[2*i+1].True()))
	}
	return order
}

// pick breaks ties by the least value, as a gateway does and no engine's own function would.
func (g *grouping) pick(c plan.Call, args []string, filter string) string {
	eligible := rows{where: filter}
	if c.Func == "any_value" || c.Func == "arg_min" || c.Func == "arg_max" {
		eligible = eligible.and(args[0] + " IS NOT NULL")
	}
	if strings.HasPrefix(c.Func, "arg_") {
		eligible = eligible.and(args[1] + " IS NOT NULL")
	}
	value, order := args[0], append(orderOf(c, args), sortKey(args[0], false, false))
	if eligible.where != "" {
		value = fmt.Sprintf("CASE WHEN %s THEN %s END", eligible.where, value)
		order = append([]string{fmt.Sprintf("CASE WHEN %s THEN 0 ELSE 1 END", eligible.where)}, order...)
	}
	return "max(" + g.firstPass("first_value("+value+") "+window(g.keys, order)) + ")"
}

func (q *query) exprs(list []*expr.Expr, columns []string) (texts []string) {
	for _, e := range list {
		texts = append(texts, q.expr(e, columns))
	}
	return texts
}
