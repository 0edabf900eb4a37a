package aggfunc

import (
	"math"
	"math/big"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/exact"
)

// The functions here serve partial states, and SQL cannot name them. A mean travels as
// a DOUBLE and its rest, which is what the rounding lost:
//
//	avg_rest(x), regr_avgx_rest(y, x), regr_avgy_rest(y, x)   the rest of that mean
//	pooled_mean(n, mean, rest), pooled_rest(n, mean, rest)    the mean of parts of n values each, and its rest
//	pooled_products(n, x, x's rest, y, y's rest)              Σ n·(x − x̄)·(y − ȳ) over the parts' means

// negligibleRest, times a part's own deviation, is a rest that moves no merged variance by more than that share.
// It is given as 0, so that the column of ordinary readings compresses to nothing.
const negligibleRest = 1e-12

// restOf is the formula of a variable's rest. With twice, the mean is that of avg, which rounds the sum first.
func restOf(i int, twice bool) formula {
	return func(s *sample, _ *plan.Call) (row.Value, error) {
		rounded := exact.Ratio(s.Sum(i), &s.Count, s.Exponent)
		if twice {
			rounded = exact.Ratio(s.Sum(i), big.NewInt(1), s.Exponent) / float64(s.n)
		}
		if s.odd(i, i) {
			return number(0)
		}
		rest := s.rest(s.Sum(i), rounded)
		if math.Abs(rest) < negligibleRest*math.Sqrt(s.deviations(i, i, s.n)) {
			return number(0)
		}
		return number(rest)
	}
}

// rest returns sum / n − rounded, in the 24 bits that are plenty for a correction.
func (s *sample) rest(sum *big.Int, rounded float64) float64 {
	if math.IsInf(rounded, 0) {
		return 0
	}
	var total, part big.Float
	total.SetMantExp(total.SetInt(sum), s.Exponent)
	part.SetPrec(128).Mul(big.NewFloat(rounded), new(big.Float).SetInt(&s.Count))
	lost := new(big.Float).SetPrec(53).Sub(&total, &part)
	rest, _ := new(big.Float).SetPrec(24).Quo(lost, new(big.Float).SetInt(&s.Count)).Float64()
	return rest
}

func pooledMean(s *sample, _ *plan.Call) (row.Value, error) {
	return number(exact.Ratio(s.a.Add(s.Sum(0), s.Sum(1)), &s.Count, s.Exponent) + s.Odd(0))
}

func pooledRest(s *sample, _ *plan.Call) (row.Value, error) {
	sum := s.a.Add(s.Sum(0), s.Sum(1))
	return number(s.rest(sum, exact.Ratio(sum, &s.Count, s.Exponent)))
}

func pooledProducts(s *sample, _ *plan.Call) (row.Value, error) {
	if s.odd(0, 3) {
		return number(math.NaN())
	}
	total := s.c.SetInt64(0)
	for _, pair := range [...][2]int{{0, 2}, {0, 3}, {1, 2}, {1, 3}} {
		total.Add(total, s.Scatter(&s.a, pair[0], pair[1]))
	}
	return number(exact.Ratio(total, &s.Count, 2*s.Exponent))
}

// pooled is the moments of its other arguments, with each row counted as often as its first says.
type pooled struct {
	State
	weights []int64
}

func newPooled(call plan.Call, appendOnly bool) State {
	if len(call.Args) == 0 || call.Args[0].Type != row.Int {
		return nil
	}
	call.Args = call.Args[1:]
	if moments := newMoments(call, appendOnly); moments != nil {
		return &pooled{State: moments}
	}
	return nil
}

func (p *pooled) Add(groups []int32, args []row.Vector, weights []int64) {
	p.weights = p.weights[:0]
	for i, weight := range weights {
		if args[0].IsNull(i) {
			weight = 0
		}
		p.weights = append(p.weights, weight*args[0].Ints[i])
	}
	p.State.Add(groups, args[1:], p.weights)
}
