package aggfunc_test

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

// An oracle works a call out from a group's rows.
type oracle func(rows []tuple) row.Value

func where(keep func(tuple) bool, o oracle) oracle {
	return func(rows []tuple) row.Value {
		return o(slices.DeleteFunc(slices.Clone(rows), func(r tuple) bool { return !keep(r) }))
	}
}

func known(o oracle, cols ...int) oracle {
	return where(func(r tuple) bool { return !slices.ContainsFunc(cols, func(c int) bool { return r[c].IsNull() }) }, o)
}

func atLeast(n int, o oracle) oracle {
	return func(rows []tuple) row.Value {
		if len(rows) < n {
			return null
		}
		return o(rows)
	}
}

func by(cols ...int) func(a, b tuple) int {
	return func(a, b tuple) (order int) {
		for _, c := range cols {
			order = cmp.Or(order, row.Compare(a[c], b[c]))
		}
		return order
	}
}

func sorted(order func(a, b tuple) int, o oracle) oracle {
	return func(rows []tuple) row.Value { return o(slices.SortedFunc(slices.Values(rows), order)) }
}

func distinct(o oracle, cols ...int) oracle {
	return sorted(by(cols...), func(rows []tuple) row.Value {
		return o(slices.CompactFunc(rows, func(a, b tuple) bool { return by(cols...)(a, b) == 0 }))
	})
}

func count(rows []tuple) row.Value { return row.IntValue(int64(len(rows))) }

func head(c int) oracle { return atLeast(1, func(rows []tuple) row.Value { return rows[0][c] }) }

func latestThen(c int) func(a, b tuple) int {
	return func(a, b tuple) int { return cmp.Or(by(colTS)(b, a), by(c)(a, b)) }
}

func rat(v row.Value) *big.Rat {
	if v.Type == row.Timestamp {
		return big.NewRat(v.I, row.Second)
	}
	return new(big.Rat).SetFloat64(v.Float())
}

func float(r *big.Rat) row.Value {
	x, _ := r.Float64()
	return row.FloatValue(x)
}

func mul(a, b *big.Rat) *big.Rat      { return new(big.Rat).Mul(a, b) }
func sub(a, b *big.Rat) *big.Rat      { return new(big.Rat).Sub(a, b) }
func quo(a, b *big.Rat) *big.Rat      { return new(big.Rat).Quo(a, b) }
func over(a *big.Rat, n int) *big.Rat { return quo(a, big.NewRat(int64(n), 1)) }

func mean(rows []tuple, c int) *big.Rat {
	sum := new(big.Rat)
	for _, r := range rows {
		sum.Add(sum, rat(r[c]))
	}
	return over(sum, len(rows))
}

// deviations is the two-pass sum of products about the means.
func deviations(rows []tuple, a, b int) *big.Rat {
	sum, meanA, meanB := new(big.Rat), mean(rows, a), mean(rows, b)
	for _, r := range rows {
		sum.Add(sum, mul(sub(rat(r[a]), meanA), sub(rat(r[b]), meanB)))
	}
	return sum
}

func covariance(a, b, lost int) oracle {
	return known(atLeast(1+lost, func(rows []tuple) row.Value { return float(over(deviations(rows, a, b), len(rows)-lost)) }), a, b)
}

func average(c int) oracle {
	return known(atLeast(1, func(rows []tuple) row.Value { return float(mean(rows, c)) }), c)
}

// line gives flat if x never varies.
func line(x int, flat row.Value, of func(rows []tuple, slope *big.Rat) row.Value) oracle {
	return known(atLeast(1, func(rows []tuple) row.Value {
		if xx := deviations(rows, x, x); xx.Sign() != 0 {
			return of(rows, quo(deviations(rows, x, colY), xx))
		}
		return flat
	}), x, colY)
}

