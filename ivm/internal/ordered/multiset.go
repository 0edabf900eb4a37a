// Package ordered keeps weighted values in order, for operators that must find
// the next best value when one is retracted.
package ordered

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"github.com/crocoedge/crocoedge/internal/order"
)

const leafEntries = 256

// Multiset maps values to weights other than 0. The zero Multiset is empty.
type Multiset[T cmp.Ordered] struct {
	leaves [][]entry[T] // each is sorted, not empty, and below the next
}

type entry[T cmp.Ordered] struct {
	value  T
	weight int64
}

// Add adds weight to a value's, and returns the change in the number of distinct
// values: 1, 0 or -1. A new value is stored as keep(value).
func (m *Multiset[T]) Add(value T, weight int64, keep func(T) T) int {
	if weight == 0 {
		return 0
	}
	if len(m.leaves) == 0 {
		m.leaves = [][]entry[T]{{{keep(value), weight}}}
		return 1
	}
	at := sort.Search(len(m.leaves)-1, func(i int) bool { return m.leaves[i+1][0].value > value })
	leaf := m.leaves[at]
	i := sort.Search(len(leaf), func(i int) bool { return leaf[i].value >= value })
	if i == len(leaf) || leaf[i].value != value {
		m.replace(at, order.Insert(leaf, i, entry[T]{keep(value), weight}))
		return 1
	}
	if leaf[i].weight += weight; leaf[i].weight != 0 {
		return 0
	}
	m.replace(at, slices.Delete(leaf, i, i+1))
	return -1
}

func (m *Multiset[T]) replace(at int, leaf []entry[T]) {
	switch n := len(leaf); {
	case n == 0:
		m.leaves = slices.Delete(m.leaves, at, at+1)
	case n >= leafEntries:
		m.leaves = slices.Replace(m.leaves, at, at+1, slices.Clone(leaf[:n/2]), slices.Clone(leaf[n/2:]))
	case n < cap(leaf)/4:
		m.leaves[at] = slices.Clone(leaf)
	default:
		m.leaves[at] = leaf
	}
}

// End returns the least or the greatest value, if there is any.
func (m *Multiset[T]) End(greatest bool) (value T, ok bool) {
	switch {
	case len(m.leaves) == 0:
		return value, false
	case greatest:
		leaf := m.leaves[len(m.leaves)-1]
		return leaf[len(leaf)-1].value, true
	}
	return m.leaves[0][0].value, true
}

// All yields each value with its weight, in rising order.
func (m *Multiset[T]) All() iter.Seq2[T, int64] {
	return func(yield func(T, int64) bool) {
		for _, leaf := range m.leaves {
			for _, e := range leaf {
				if !yield(e.value, e.weight) {
					return
				}
			}
		}
	}
}
