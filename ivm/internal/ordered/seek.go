package ordered

import (
	"iter"
	"sort"
)

// seek returns the place of the first entry that is at least value, which may be the end of a leaf.
func (m *Multiset[T]) seek(value T) (leaf, i int) {
	leaf = sort.Search(len(m.leaves)-1, func(i int) bool { return m.leaves[i+1][0].value >= value })
	return leaf, sort.Search(len(m.leaves[leaf]), func(i int) bool { return m.leaves[leaf][i].value >= value })
}

// From yields each value that is at least the given one, with its weight, in rising order.
func (m *Multiset[T]) From(value T) iter.Seq2[T, int64] {
	return func(yield func(T, int64) bool) {
		if len(m.leaves) == 0 {
			return
		}
		for leaf, i := m.seek(value); leaf < len(m.leaves); leaf, i = leaf+1, 0 {
			for _, e := range m.leaves[leaf][i:] {
				if !yield(e.value, e.weight) {
					return
				}
			}
		}
	}
}

// Below returns the greatest value that is less than the given one. If there is none, the weight is 0.
func (m *Multiset[T]) Below(value T) (below T, weight int64) {
	if len(m.leaves) > 0 {
		if leaf, i := m.seek(value); i > 0 {
			return m.leaves[leaf][i-1].value, m.leaves[leaf][i-1].weight
		}
	}
	return below, 0
}
