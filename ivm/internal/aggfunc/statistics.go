package aggfunc

import (
	"fmt"
	"math"
	"math/big"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/exact"
)

// statistic is a function of moments. It is worked out in whole numbers, and rounded at the end.
type statistic struct {
	// variables is 0 for any number from 2.
	variables int
	// With fewer rows than these the result is NULL.
	rows int64
	of   formula
}

type formula func(s *sample, call *plan.Call) (row.Value, error)

// The variables of a regression, in the order of its arguments.
const (
	varY = 0
	varX = 1
)

var statistics = map[string]statistic{
	"var_pop":        {1, 1, spread(0, population)},
	"var_samp":       {1, 2, spread(0, unbiased)},
	"stddev_pop":     {1, 1, root(spread(0, population))},
	"stddev_samp":    {1, 2, root(spread(0, unbiased))},
	"covar_pop":      {2, 1, covariance(population)},
	"covar_samp":     {2, 2, covariance(unbiased)},
	"regr_sxy":       {2, 1, covariance(undivided)},
	"regr_sxx":       {2, 1, spread(varX, undivided)},
	"regr_syy":       {2, 1, spread(varY, undivided)},
	"regr_avgx":      {2, 1, mean(varX)},
	"regr_avgy":      {2, 1, mean(varY)},
	"regr_count":     {variables: 2},
	"corr":           {2, 1, correlation},
	"regr_slope":     {2, 1, slope},
	"regr_intercept": {2, 2, intercept},
	"regr_r2":        {2, 2, determination},
	"regr_coef":      {0, 2, coefficient},
	"regr_fit_r2":    {0, 2, determination},

	"avg_rest":        {1, 1, restOf(0, true)},
	"regr_avgx_rest":  {2, 1, restOf(varX, false)},
	"regr_avgy_rest":  {2, 1, restOf(varY, false)},
	"pooled_mean":     {2, 1, pooledMean},
	"pooled_rest":     {2, 1, pooledRest},
	"pooled_products": {4, 1, pooledProducts},
}

// sample is a group's moments, and what has been worked out from them.
type sample struct {
	exact.Snapshot
	n         int64
	variables int
	solved    bool
	fit       fit
	a, b, c   big.Int
}

// What a sum of products of deviations is divided by.
func population(n int64) int64 { return n }
func unbiased(n int64) int64   { return n - 1 }
func undivided(int64) int64    { return 1 }

func number(x float64) (row.Value, error) { return row.FloatValue(row.CanonicalFloat(x)), nil }

func outOfRange(call *plan.Call) (row.Value, error) {
	return row.Value{}, fmt.Errorf("%s is out of range: a value is NaN, infinite or too large", call.Func)
}

// odd reports whether one of the variables from first to last has a NaN or an infinity.
func (s *sample) odd(first, last int) bool {
	for i := first; i <= last; i++ {
		if s.Odd(i) != 0 {
			return true
		}
	}
	return false
}

func (s *sample) deviations(i, j int, divisor int64) float64 {
	return exact.Ratio(s.Scatter(&s.a, i, j), s.b.Mul(&s.Count, s.c.SetInt64(divisor)), 2*s.Exponent)
}

func spread(i int, divisor func(int64) int64) formula {
	return func(s *sample, call *plan.Call) (row.Value, error) {
		v := s.deviations(i, i, divisor(s.n))
		if s.n > 1 && s.odd(i, i) || math.IsInf(v, 0) {
			return outOfRange(call)
		}
		return number(v)
	}
}

func root(of formula) formula {
	return func(s *sample, call *plan.Call) (row.Value, error) {
		v, err := of(s, call)
		if err != nil {
			return v, err
		}
		return number(math.Sqrt(v.Float()))
	}
}

func covariance(divisor func(int64) int64) formula {
	return func(s *sample, _ *plan.Call) (row.Value, error) {
		if s.odd(varY, varX) {
			return number(math.NaN())
		}
		return number(s.deviations(varY, varX, divisor(s.n)))
	}
}

func mean(i int) formula {
	return func(s *sample, _ *plan.Call) (row.Value, error) {
		return number(exact.Ratio(s.Sum(i), &s.Count, s.Exponent) + s.Odd(i))
	}
}

func correlation(s *sample, call *plan.Call) (row.Value, error) {
	if s.n > 1 && s.odd(varY, varX) {
		return outOfRange(call)
	}
	spreads := s.c.Mul(s.Scatter(&s.a, varX, varX), s.Scatter(&s.b, varY, varY))
	if spreads.Sign() == 0 {
		return number(math.NaN())
	}
	xy := s.Scatter(&s.a, varY, varX)
	return number(float64(xy.Sign()) * math.Sqrt(exact.Ratio(s.b.Mul(xy, xy), spreads, 0)))
}

// slope is NaN, as in DuckDB, where the intercept is NULL.
func slope(s *sample, call *plan.Call) (row.Value, error) {
	if s.n > 1 && s.odd(varX, varX) {
		return outOfRange(call)
	}
	if s.Scatter(&s.b, varX, varX).Sign() == 0 || s.odd(varY, varY) {
		return number(math.NaN())
	}
	return number(exact.Ratio(s.Scatter(&s.a, varY, varX), &s.b, 0))
}
