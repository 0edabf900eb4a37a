package aggfunc

import "github.com/crocoedge/crocoedge/internal/row"

// Ordered is a min or max that holds all of a group's values.
type Ordered interface {
	Count(group int32) int64
	// At returns the value with a rank from 0, the best, to Count-1, and how many ranks from there on have it.
	At(group int32, rank int64) (v row.Value, copies int64)
}

func (a *allValues[T]) Count(g int32) int64 { return a.sets[g].total() }

func (a *allValues[T]) At(g int32, rank int64) (row.Value, int64) {
	t := &a.sets[g]
	if a.greatest {
		rank = t.total() - 1 - rank
	}
	for {
		i := 0
		for ; i < len(t.entries)-1 && rank >= t.entries[i].weight; i++ {
			rank -= t.entries[i].weight
		}
		switch e := t.entries[i]; {
		case len(t.kids) > 0:
			t = t.kids[i]
		case a.greatest:
			return a.value(e.value), rank + 1
		default:
			return a.value(e.value), e.weight - rank
		}
	}
}
