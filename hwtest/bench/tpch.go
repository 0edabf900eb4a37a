//go:build linux

package main

import (
	"flag"
	"runtime"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/ivm"
)

var tpchScale = flag.Float64("tpch.scale", 0.1, "the scale factor of the scenario tpch")

// Each replacement is a delete and an insert, of a row or of an order with its lines.
const tpchReplacementsInBatches, tpchReplacementsSingly = 400_000, 100_000

// benchTPCH takes each view through the same history, from full tables. It counts only changes to tables that the view reads.
func benchTPCH(b *bench) {
	if *tpchScale < 0.02 {
		b.Fatalf("-tpch.scale is %v, and must be at least 0.02 for every query to have an answer", *tpchScale)
	}
	final, nowhere := newTPCHData(*tpchScale), func(int, []row.Value, int64) {}
	final.change(tpchReplacementsInBatches, nowhere)
	final.change(tpchReplacementsSingly, nowhere)
	truth := tpchTruth(b, final)
	for _, q := range tpchQueries(*tpchScale) {
		data, v := newTPCHData(*tpchScale), newTPCHView(b, q)
		data.contents(v.add)
		v.play(row.BatchRows)
		data.change(tpchReplacementsInBatches, v.add)
		b.atLeast(q.name+", in batches of 1,000", v.play(1000), q.target, "changes/s")
		data.change(tpchReplacementsSingly, v.add)
		b.figure(q.name+", a row at a time", v.play(1), "changes/s")
		b.figure(q.name+", state", float64(v.StateBytes())/1e3, "kB")
		q.check(b, v.answer(b), truth)
	}
}

// tpchView is a view, and the changes that wait for it.
type tpchView struct {
	*ivm.View
	columns row.Schema
	// inputs is by table, with nil for one that is not read. order has the table of each change.
	inputs []*tpchInput
	order  []uint8
}

type tpchInput struct {
	ivm.Input
	// changes has the needed columns. Those from sent up to due are pushed next, in part.
	changes, part *row.Batch
	sent, due     int
}

func newTPCHView(b *bench, q tpchQuery) *tpchView {
	c, err := sql.Load([]sql.Source{{Text: tpchSchema() + "CREATE MATERIALIZED VIEW v AS " + q.text}})
	rig.Must(b, err)
	root := c.Views[0].Plan
	v := &tpchView{View: engineView(b, root), columns: root.Schema(), inputs: make([]*tpchInput, len(tpchTables))}
	for _, t := range c.Tables {
		if at := slices.IndexFunc(v.Inputs(), func(in ivm.Input) bool { return in.Relation == t.Name }); at >= 0 {
			table := slices.IndexFunc(tpchTables, func(other tpchTable) bool { return other.name == t.Name })
			v.inputs[table] = &tpchInput{Input: v.Inputs()[at], changes: row.NewBatch(t.Columns), part: row.NewBatch(t.Columns)}
		}
	}
	return v
}

func (v *tpchView) add(table int, values []row.Value, weight int64) {
	in := v.inputs[table]
	if in == nil {
		return
	}
	for c, needed := range in.Needs {
		if needed {
			in.changes.Cols[c].Append(values[c])
		}
	}
	in.changes.Weights, v.order = append(in.changes.Weights, weight), append(v.order, uint8(table))
}

// play folds in what waits, with a refresh for each batch. It returns the changes for a second of
// the process's CPU time, over all of them, so that the garbage collector's share counts.
func (v *tpchView) play(batch int) float64 {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	order := v.order
	v.order = nil
	return float64(len(order)) * 1e9 / fastest(1, func() {
		for tables := range slices.Chunk(order, batch) {
			for _, table := range tables {
				v.inputs[table].due++
			}
			for _, in := range v.inputs {
				if in != nil && in.sent < in.due {
					v.Push(in.Relation, in.take())
				}
			}
			v.Commit(0, func(*row.Batch) {})
		}
	})
}

func (in *tpchInput) take() *row.Batch {
	for c, needed := range in.Needs {
		if needed {
			in.part.Cols[c] = in.changes.Cols[c].Slice(in.sent, in.due)
		}
	}
	in.part.Weights, in.sent = in.changes.Weights[in.sent:in.due], in.due
	return in.part
}

// answer returns DuckDB's name for a copy of the view.
func (v *tpchView) answer(b *bench) string {
	text := []byte(strings.Join(v.columns.Names(), ",") + "\n")
	for rows := range v.Rows() {
		for i, weight := range rows.Weights {
			for range weight {
				text = appendCSV(text, rows.Row(i, nil))
			}
		}
	}
	return "read_csv(" + rig.Quote(rig.Write(b, "answer.csv", string(text))) + ", header = true)"
}
