package aggfunc

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// quantiles reads values by rank. A call's Params are the fraction and whether it counts from the top.
type quantiles[T cmp.Ordered] struct {
	values[T]
	own borrowed
}

func newQuantile(call plan.Call, _ bool) State {
	if len(call.Args) != 1 {
		return nil
	}
	if t := call.Args[0].Type; isText(t) {
		return quantilesOf(textRanking(t), call)
	}
	return quantilesOf(wordRanking(call.Args[0].Type), call)
}

func quantilesOf[T cmp.Ordered](r ranking[T], call plan.Call) State {
	q := &quantiles[T]{values: values[T]{ranking: r}}
	if q.own = q.lend(call); q.own == nil {
		return nil
	}
	return q
}

func (q *quantiles[T]) Result(g int32) (row.Value, error) { return q.own(g) }

func (q *quantiles[T]) lend(call plan.Call) borrowed {
	continuous := call.Func == "quantile_cont"
	if !continuous && call.Func != "quantile_disc" || len(call.Params) != 2 {
		return nil
	}
	fraction, descending := call.Params[0].Float(), call.Params[1].True()
	return func(g int32) (row.Value, error) {
		n := q.sets[g].total()
		at := func(rank int64) row.Value {
			if descending {
				rank = n - 1 - rank
			}
			return q.value(q.sets[g].at(rank))
		}
		switch {
		case n <= 0:
			return row.Value{}, nil
		case !continuous:
			return at(discreteRank(n, fraction)), nil
		}
		rank, part := math.Modf(float64(float64(n-1) * fraction))
		return interpolate(at(int64(rank)), at(int64(rank+math.Ceil(part))), part), nil
	}
}

// discreteRank is ceil(n × fraction) - 1. A short decimal counts as written, not as the float near it.
func discreteRank(n int64, fraction float64) int64 {
	const billion = 1_000_000_000
	above := int64(float64(n) - float64(float64(n)*fraction))
	if parts := math.Round(fraction * billion); parts/billion == fraction {
		high, low := bits.Mul64(uint64(n), billion-uint64(parts))
		quotient, _ := bits.Div64(high, low, billion)
		above = int64(quotient)
	}
	return max(n-above, 1) - 1
}

func interpolate(from, to row.Value, part float64) row.Value {
	x := from.Float()
	if from != to {
		// The conversions keep a machine from fusing the steps, which would round otherwise.
		x = float64(x*(1-part)) + float64(to.Float()*part)
	}
	if from.Type != row.Timestamp {
		return row.FloatValue(row.CanonicalFloat(x))
	}
	return row.TimestampValue(min(max(int64(math.Round(x)), min(from.I, to.I)), max(from.I, to.I)))
}
