// Package sample makes seeded rows for the tests of packages that write Parquet.
package sample

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

// Start is 2026-03-01 in microseconds.
const Start = 20513 * row.Day

// EveryType has a column of each type, in no alphabetical order.
var EveryType = row.Schema{
	{Name: "ts", Type: row.Timestamp}, {Name: "ok", Type: row.Bool}, {Name: "n", Type: row.Int},
	{Name: "x", Type: row.Float}, {Name: "Text é", Type: row.Text}, {Name: "day", Type: row.Date},
	{Name: "span", Type: row.Interval}, {Name: "nothing", Type: row.Null},
}

// Batch returns n rows. Each column draws its own share of NULLs and of repeats,
// so that many batches between them meet every encoding.
func Batch(r *rand.Rand, schema row.Schema, n int) *row.Batch {
	b := row.NewBatch(schema)
	for c := range schema {
		nulls := []float64{0, 0, 0.02, 0.5, 1}[r.IntN(5)]
		pool := make([]row.Value, []int{1, 3, 40, 300, 2*n + 1}[r.IntN(5)])
		extremes := r.IntN(3) == 0
		for i := range pool {
			pool[i] = value(r, schema[c].Type, extremes && r.IntN(4) == 0)
		}
		for range n {
			v := pool[r.IntN(len(pool))]
			if r.Float64() < nulls {
				v = row.Value{}
			}
			b.Cols[c].Append(v)
		}
	}
	for range n {
		b.Weights = append(b.Weights, 1)
	}
	return b
}

func value(r *rand.Rand, t row.Type, extreme bool) row.Value {
	switch {
	case t == row.Bool:
		return row.BoolValue(r.IntN(2) == 0)
	case t == row.Int && extreme:
		return row.IntValue(oneOf[int64](r, math.MinInt64, math.MaxInt64, int64(r.Uint64())))
	case t == row.Int:
		return row.IntValue(r.Int64N(2000) - 1000)
	case t == row.Float && extreme:
		return row.FloatValue(oneOf(r, math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 0, 5e-324))
	case t == row.Float:
		return row.FloatValue(math.Round(r.NormFloat64()*1e4) / 100)
	case t == row.Text && extreme:
		return row.TextValue(oneOf(r, "", "é'\"\n", "bad \xff", strings.Repeat("long", 40)))
	case t == row.Text:
		return row.TextValue("room" + strconv.Itoa(r.IntN(1e6)))
	case t == row.Timestamp && extreme:
		return row.TimestampValue(oneOf(r, -1, 0, Start+r.Int64N(row.Day), 3e6*row.Day))
	case t == row.Timestamp:
		return row.TimestampValue(Start + r.Int64N(3*86400)*row.Second)
	case t == row.Date:
		return row.DateValue(r.Int64N(40000) - 10000)
	case t == row.Interval:
		return row.IntervalValue(row.Span{Months: r.Int32N(30) - 9, Days: r.Int32N(90) - 30, Micros: r.Int64N(99*row.Day) - 20*row.Day})
	}
	return row.Value{}
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// Rows copies out b's rows, ignoring weights.
func Rows(b *row.Batch) [][]row.Value {
	rows := make([][]row.Value, b.Len())
	for i := range rows {
		rows[i] = b.Row(i, nil)
	}
	return rows
}

// Sensors is ten columns as a gateway might have them.
var Sensors = row.Schema{
	{Name: "ts", Type: row.Timestamp}, {Name: "site", Type: row.Text}, {Name: "device", Type: row.Text},
	{Name: "temp", Type: row.Float}, {Name: "hum", Type: row.Float}, {Name: "volts", Type: row.Float},
	{Name: "seq", Type: row.Int}, {Name: "rssi", Type: row.Int}, {Name: "ok", Type: row.Bool},
	{Name: "_arrival", Type: row.Timestamp},
}

// Readings returns full batches of Sensors rows from 50 devices, a row each step microseconds.
func Readings(batches int, step int64) []*row.Batch {
	r := rand.New(rand.NewPCG(1, 1))
	noisy := func(mean, scale float64) row.Value {
		return row.FloatValue(math.Round((mean+r.NormFloat64())*scale) / scale)
	}
	all := make([]*row.Batch, batches)
	for b := range all {
		all[b] = row.NewBatch(Sensors)
		for i := b * row.BatchRows; i < (b+1)*row.BatchRows; i++ {
			at, device := Start+int64(i)*step, i%50
			all[b].AppendRow([]row.Value{
				row.TimestampValue(at), row.TextValue("site" + strconv.Itoa(device%5)), row.TextValue("device" + strconv.Itoa(device)),
				noisy(20, 100), noisy(50, 10), noisy(12, 100), row.IntValue(int64(i / 50)), row.IntValue(-60 - r.Int64N(20)),
				row.BoolValue(r.IntN(50) > 0), row.TimestampValue(at + r.Int64N(5000)),
			}, 1)
		}
	}
	return all
}