// plane fits y on x and n by Cramer's rule, and gives the intercept, a slope, or for k = 3 the share explained.
func plane(k int) oracle {
	return known(atLeast(1, func(rows []tuple) row.Value {
		xx, xn, nn := deviations(rows, colX, colX), deviations(rows, colX, colN), deviations(rows, colN, colN)
		xy, ny, yy := deviations(rows, colX, colY), deviations(rows, colN, colY), deviations(rows, colY, colY)
		determinant := sub(mul(xx, nn), mul(xn, xn))
		if determinant.Sign() == 0 {
			return null
		}
		b1, b2 := quo(sub(mul(xy, nn), mul(ny, xn)), determinant), quo(sub(mul(ny, xx), mul(xy, xn)), determinant)
		b0 := sub(sub(mean(rows, colY), mul(b1, mean(rows, colX))), mul(b2, mean(rows, colN)))
		unexplained := new(big.Rat)
		for _, r := range rows {
			miss := sub(sub(sub(rat(r[colY]), b0), mul(b1, rat(r[colX]))), mul(b2, rat(r[colN])))
			unexplained.Add(unexplained, mul(miss, miss))
		}
		if yy.Sign() != 0 {
			unexplained.Quo(unexplained, yy)
		}
		return float([]*big.Rat{b0, b1, b2, sub(big.NewRat(1, 1), unexplained)}[k])
	}), colX, colY, colN)
}

func ranked(c int, o oracle) oracle { return known(atLeast(1, sorted(by(c), o)), c) }

func median(c int) oracle {
	return ranked(c, func(rows []tuple) row.Value { return float(mean(rows[(len(rows)-1)/2:len(rows)/2+1], c)) })
}

func commonest(rows []tuple) (best row.Value) {
	counts := map[row.Value]int{}
	for _, r := range rows {
		if counts[r[colN]]++; counts[r[colN]] > counts[best] {
			best = r[colN]
		}
	}
	return best
}

func joined(rows []tuple) row.Value {
	var words []string
	for _, r := range rows {
		words = append(words, r[colW].S)
	}
	return row.TextValue(strings.Join(words, "|"))
}

func positive(r tuple) bool { return r[colN].I > 0 }

var oracles = map[string]oracle{
	"count(*) FILTER (WHERE n > 0)":          where(positive, count),
	"avg(x)":                                 average(colX),
	"avg(x) FILTER (WHERE n > 0)":            where(positive, average(colX)),
	"avg(DISTINCT x)":                        distinct(average(colX), colX),
	"count(DISTINCT w) FILTER (WHERE n > 0)": where(positive, known(distinct(count, colW), colW)),
	"approx_count_distinct(x)":               known(distinct(count, colX), colX),
	"var_pop(x)":                             covariance(colX, colX, 0),
	"variance(x)":                            covariance(colX, colX, 1),
	"var_pop(x) FILTER (WHERE n > 0)":        where(positive, covariance(colX, colX, 0)),
	"var_samp(DISTINCT x)":                   distinct(covariance(colX, colX, 1), colX),
	"covar_samp(y, x)":                       covariance(colY, colX, 1),
	"covar_pop(DISTINCT y, n)":               distinct(covariance(colY, colN, 0), colY, colN),
	"regr_count(y, x)":                       known(count, colX, colY),
	"regr_avgx(y, x)":                        known(average(colX), colY),
	"regr_slope(y, epoch(ts))":               line(colTS, row.FloatValue(math.NaN()), func(_ []tuple, slope *big.Rat) row.Value { return float(slope) }),
	"regr_intercept(y, epoch(ts))": line(colTS, null, func(rows []tuple, slope *big.Rat) row.Value {
		return float(sub(mean(rows, colY), mul(slope, mean(rows, colTS))))
	}),
	"regr_coef(0, y, x, n)":          plane(0),
	"regr_coef(1, y, x, n)":          plane(1),
	"regr_coef(2, y, x, n)":          plane(2),
	"regr_fit_r2(y, x, n)":           plane(3),
	"median(x)":                      median(colX),
	"median(DISTINCT n)":             distinct(median(colN), colN),
	"quantile_disc(x, 0.3)":          ranked(colX, func(rows []tuple) row.Value { return rows[(3*len(rows)+9)/10-1][colX] }),
	"median(w)":                      ranked(colW, func(rows []tuple) row.Value { return rows[(len(rows)-1)/2][colW] }),
	"mode(n)":                        ranked(colN, commonest),
	"min(w)":                         ranked(colW, head(colW)),
	"arg_max(x, ts)":                 known(sorted(latestThen(colX), head(colX)), colX, colTS),
	"arg_min_null(w, n)":             known(sorted(by(colN, colW), head(colW)), colN),
	"first(w ORDER BY n, x)":         sorted(by(colN, colX, colW), head(colW)),
	"last(w ORDER BY ts NULLS LAST)": sorted(latestThen(colW), head(colW)),

	"any_value(n ORDER BY w)":        known(sorted(by(colW, colN), head(colN)), colN),
	"string_agg(w, '|' ORDER BY ts)": known(atLeast(1, sorted(by(colTS, colW), joined)), colW),
}
