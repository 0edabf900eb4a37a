package ivm_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

func routedPlans(t *testing.T, queries []string) (plans []plan.Node) {
	text := "CREATE TABLE t (id BIGINT, s TEXT, x DOUBLE, n BIGINT);"
	for i, query := range queries {
		text += fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS %s;", i, query)
	}
	schema, err := sql.Load([]sql.Source{{Name: "schema", Text: text}})
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range schema.Views {
		plans = append(plans, v.Plan)
	}
	return plans
}

func routedRows(random *rand.Rand, schema row.Schema) *row.Batch {
	b := row.NewBatch(schema)
	for id := range int64(300) {
		values := []row.Value{
			row.IntValue(id), row.TextValue(string("0123456789x"[random.IntN(11)])),
			row.FloatValue([]float64{float64(random.IntN(20)) / 2, math.NaN()}[random.IntN(20)/19]), row.IntValue(random.Int64N(10)),
		}
		if column := 1 + random.IntN(12); column < len(values) {
			values[column] = row.Value{}
		}
		b.AppendRow(values, 1)
	}
	return b
}

func TestRouterGivesEachViewItsRows(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for filter, exact := range map[string]bool{
		"x > ?": true, "? >= x": true, "s = '?' AND x < ?": true, "x BETWEEN ? AND ?": true, "n = ? AND s = '?'": true,
		"x > ? AND x < ? AND x >= ?": true, "n IN (?, ?, ?) AND x >= ?": true,
		"x > ? AND n < ?": false, "s::BIGINT > ? AND n = ?": false, "x > ? AND s::BIGINT <> ?": false,
	} {
		queries := make([]string, 40)
		for i := range queries {
			for queries[i] = "SELECT sum(id) AS total FROM t WHERE " + filter; strings.Contains(queries[i], "?"); {
				queries[i] = strings.Replace(queries[i], "?", fmt.Sprint(random.IntN(10)), 1)
			}
		}
		plans := routedPlans(t, queries)
		routers := ivm.GroupViews(plans)
		if len(routers) != 1 || len(routers[0].Members) != len(plans) || !routers[0].Needs()[0] {
			t.Fatalf("%s: the views are not one group that reads id", filter)
		}
		for range 2 {
			b, got := routedRows(random, plan.Scans(plans[0])[0].Columns), map[int][]int64{}
			routers[0].Route(b, func(member int, rows *row.Batch) { got[member] = slices.Clone(rows.Cols[0].Ints) })
			for member, root := range plans {
				want := rowsThatMatter(root, b)
				missing := slices.ContainsFunc(want, func(id int64) bool { return !slices.Contains(got[member], id) })
				if missing || !slices.IsSorted(got[member]) || exact && len(got[member]) != len(want) {
					t.Fatalf("%s: got rows %v, want %v", queries[member], got[member], want)
				}
			}
		}
	}
}

func rowsThatMatter(root plan.Node, b *row.Batch) (ids []int64) {
	plan.Walk(root, func(n plan.Node) {
		if filter, ok := n.(*plan.Filter); ok {
			verdicts, faults := expr.Compile(filter.Condition).Eval(b)
			for i := range b.Len() {
				if verdicts.True(i) || slices.ContainsFunc(faults, func(f expr.Fault) bool { return f.Row == i }) {
					ids = append(ids, int64(i))
				}
			}
		}
	})
	return ids
}

func TestRouterLeavesOutViewsThatNeedEveryRow(t *testing.T) {
	routers := ivm.GroupViews(routedPlans(t, []string{
		"SELECT id FROM t", "SELECT id FROM t WHERE x > 1", "SELECT id FROM t WHERE n = 1",
		"SELECT id FROM t WHERE x > 2 UNION ALL SELECT id FROM t", "SELECT id FROM t WHERE x > 3",
	}))
	if len(routers) != 1 || !slices.Equal(routers[0].Members, []int{1, 4}) {
		t.Errorf("got %+v, want one group of views 1 and 4", routers)
	}
}
