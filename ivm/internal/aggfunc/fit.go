package aggfunc

import (
	"math"
	"math/big"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/exact"
)

// fit is the least-squares fit of variable 0 on the others: the coefficient of variable i+1 is scaled(i) / determinant.
type fit struct {
	// system is the normal equations about the means, [Sxx | Sxy], by rows.
	system      [][]big.Int
	determinant big.Int
}

func (f *fit) scaled(i int) *big.Int { return &f.system[i][len(f.system)] }

// solve returns nil if the variables depend on one another.
func (s *sample) solve() *fit {
	if f, n := &s.fit, s.variables-1; !s.solved {
		for len(f.system) < n {
			f.system = append(f.system, make([]big.Int, n+1))
		}
		for i, equation := range f.system {
			for j := range equation {
				s.Scatter(&equation[j], i+1, (j+1)%s.variables)
			}
		}
		f.eliminate(&s.a, &s.b)
		s.solved = true
	}
	if s.fit.determinant.Sign() == 0 {
		return nil
	}
	return &s.fit
}

// eliminate is Gauss-Jordan elimination without fractions (Bareiss): every division is exact.
// The matrix is positive semidefinite, so a pivot is 0 only if the determinant is.
func (f *fit) eliminate(a, b *big.Int) {
	previous := f.determinant.SetInt64(1)
	for k, pivotRow := range f.system {
		pivot := &pivotRow[k]
		for i, equation := range f.system {
			for j := k + 1; i != k && j < len(equation); j++ {
				a.Sub(a.Mul(pivot, &equation[j]), b.Mul(&equation[k], &pivotRow[j]))
				equation[j].Quo(a, previous)
			}
		}
		if previous.Set(pivot).Sign() == 0 {
			return
		}
	}
}

func intercept(s *sample, call *plan.Call) (row.Value, error) { return s.term(0, call) }
func coefficient(s *sample, call *plan.Call) (row.Value, error) {
	return s.term(int(call.Params[0].I), call)
}

func (s *sample) term(k int, call *plan.Call) (row.Value, error) {
	f := s.solve()
	switch {
	case s.odd(varX, s.variables-1):
		return outOfRange(call)
	case f == nil:
		return row.Value{}, nil
	case s.odd(varY, varY):
		return number(math.NaN())
	case k > 0:
		return number(exact.Ratio(f.scaled(k-1), &f.determinant, 0))
	}
	// The intercept is (Σy − Σᵢ βᵢ·Σxᵢ) / n.
	rest := s.a.Mul(s.Sum(varY), &f.determinant)
	for i := range f.system {
		rest.Sub(rest, s.b.Mul(f.scaled(i), s.Sum(i+1)))
	}
	return number(exact.Ratio(rest, s.b.Mul(&s.Count, &f.determinant), s.Exponent))
}

// determination is Σᵢ βᵢ·Sxᵢy / Syy, and 1 if y is constant.
func determination(s *sample, call *plan.Call) (row.Value, error) {
	f := s.solve()
	switch {
	case s.odd(varX, s.variables-1) || f != nil && s.odd(varY, varY):
		return outOfRange(call)
	case f == nil:
		return row.Value{}, nil
	}
	explained := s.a.SetInt64(0)
	for i := range f.system {
		explained.Add(explained, s.c.Mul(f.scaled(i), s.Scatter(&s.b, varY, i+1)))
	}
	if s.Scatter(&s.b, varY, varY).Sign() == 0 {
		return number(1)
	}
	return number(exact.Ratio(explained, s.c.Mul(&s.b, &f.determinant), 0))
}
