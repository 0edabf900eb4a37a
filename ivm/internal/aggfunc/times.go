package aggfunc

import (
	"errors"
	"math/big"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/exact"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

func bigInt(n exact.Int128) *big.Int {
	z := big.NewInt(int64(n.High))
	return z.Lsh(z, 64).Add(z, new(big.Int).SetUint64(n.Low))
}

type timestampAvg struct{ intSum }

func newTimestampAvg(call plan.Call, _ bool) State {
	if len(call.Args) != 1 || call.Args[0].Type != row.Timestamp {
		return nil
	}
	return new(timestampAvg)
}

// Result rounds as DuckDB does: up only from more than a half, and towards 1970 before then.
func (a *timestampAvg) Result(g int32) (row.Value, error) {
	t := a.groups[g]
	if t.count == 0 {
		return row.Value{}, nil
	}
	mean, rest := new(big.Int).QuoRem(bigInt(t.sum), big.NewInt(t.count), new(big.Int))
	if rest.Int64() > t.count/2 {
		return row.TimestampValue(mean.Int64() + 1), nil
	}
	return row.TimestampValue(mean.Int64()), nil
}

var errIntervalOverflow = errors.New("sum is out of range for INTERVAL")

// intervalSum adds months, days and microseconds apart.
type intervalSum struct {
	parts   [3]intSum
	average bool
}

func newIntervalSum(call plan.Call, _ bool) State {
	if len(call.Args) != 1 || call.Args[0].Type != row.Interval {
		return nil
	}
	return &intervalSum{average: call.Func == "avg_interval"}
}

func (s *intervalSum) Add(groups []int32, args []row.Vector, weights []int64) {
	for i, g := range groups {
		if args[0].IsNull(i) {
			continue
		}
		span := args[0].Value(i).Span()
		for p, x := range [...]int64{int64(span.Months), int64(span.Days), span.Micros} {
			s.parts[p].groups[g].count += weights[i]
			s.parts[p].groups[g].sum.Add(x, weights[i])
		}
	}
}

// Result carries what is left of a mean's months into its days, and of those into its time.
func (s *intervalSum) Result(g int32) (row.Value, error) {
	divisor := s.parts[0].groups[g].count
	if divisor == 0 {
		return row.Value{}, nil
	}
	if !s.average {
		divisor = 1
	}
	divide := func(n *big.Int) (whole, rest *big.Int) { return n.QuoRem(n, big.NewInt(divisor), new(big.Int)) }
	months, monthsLeft := divide(bigInt(s.parts[0].groups[g].sum))
	days, daysLeft := divide(bigInt(s.parts[1].groups[g].sum))
	moreDays, moreLeft := divide(monthsLeft.Mul(monthsLeft, big.NewInt(30)))
	daysLeft.Add(daysLeft, moreLeft).Mul(daysLeft, big.NewInt(row.Day))
	micros, _ := divide(daysLeft.Add(daysLeft, bigInt(s.parts[2].groups[g].sum)))
	if days.Add(days, moreDays); months.BitLen() > 31 || days.BitLen() > 31 || !micros.IsInt64() {
		return row.Value{}, errIntervalOverflow
	}
	return row.IntervalValue(row.Span{Months: int32(months.Int64()), Days: int32(days.Int64()), Micros: micros.Int64()}), nil
}

func (s *intervalSum) each(do func(*intSum)) {
	for p := range s.parts {
		do(&s.parts[p])
	}
}

func (s *intervalSum) Bytes() int64                     { return 3 * s.parts[0].Bytes() }
func (s *intervalSum) Append()                          { s.each((*intSum).Append) }
func (s *intervalSum) Clear(g int32)                    { s.each(func(p *intSum) { p.Clear(g) }) }
func (s *intervalSum) Save(to *saved.Writer, g int32)   { s.each(func(p *intSum) { p.Save(to, g) }) }
func (s *intervalSum) Load(from *saved.Reader, g int32) { s.each(func(p *intSum) { p.Load(from, g) }) }
