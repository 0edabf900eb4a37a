package aggfunc

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/exact"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// moments keeps exact sums and sums of products over the rows in which no argument is NULL.
type moments struct {
	*exact.Moments
	own borrowed
	row []float64
	// last is the group that was read last, for the other calls that share it.
	last      sample
	lastGroup int32
}

const noGroup = -1

func newMoments(call plan.Call, _ bool) State {
	m := &moments{Moments: exact.NewMoments(len(call.Args)), row: make([]float64, len(call.Args)), lastGroup: noGroup}
	m.last.variables = len(call.Args)
	if m.own = m.lend(call); m.own == nil || slices.ContainsFunc(call.Args, func(arg *expr.Expr) bool { return arg.Type != row.Float }) {
		return nil
	}
	return m
}

func (m *moments) lend(call plan.Call) borrowed {
	s, known := statistics[call.Func]
	if !known || len(call.Args) != s.variables && (s.variables > 0 || len(call.Args) < 2) {
		return nil
	}
	if call.Func == "regr_count" {
		return func(g int32) (row.Value, error) { return row.IntValue(m.Count(g)), nil }
	}
	if call.Func == "regr_coef" && (len(call.Params) != 1 || uint64(call.Params[0].I) >= uint64(len(call.Args))) {
		return nil
	}
	return func(g int32) (row.Value, error) {
		if m.Count(g) < s.rows {
			return row.Value{}, nil
		}
		return s.of(m.sampleOf(g), &call)
	}
}

func (m *moments) sampleOf(g int32) *sample {
	if m.lastGroup != g {
		m.Read(g, &m.last.Snapshot)
		m.lastGroup, m.last.n, m.last.solved = g, m.Count(g), false
	}
	return &m.last
}

func (m *moments) Add(groups []int32, args []row.Vector, weights []int64) {
	m.lastGroup = noGroup
rows:
	for i, g := range groups {
		for c := range args {
			if args[c].IsNull(i) {
				continue rows
			}
			m.row[c] = args[c].Floats[i]
		}
		m.Moments.Add(g, m.row, weights[i])
	}
}

func (m *moments) Result(g int32) (row.Value, error) { return m.own(g) }

func (m *moments) Clear(g int32) {
	m.lastGroup = noGroup
	m.Moments.Clear(g)
}

func (m *moments) Load(from *saved.Reader, g int32) {
	m.lastGroup = noGroup
	m.Moments.Load(from, g)
}
