//go:build integration

package sql_test

import (
	"encoding/csv"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// TestQueriesMatchDuckDB runs each golden plan naively, and compares names and rows with DuckDB's.
func TestQueriesMatchDuckDB(t *testing.T) {
	c := load(t, schema)
	setup := "SET TimeZone = 'UTC'; CREATE TABLE r (room TEXT, ts TIMESTAMPTZ, temp DOUBLE, n BIGINT, ok BOOLEAN);" +
		"CREATE VIEW v AS SELECT room, max(temp) AS peak FROM r GROUP BY room;"
	tables := map[string][][]row.Value{}
	for i := range int64(9) {
		room := []row.Value{row.TextValue("kitchen"), row.TextValue("hall"), {}, row.TextValue("kitchen")}[i%4]
		ts := row.TimestampValue(now + i*25*row.Minute)
		values := []row.Value{room, ts, row.FloatValue(18.5 + float64(i*7%9)), row.IntValue(i), row.BoolValue(i%3 == 0), ts}
		if i == 5 {
			values[3], values[4] = row.Value{}, row.Value{}
		}
		tables["r"] = append(tables["r"], values)
		setup += strings.ReplaceAll(fmt.Sprintf("INSERT INTO r VALUES ('%v', '%v', %v, %v, %v);", room, ts, values[2], values[3], values[4]), "'NULL'", "NULL")
	}
	tables["v"] = run(t, c.Views[0].Plan, tables)
	inputs, _ := script(t, "queries.txt")
	for _, text := range inputs {
		q, err := sql.Bind(c, sql.Statement{Text: text}, now)
		if err != nil {
			t.Fatal(err)
		}
		got, want := answer(t, q, tables), duckDB(t, setup+text)
		if q.Order == nil {
			slices.Sort(got[1:])
			slices.Sort(want[1:])
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s\ngot  %q\nwant %q", text, got, want)
		}
	}
}

func duckDB(t *testing.T, script string) (lines []string) {
	out, err := exec.Command("duckdb", "-csv", "-nullvalue", "NULL", "-c", script).CombinedOutput()
	if err != nil {
		t.Fatalf("duckdb: %v\n%s", err, out)
	}
	records, err := csv.NewReader(strings.NewReader(string(out))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records {
		for i, field := range record {
			if f, err := strconv.ParseFloat(field, 64); err == nil && strings.Contains(field, ".") {
				record[i] = row.FloatValue(f).String()
			} else if at, ok := strings.CutSuffix(field, "+00"); ok {
				record[i] = strings.Replace(at, " ", "T", 1) + "Z"
			}
		}
		// DuckDB quotes these words in a column's name, and we do not.
		lines = append(lines, strings.NewReplacer(`"temp"`, "temp", `"DATE"`, "DATE").Replace(strings.Join(record, "|")))
	}
	return lines
}

func answer(t *testing.T, q *plan.Query, tables map[string][][]row.Value) []string {
	rows := slices.Clone(run(t, q.Root, tables))
	for _, key := range slices.Backward(q.Order) {
		slices.SortStableFunc(rows, func(a, b []row.Value) int {
			x, y := a[key.Column], b[key.Column]
			if nulls := x.IsNull() || y.IsNull(); nulls && key.NullsFirst || !nulls && key.Descending {
				return row.Compare(y, x)
			}
			return row.Compare(x, y)
		})
	}
	if rows = rows[q.Offset:]; q.Limit != plan.NoLimit {
		rows = rows[:q.Limit]
	}
	lines := []string{strings.Join(q.Schema().Names(), "|")}
	for _, values := range rows {
		var fields []string
		for _, v := range values[:q.Width] {
			fields = append(fields, v.String())
		}
		lines = append(lines, strings.Join(fields, "|"))
	}
	return lines
}

func run(t *testing.T, node plan.Node, tables map[string][][]row.Value) (rows [][]row.Value) {
	switch n := node.(type) {
	case *plan.Scan:
		return tables[n.Relation]
	case *plan.Values:
		return n.Rows
	case *plan.Filter:
		for _, values := range run(t, n.Input, tables) {
			if eval(t, values, n.Condition)[0].True() {
				rows = append(rows, values)
			}
		}
	case *plan.Project:
		for _, values := range run(t, n.Input, tables) {
			rows = append(rows, eval(t, values, n.Exprs...))
		}
	case *plan.Aggregate:
		groups := map[string][][]row.Value{}
		if len(n.Keys) == 0 {
			groups["[]"] = [][]row.Value{}
		}
		for _, values := range run(t, n.Input, tables) {
			key := fmt.Sprint(eval(t, values, n.Keys...))
			groups[key] = append(groups[key], values)
		}
		for _, group := range groups {
			var out []row.Value
			if len(group) > 0 {
				out = eval(t, group[0], n.Keys...)
			}
			for _, call := range n.Calls {
				out = append(out, aggregate(t, call, group))
			}
			rows = append(rows, out)
		}
	}
	return rows
}

func aggregate(t *testing.T, call plan.Call, group [][]row.Value) row.Value {
	if call.Args == nil {
		return row.IntValue(int64(len(group)))
	}
	var args []row.Value
	sum := 0.0
	for _, values := range group {
		if v := eval(t, values, call.Args...)[0]; !v.IsNull() {
			args, sum = append(args, v), sum+v.Float()
		}
	}
	switch {
	case call.Func == "count":
		return row.IntValue(int64(len(args)))
	case args == nil:
		return row.Value{}
	case call.Func == "min":
		return slices.MinFunc(args, row.Compare)
	case call.Func == "max":
		return slices.MaxFunc(args, row.Compare)
	case call.Func == "avg":
		return row.FloatValue(sum / float64(len(args)))
	case call.Type == row.Int:
		return row.IntValue(int64(sum))
	}
	return row.FloatValue(sum)
}

func eval(t *testing.T, values []row.Value, es ...*expr.Expr) (results []row.Value) {
	for _, e := range es {
		constant := e.Substitute(func(c *expr.Expr) *expr.Expr {
			return &expr.Expr{Kind: expr.KindConst, Type: c.Type, Value: values[c.Column]}
		})
		batch := row.NewBatch(nil)
		batch.AppendRow(nil, 1)
		vector, faults := expr.Compile(constant).Eval(batch)
		if len(faults) > 0 {
			t.Fatalf("%v: %v", e, faults)
		}
		results = append(results, vector.Value(0))
	}
	return results
}
