//go:build integration

package window_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/ivm"
)

// randomSelect gives one whole number for each row. Where the order of peers would show, id decides it.
func randomSelect(r *rand.Rand) string {
	unit, key := oneOf(r, "ROWS", "RANGE", "GROUPS"), oneOf(r, "ts", "level", "value")
	nulls := oneOf(r, "", " IGNORE NULLS")
	call := oneOf(r, "rank()", "dense_rank()", "percent_rank()", "cume_dist()", "count(*)", "count(DISTINCT value)", "sum(value)",
		"avg(value)", "min(value)", "max(level)", "median(value)", "var_pop(value)", "max(value) FILTER (level > 0)", "sum(value) FILTER (id > 9)")
	order := key + oneOf(r, "", " DESC") + oneOf(r, "", " NULLS FIRST")
	if unit == "ROWS" {
		order += ", id"
		call = oneOf(r, call, "row_number()", "ntile(4)", "ntile(50)", "lag(value"+nulls+")", "lead(value, 2, id"+nulls+")", "lag(value, 0)",
			"first_value(value"+nulls+")", "last_value(value"+nulls+")", "nth_value(value, 2"+nulls+")")
	}
	offset := func() string {
		switch {
		case unit != "RANGE":
			return fmt.Sprint(r.IntN(3))
		case key == "ts":
			return oneOf(r, "INTERVAL '1 day'", "INTERVAL '158 hours'", "INTERVAL '1 month'", "INTERVAL '1 month 237 hours'")
		}
		// With 0, DuckDB stops at the row itself and so gives peers different frames.
		return fmt.Sprint(1 + r.IntN(3))
	}
	start := r.IntN(4)
	if start == 3 { // DuckDB's count(*) is negative where such a frame ends before it starts
		call = strings.Replace(call, "count(*)", "count(id)", 1)
	}
	edge := func(kind int) string {
		return []string{"UNBOUNDED PRECEDING", offset() + " PRECEDING", "CURRENT ROW", offset() + " FOLLOWING", "UNBOUNDED FOLLOWING"}[kind]
	}
	over := fmt.Sprintf("OVER (%s ORDER BY %s %s BETWEEN %s AND %s)", oneOf(r, "", "PARTITION BY device"), order, unit, edge(start), edge(max(start, 1+r.IntN(4))))
	if r.IntN(10) == 0 {
		return fmt.Sprintf("SELECT id, 0 FROM t QUALIFY row_number() OVER (PARTITION BY device ORDER BY %s, id) %s 3", order, oneOf(r, "<", "<=", "="))
	}
	return fmt.Sprintf("SELECT id, CAST(round(%s %s * 997.0137) AS BIGINT) FROM t", call, over)
}

func TestViewsAndQueriesMatchDuckDB(t *testing.T) {
	const definition = "CREATE TABLE t (id BIGINT, device TEXT, ts TIMESTAMPTZ, level DOUBLE, value BIGINT);"
	r, catalog := rand.New(rand.NewPCG(5, 6)), must(sql.Load([]sql.Source{{Text: definition}}))
	script := "SET TimeZone = 'UTC'; SET threads = 1;" + definition
	rows := row.NewBatch(slices.Concat(row.Schema{{Type: row.Int}}, columns[:arrival]))
	for id := range int64(40) {
		made := record{row.IntValue(id), row.TextValue(oneOf(r, "a", "b")), row.TimestampValue(r.Int64N(30) * tick), row.FloatValue(float64(r.IntN(9)-2) / 2), row.IntValue(r.Int64N(6))}
		if c := 1 + r.IntN(6); c < len(made) {
			made[c] = row.Value{}
		}
		rows.AppendRow(made, 1)
		script += strings.ReplaceAll(fmt.Sprintf("INSERT INTO t VALUES (%v, '%v', '%v', %v, %v);\n", made[0], made[1], made[2], made[3], made[4]), "'NULL'", "NULL")
	}
	var selects []string
	for range 4 * *seeds {
		selects = append(selects, randomSelect(r))
		script += selects[len(selects)-1] + "; SELECT 'end';\n"
	}
	duckdb := exec.Command("duckdb", "-bail", "-csv", "-noheader", "-nullvalue", "NULL")
	duckdb.Stdin = strings.NewReader(script)
	out, err := duckdb.CombinedOutput()
	if err != nil {
		t.Fatalf("duckdb: %v\n%s", err, out[max(len(out)-500, 0):])
	}
	answers := strings.Split(string(out), "end\n")
	for i, text := range selects {
		q, err := sql.Bind(catalog, sql.Split(sql.Source{Text: text})[0], 0)
		if err != nil {
			t.Fatal(err)
		}
		query, view := must(ivm.NewQuery(q, 0)), must(ivm.NewView(q.Root))
		must(0, query.Push("t", rows))
		for _, at := range r.Perm(rows.Len()) {
			one := row.NewBatch(slices.Concat(row.Schema{{Type: row.Int}}, columns[:arrival]))
			one.AppendPicked(rows, []int32{int32(at)})
			view.Push("t", one)
			view.Commit(0, func(*row.Batch) {})
		}
		want, held := slices.Sorted(strings.FieldsSeq(answers[i])), row.NewBatch(q.Root.Schema())
		for b := range view.Rows() {
			held.AppendBatch(b)
		}
		for kind, b := range map[string]*row.Batch{"query": must(query.Finish(0)), "view": held} {
			if got := pairs(b); !slices.Equal(got, want) {
				t.Errorf("%s %s\ngot  %v\nwant %v", kind, text, got, want)
			}
		}
	}
}

func pairs(b *row.Batch) (lines []string) {
	for i := range b.Len() {
		lines = append(lines, fmt.Sprint(b.Cols[0].Value(i), ",", b.Cols[1].Value(i)))
	}
	slices.Sort(lines)
	return lines
}
