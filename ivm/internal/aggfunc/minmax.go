package aggfunc

import (
	"cmp"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

func newExtreme(call plan.Call, appendOnly bool) State {
	if len(call.Args) != 1 {
		return nil
	}
	t, greatest := call.Args[0].Type, call.Func == "max"
	switch {
	case isText(t) && appendOnly:
		return &bestValue[string]{ranking: textRanking(t), greatest: greatest}
	case isText(t):
		return &allValues[string]{values[string]{ranking: textRanking(t)}, greatest}
	case appendOnly:
		return &bestWord{bestValue[int64]{ranking: wordRanking(t), greatest: greatest}}
	}
	return &allValues[int64]{values[int64]{ranking: wordRanking(t)}, greatest}
}

// bestValue is min or max over rows that are never retracted.
type bestValue[T cmp.Ordered] struct {
	ranking[T]
	greatest bool
	best     []T
	has      []bool
	heap     int64
}

func (b *bestValue[T]) Append() {
	var none T
	b.best, b.has = append(b.best, none), append(b.has, false)
}

func (b *bestValue[T]) Add(groups []int32, args []row.Vector, weights []int64) {
	arg := &args[0]
	for i, g := range groups {
		if arg.IsNull(i) || weights[i] <= 0 {
			continue
		}
		if x := b.rank(arg, i); !b.has[g] || x != b.best[g] && (x > b.best[g]) == b.greatest {
			b.set(g, b.keep(x))
		}
	}
}

func (b *bestValue[T]) set(g int32, x T) {
	b.Clear(g)
	b.best[g], b.has[g] = x, true
	b.heap += b.heapBytes(x)
}

func (b *bestValue[T]) Clear(g int32) {
	if b.has[g] {
		var none T
		b.heap -= b.heapBytes(b.best[g])
		b.best[g], b.has[g] = none, false
	}
}

func (b *bestValue[T]) Result(g int32) (row.Value, error) {
	if !b.has[g] {
		return row.Value{}, nil
	}
	return b.value(b.best[g]), nil
}

func (b *bestValue[T]) Bytes() int64 { return 9*int64(cap(b.best)) + b.heap }

func (b *bestValue[T]) Save(to *saved.Writer, g int32) {
	if to.Bool(b.has[g]); b.has[g] {
		b.save(to, b.best[g])
	}
}

func (b *bestValue[T]) Load(from *saved.Reader, g int32) {
	if from.Bool() {
		b.set(g, b.load(from))
	}
}

// allValues is min or max over rows that may be retracted.
type allValues[T cmp.Ordered] struct {
	values[T]
	greatest bool
}

func (a *allValues[T]) Result(g int32) (row.Value, error) {
	if x, ok := a.sets[g].end(a.greatest); ok {
		return a.value(x), nil
	}
	return row.Value{}, nil
}
