package simulate

import (
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// guesses is how many rows are tried in search of one that meets a condition.
const guesses = 2000

// rules finds rows of a stream that do or do not set off its alerts, by trying values near their constants.
type rules struct {
	stream *catalog.Stream
	// alerts are those that look at the stream's rows alone.
	alerts    []*catalog.Alert
	constants []row.Value
	programs  map[*expr.Expr]*expr.Program
	random    *rand.Rand
}

func newRules(stream *catalog.Stream, alerts []*catalog.Alert, random *rand.Rand) *rules {
	r := &rules{stream: stream, random: random, programs: map[*expr.Expr]*expr.Program{}, constants: []row.Value{row.IntValue(0), row.IntValue(1000)}}
	r.collect(stream.Where)
	for _, a := range alerts {
		if a.Stream != nil && a.Stream.Name == stream.Name && a.Join == nil && a.When != nil {
			r.alerts = append(r.alerts, a)
			r.collect(a.Where, a.When, a.Clear)
		}
	}
	return r
}

func (r *rules) collect(conditions ...*expr.Expr) {
	for _, e := range conditions {
		if e == nil {
			continue
		}
		if r.collect(e.Args...); e.Kind == expr.KindConst && !e.Value.IsNull() {
			r.constants = append(r.constants, e.Value)
		}
	}
}

// usual is the row from which a device's are searched.
func (r *rules) usual(device int) []row.Value {
	values := make([]row.Value, len(r.stream.Columns))
	for i, c := range r.stream.Columns {
		switch values[i] = (row.Value{Type: c.Type}); c.Type {
		case row.Float:
			values[i] = row.FloatValue(20)
		case row.Int:
			if values[i].I = 20; r.isKey(i) {
				values[i].I = int64(device)
			}
		case row.Text:
			values[i].S = "device" + strconv.Itoa(device)
		}
	}
	return values
}

func (r *rules) isKey(column int) bool {
	columns := r.stream.Payload.Columns
	return column < len(columns) && columns[column].Source.Kind == payload.FromTopic ||
		slices.ContainsFunc(r.alerts, func(a *catalog.Alert) bool { return slices.Contains(a.Per, column) })
}

// find returns a wanted row that differs little from one, or else that row and false.
func (r *rules) find(from []row.Value, keysMayChange bool, wanted func([]row.Value) bool) ([]row.Value, bool) {
	for guess := range guesses {
		values := slices.Clone(from)
		for range min(guess, 1+guess*2*len(values)/guesses) {
			if i := r.random.IntN(len(values)); keysMayChange || !r.isKey(i) {
				values[i] = r.vary(values[i])
			}
		}
		if wanted(values) {
			return values, true
		}
	}
	return from, false
}

func (r *rules) vary(v row.Value) row.Value {
	c, step := r.constants[r.random.IntN(len(r.constants))], []float64{0, 1, -1, 0.5, -0.5, 5, -5}[r.random.IntN(7)]
	switch {
	case v.Type == row.Bool:
		return row.BoolValue(!v.True())
	case v.Type == row.Text && c.Type == row.Text:
		return c
	case v.Type == row.Float && c.Type.Numeric():
		return row.FloatValue(c.Float() + step)
	case v.Type == row.Int && c.Type.Numeric():
		return row.IntValue(int64(c.Float() + step))
	}
	return v
}

// holds takes a condition that is left out as true.
func (r *rules) holds(condition *expr.Expr, values []row.Value) bool {
	if condition == nil {
		return true
	}
	if r.programs[condition] == nil {
		r.programs[condition] = expr.Compile(condition)
	}
	b := row.NewBatch(r.stream.Columns)
	b.AppendRow(values, 1)
	result, faults := r.programs[condition].Eval(b)
	return len(faults) == 0 && result.True(0)
}

func (r *rules) fires(a *catalog.Alert, values []row.Value) bool {
	return r.holds(r.stream.Where, values) && r.holds(a.Where, values) && r.holds(a.When, values)
}

// calm reports whether the stream keeps a row, and it clears every alert that sees it.
func (r *rules) calm(values []row.Value) bool {
	return r.holds(r.stream.Where, values) && !slices.ContainsFunc(r.alerts, func(a *catalog.Alert) bool {
		return r.holds(a.Where, values) && (r.holds(a.When, values) || !r.holds(a.Clear, values))
	})
}
