package aggfunc

import (
	"cmp"
	"slices"

	"github.com/crocoedge/crocoedge/internal/order"
)

const nodeEntries = 64

// tree maps values to weights other than 0, and finds a value by its rank. It is
// a B-tree whose nodes go only once they are empty. The zero tree is empty.
type tree[T cmp.Ordered] struct {
	// In a branch, entry i has the total weight of kids[i] and, but for the first, a lower bound of its values.
	entries []entry[T]
	kids    []*tree[T]
}

type entry[T cmp.Ordered] struct {
	value  T
	weight int64
}

// find returns the last entry that is at most x, or -1. A branch gives at least 0.
func (t *tree[T]) find(x T) int {
	low, high := min(len(t.kids), 1), len(t.entries)
	for low < high {
		if middle := (low + high) / 2; t.entries[middle].value <= x {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low - 1
}

// add changes x's weight by an amount other than 0, and returns its old weight. A new value is stored as keep(x).
func (t *tree[T]) add(x T, weight int64, keep func(T) T) (old int64) {
	old = t.addBelow(x, weight, keep)
	if len(t.entries) >= nodeEntries {
		whole := *t
		*t = tree[T]{entries: []entry[T]{{weight: whole.total()}}, kids: []*tree[T]{&whole}}
		t.split(0)
	}
	for len(t.kids) == 1 {
		*t = *t.kids[0]
	}
	return old
}

func (t *tree[T]) addBelow(x T, weight int64, keep func(T) T) (old int64) {
	i := t.find(x)
	if len(t.kids) > 0 {
		old = t.kids[i].addBelow(x, weight, keep)
		t.entries[i].weight += weight
		if n := len(t.kids[i].entries); n == 0 {
			t.entries, t.kids = slices.Delete(t.entries, i, i+1), slices.Delete(t.kids, i, i+1)
		} else if n >= nodeEntries {
			t.split(i)
		}
		return old
	}
	if i < 0 || t.entries[i].value != x {
		t.entries = order.Insert(t.entries, i+1, entry[T]{keep(x), weight})
		return 0
	}
	old = t.entries[i].weight
	if t.entries[i].weight += weight; old+weight == 0 {
		if t.entries = slices.Delete(t.entries, i, i+1); len(t.entries) < cap(t.entries)/4 {
			t.entries = append([]entry[T](nil), t.entries...)
		}
	}
	return old
}

func (t *tree[T]) split(i int) {
	const half = nodeEntries / 2
	left := t.kids[i]
	right := &tree[T]{entries: slices.Clone(left.entries[half:])}
	if left.entries = slices.Clone(left.entries[:half]); len(left.kids) > 0 {
		left.kids, right.kids = slices.Clone(left.kids[:half]), slices.Clone(left.kids[half:])
	}
	t.entries[i].weight = left.total()
	t.entries = order.Insert(t.entries, i+1, entry[T]{right.entries[0].value, right.total()})
	t.kids = order.Insert(t.kids, i+1, right)
}

func (t *tree[T]) total() (weight int64) {
	for _, e := range t.entries {
		weight += e.weight
	}
	return weight
}

// at returns the value with a rank from 0 to total()-1. No weight may be negative.
func (t *tree[T]) at(rank int64) T {
	i := 0
	for ; i < len(t.entries)-1 && rank >= t.entries[i].weight; i++ {
		rank -= t.entries[i].weight
	}
	if len(t.kids) > 0 {
		return t.kids[i].at(rank)
	}
	return t.entries[i].value
}

// end returns the least or the greatest value, if there is any.
func (t *tree[T]) end(greatest bool) (x T, ok bool) {
	i := 0
	if greatest {
		i = len(t.entries) - 1
	}
	switch {
	case len(t.entries) == 0:
		return x, false
	case len(t.kids) > 0:
		return t.kids[i].end(greatest)
	}
	return t.entries[i].value, true
}

// atMost returns the greatest value that is at most limit, if there is any.
func (t *tree[T]) atMost(limit T) (x T, ok bool) {
	switch i := t.find(limit); {
	case i < 0:
		return x, false
	case len(t.kids) == 0:
		return t.entries[i].value, true
	default:
		if x, ok = t.kids[i].atMost(limit); ok || i == 0 {
			return x, ok
		}
		return t.kids[i-1].end(true)
	}
}

// all yields each value with its weight, in rising order.
func (t *tree[T]) all(yield func(T, int64) bool) { t.walk(yield) }

func (t *tree[T]) walk(yield func(T, int64) bool) bool {
	if len(t.kids) > 0 {
		return !slices.ContainsFunc(t.kids, func(kid *tree[T]) bool { return !kid.walk(yield) })
	}
	return !slices.ContainsFunc(t.entries, func(e entry[T]) bool { return !yield(e.value, e.weight) })
}
