package aggfunc

import (
	"errors"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/exact"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

var errSumOverflow = errors.New("sum is out of range for BIGINT (cast its argument to DOUBLE)")

func newSum(call plan.Call, _ bool) State {
	if len(call.Args) != 1 {
		return nil
	}
	switch call.Args[0].Type {
	case row.Float:
		return new(floatSum)
	case row.Int, row.Bool, row.Null:
		return new(intSum)
	}
	return nil
}

type floatSum struct {
	counts []int64
	sums   exact.Floats
}

func (s *floatSum) Append() {
	s.counts = append(s.counts, 0)
	s.sums.Append()
}

func (s *floatSum) Add(groups []int32, args []row.Vector, weights []int64) {
	addCounts(s.counts, groups, args[0].Nulls, weights)
	s.sums.AddEach(groups, args[0].Floats, args[0].Nulls, weights)
}

func (s *floatSum) addRuns(runs []Run, args []row.Vector) {
	for _, run := range runs {
		s.counts[run.Group] += run.Len()
		s.sums.AddRun(run.Group, args[0].Floats[run.First:run.End])
	}
}

func (s *floatSum) Result(g int32) (row.Value, error) {
	if s.counts[g] == 0 {
		return row.Value{}, nil
	}
	return row.FloatValue(s.sums.Float(g)), nil
}

func (s *floatSum) Total(g int32) (int64, float64) { return s.counts[g], s.sums.Float(g) }
func (s *floatSum) Bytes() int64                   { return 8*int64(cap(s.counts)) + s.sums.Bytes() }

func (s *floatSum) Clear(g int32) {
	s.counts[g] = 0
	s.sums.Clear(g)
}

func (s *floatSum) Save(to *saved.Writer, g int32) {
	to.Int(s.counts[g])
	s.sums.Save(to, g)
}

func (s *floatSum) Load(from *saved.Reader, g int32) {
	s.counts[g] = from.Int()
	s.sums.Load(from, g)
}

type intSum struct{ groups []intTotal }

type intTotal struct {
	count int64
	sum   exact.Int128
}

func (s *intSum) Add(groups []int32, args []row.Vector, weights []int64) {
	arg := &args[0]
	for i, g := range groups {
		if !arg.IsNull(i) {
			s.groups[g].count += weights[i]
			s.groups[g].sum.Add(arg.Ints[i], weights[i])
		}
	}
}

func (s *intSum) addRuns(runs []Run, args []row.Vector) {
	for _, run := range runs {
		s.groups[run.Group].count += run.Len()
		s.groups[run.Group].sum.AddRun(args[0].Ints[run.First:run.End])
	}
}

func (s *intSum) Result(g int32) (row.Value, error) {
	if s.groups[g].count == 0 {
		return row.Value{}, nil
	}
	sum, fits := s.groups[g].sum.Int64()
	if !fits {
		return row.Value{}, errSumOverflow
	}
	return row.IntValue(sum), nil
}

func (s *intSum) Append()                        { s.groups = append(s.groups, intTotal{}) }
func (s *intSum) Total(g int32) (int64, float64) { return s.groups[g].count, s.groups[g].sum.Float() }
func (s *intSum) Clear(g int32)                  { s.groups[g] = intTotal{} }
func (s *intSum) Bytes() int64                   { return 24 * int64(cap(s.groups)) }

func (s *intSum) Save(to *saved.Writer, g int32) {
	to.Int(s.groups[g].count)
	to.Int(int64(s.groups[g].sum.Low))
	to.Int(int64(s.groups[g].sum.High))
}

func (s *intSum) Load(from *saved.Reader, g int32) {
	s.groups[g] = intTotal{from.Int(), exact.Int128{Low: uint64(from.Int()), High: uint64(from.Int())}}
}
