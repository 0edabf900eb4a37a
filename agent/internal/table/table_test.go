package table

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
)

func newTable(t *testing.T, key string) *Table {
	c, err := sql.Load([]sql.Source{{Text: "CREATE TABLE t (note TEXT, n BIGINT, name TEXT, x DOUBLE" + key + ")"}})
	if err != nil {
		t.Fatal(err)
	}
	return New(c.Tables[0])
}

func sample(rng *rand.Rand) []row.Value {
	return []row.Value{
		row.TextValue(fmt.Sprint(rng.IntN(2))), row.IntValue(rng.Int64N(4)), row.TextValue("ab\x00"[:rng.IntN(4)]), row.FloatValue(float64(rng.IntN(2))),
	}
}

func requireRows(t *testing.T, table *Table, want map[string]int) {
	t.Helper()
	got := map[string]int{}
	for b := range table.Rows([]bool{true, true, true, true}) {
		for i := range b.Len() {
			got[fmt.Sprintf("%q", b.Row(i, nil))]++
		}
	}
	if !maps.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestMessagesLeaveTheLastRowOfEachKey(t *testing.T) {
	rng, table, byKey := rand.New(rand.NewPCG(1, 1)), newTable(t, ", PRIMARY KEY (name, n)"), map[[2]row.Value]string{}
	for step := range 3000 {
		rows := row.NewBatch(table.def.Columns)
		for range rng.IntN(3) {
			values := sample(rng)
			rows.AppendRow(values, 1)
			byKey[[2]row.Value{values[2], values[1]}] = fmt.Sprintf("%q", values)
		}
		changes, err := table.Upsert(rows)
		if err != nil {
			t.Fatal(err)
		}
		table.Apply(changes)
		gone := sample(rng)
		table.Apply(table.DeleteKey([]row.Value{gone[2], gone[1]}))
		if delete(byKey, [2]row.Value{gone[2], gone[1]}); step%50 == 0 {
			want := map[string]int{}
			for _, spelled := range byKey {
				want[spelled]++
			}
			requireRows(t, table, want)
		}
	}
}

func TestATableWithoutAKeyCountsCopies(t *testing.T) {
	rng, table, want := rand.New(rand.NewPCG(1, 1)), newTable(t, ""), map[string]int{}
	for range 6000 {
		values, changes := sample(rng), row.NewBatch(table.def.Columns)
		spelled, weight := fmt.Sprintf("%q", values), 1
		if want[spelled] > rng.IntN(3) {
			weight = -1
		}
		changes.AppendRow(values, int64(weight))
		table.Apply(changes)
		if want[spelled] += weight; want[spelled] == 0 {
			delete(want, spelled)
		}
	}
	requireRows(t, table, want)
}

func TestReplacingARowAllocatesOnlyTheRow(t *testing.T) {
	table := newTable(t, ", PRIMARY KEY (name, n)")
	rows := row.NewBatch(table.def.Columns)
	rows.AppendRow([]row.Value{row.TextValue("a note"), row.IntValue(1), row.TextValue("a name"), row.FloatValue(0)}, 1)
	if n := testing.AllocsPerRun(100, func() {
		rows.Cols[3].Floats[0]++
		changes, _ := table.Upsert(rows)
		table.Apply(changes)
	}); n != 1 {
		t.Errorf("%v allocations", n)
	}
}
