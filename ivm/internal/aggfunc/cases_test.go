package aggfunc_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/aggfunc"
	"github.com/crocoedge/crocoedge/ivm/internal/operator"
)

func TestEdges(t *testing.T) {
	rows := []tuple{reading(0, 0, 1, 5, 0, "7"), reading(0, 1, 2, 5, 1, "oops"), reading(0, 2, math.Inf(1), 5, 2, "8")}
	for call, want := range map[string]string{
		"sum(w::BIGINT) FILTER (WHERE n <> 1)":               "[[15]]",
		"count(*) FILTER (WHERE NULL)":                       "[[0]]",
		"sum(n) FILTER (WHERE n > 0), avg(n)":                "[[3 1]]",
		"stddev(x)":                                          "stddev_samp is out of range",
		"var_pop(x) FILTER (WHERE n = 2)":                    "[[0]]",
		"var_pop(n * 1e200)":                                 "var_pop is out of range",
		"covar_pop(y, x), regr_avgx(y, x), regr_slope(x, n)": "[[NaN Infinity NaN]]",
		"corr(y, n), regr_r2(y, n), regr_slope(n, y)":        "[[NaN 1 NaN]]",
		"regr_coef(1, y, n, 2 * n), regr_fit_r2(n, y)":       "[[NULL NULL]]",
		"regr_coef(2, 1 + 3 * n * n, n, n * n)":              "[[3]]",
		"median(x), quantile_cont(x, 0.75)":                  "[[2 Infinity]]",
		"arg_max(n, y), arg_max(n, y ORDER BY n DESC)":       "[[0 2]]",
		"string_agg(repeat(w, 200000) ORDER BY n)":           "longer than 1048576 bytes",
		"sum(to_months(1000000000 + n))":                     "out of range for INTERVAL",
	} {
		got, err := ask(t, "SELECT "+call+" FROM s", rows)
		if text := fmt.Sprint(got, err); !strings.Contains(text, want) {
			t.Errorf("%s: got %s, want %s", call, text, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for call, want := range map[string]string{
		"first(x)":                             "needs ORDER BY",
		"string_agg(w)":                        "needs ORDER BY",
		"string_agg(DISTINCT w ORDER BY n)":    "may name only its arguments",
		"count(DISTINCT *)":                    "needs a value",
		"regr_slope(y, ts)":                    "epoch(...)",
		"corr(x)":                              "takes two arguments",
		"bool_or(x)":                           "needs a BOOLEAN",
		"quantile_cont(x, 1.5)":                "from -1 to 1",
		"quantile_cont(x, NULL)":               "from -1 to 1",
		"quantile_cont(x, y)":                  `"y"`,
		"quantile_cont(w, 0.5)":                "a number or a time",
		"percentile_cont(x, 0.5)":              "WITHIN GROUP",
		"regr_coef(2, y, x)":                   "from 0 (the intercept) to 1",
		"regr_fit_r2(y, x,x,x, x,x,x, x,x,x)":  "1 to 8 variables",
		"sum(x) FILTER (WHERE max(x) > 1)":     "not allowed",
		"arg_max(x, ts IGNORE NULLS)":          "IGNORE NULLS",
		"single(x)":                            "unknown function",
		"sum(x ORDER BY nowhere)":              "nowhere",
		"quantile_disc(x, 0.5 ORDER BY x ASC)": "ORDER BY",
	} {
		_, err := sql.Bind(load(t, ""), sql.Statement{Text: "SELECT " + call + " FROM s"}, 0)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", call, err, want)
		}
	}
}

func TestSingle(t *testing.T) {
	states, err := aggfunc.New([]plan.Call{{Func: "single", Args: []*expr.Expr{expr.Column(0, row.Text)}, Type: row.Text}}, false)
	must(t, err)
	s, a := states[0], row.TextValue("a")
	s.Append()
	for i, step := range []struct {
		value  row.Value
		weight int64
		want   row.Value
		fails  bool
	}{{a, 1, a, false}, {a, 1, null, true}, {a, -1, a, false}, {null, 1, null, true}, {a, -1, null, false}, {null, -1, null, false}} {
		arg := row.Vector{Type: row.Text}
		arg.Append(step.value)
		s.Add([]int32{0}, []row.Vector{arg}, []int64{step.weight})
		if got, err := s.Result(0); got != step.want || step.fails != (err != nil) {
			t.Errorf("step %d: got %v, %v", i, got, err)
		}
	}
}

func TestCallsShareState(t *testing.T) {
	size := func(calls string) int64 {
		v := newView(t, "SELECT "+calls+" FROM s", true)
		v.Push("s", batch(1, reading(0, 0, 1, 2, 3, "")))
		v.Commit(0, nil)
		return v.StateBytes()
	}
	if one, many := size("corr(y, x), median(x)"), size("corr(y, x), regr_slope(y, x), regr_coef(0, y, x), median(x), quantile_disc(x, 0.9)"); one != many {
		t.Errorf("%d bytes became %d", one, many)
	}
}

func TestExplainStatesCostAndGrowth(t *testing.T) {
	for _, c := range []struct {
		query string
		cost  operator.Cost
		grows string
	}{
		{"SELECT stddev(x), arg_max(x, ts), max(x), approx_count_distinct(w) FROM s GROUP BY g", operator.Constant, ""},
		{"SELECT median(x) FROM s GROUP BY g", operator.Logarithmic, "keeps every value"},
		{"SELECT count(DISTINCT x) FROM s", operator.Logarithmic, "count(DISTINCT x) keeps every value"},
		{"SELECT median(x) FROM s GROUP BY ts", operator.Logarithmic, "gains groups"},
		{"SELECT string_agg(w ORDER BY ts) FROM s", operator.Linear, "keeps every value"},
		{"SELECT max(a) FROM (SELECT avg(x) AS a FROM s GROUP BY g)", operator.Logarithmic, ""},
	} {
		g, err := operator.New(bind(t, c.query).Root, operator.Maintained, func(*row.Batch) {})
		must(t, err)
		step := g.Root
		for !strings.HasPrefix(step.Title, "aggregate") {
			step = step.Inputs[0]
		}
		if step.Cost != c.cost || !strings.Contains(step.Grows, c.grows) || c.grows == "" && step.Grows != "" {
			t.Errorf("%s: %+v", c.query, step)
		}
	}
}
