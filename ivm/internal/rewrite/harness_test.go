package rewrite_test

import (
	"bytes"
	"fmt"
	"maps"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
	"github.com/crocoedge/crocoedge/ivm/internal/operator"
)

const schema = `
CREATE TABLE a (k BIGINT, j BIGINT, x DOUBLE, s TEXT);
CREATE TABLE b (k BIGINT, j BIGINT, x DOUBLE, s TEXT);
CREATE TABLE c (k BIGINT, j BIGINT, x DOUBLE, s TEXT);
CREATE STREAM readings (device BIGINT, ts TIMESTAMP EVENT TIME, v DOUBLE) WITH (topic = 'r', lateness = '1 hour');
`

var table = row.Schema{{Type: row.Int}, {Type: row.Int}, {Type: row.Float}, {Type: row.Text}}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func bind(t testing.TB, query string) plan.Node {
	t.Helper()
	c, err := sql.Load([]sql.Source{{Text: schema + "CREATE MATERIALIZED VIEW v AS " + query}})
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return c.Views[0].Plan
}

func newView(t testing.TB, root plan.Node) *ivm.View {
	t.Helper()
	v, err := ivm.NewView(root)
	must(t, err)
	return v
}

func batch(columns row.Schema, weight int64, rows ...[]row.Value) *row.Batch {
	b := row.NewBatch(columns)
	for _, r := range rows {
		b.AppendRow(r, weight)
	}
	return b
}

func tuple(k, j int, x float64, s string) []row.Value {
	return []row.Value{row.IntValue(int64(k)), row.IntValue(int64(j)), row.FloatValue(x), row.TextValue(s)}
}

type bag map[string]int64

func (m bag) add(b *row.Batch) {
	for i, weight := range b.Weights {
		key := fmt.Sprintf("%q", b.Row(i, nil))
		if m[key] += weight; m[key] == 0 {
			delete(m, key)
		}
	}
}

func contents(v *ivm.View) bag {
	m := bag{}
	for b := range v.Rows() {
		m.add(b)
	}
	return m
}

func requireSame(t *testing.T, what string, got, want bag) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

type database map[string][][]row.Value

// asBound runs a plan from scratch without rewriting it, and also returns how many rows failed.
func (db database) asBound(t *testing.T, root plan.Node) (bag, int64) {
	m := bag{}
	g, err := operator.New(root, operator.Once, m.add)
	must(t, err)
	for _, input := range g.Inputs {
		g.Push(input.Relation, batch(table, 1, db[input.Relation]...))
	}
	g.Flush(0)
	failed, _ := g.Faults.Summary()
	return m, failed
}

func (db database) query(t *testing.T, root plan.Node) (*row.Batch, error) {
	q, err := ivm.NewQuery(&plan.Query{Root: root, Width: len(root.Schema()), Limit: plan.NoLimit}, 0)
	must(t, err)
	for _, input := range q.Inputs() {
		_ = q.Push(input.Relation, batch(table, 1, db[input.Relation]...)) // Finish repeats the error
	}
	return q.Finish(0)
}

func reloaded(t *testing.T, root plan.Node, v *ivm.View) *ivm.View {
	var state bytes.Buffer
	must(t, v.Save(&state))
	v = newView(t, root)
	must(t, v.Load(&state))
	return v
}
