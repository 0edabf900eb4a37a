// Package order sorts slices of any type with one copy of the algorithm. slices.SortFunc is faster,
// but adds about 20 kB to the binary for each type, so it is kept for lists of row numbers.
package order

import (
	"iter"
	"slices"
	"sort"
)

// Sort leaves equal items in any order.
func Sort[T any](items []T, compare func(a, b T) int) {
	if len(items) > 1 {
		sort.Slice(items, func(i, j int) bool { return compare(items[i], items[j]) < 0 })
	}
}

// Stable keeps equal items in their order.
func Stable[T any](items []T, compare func(a, b T) int) {
	if len(items) > 1 {
		sort.SliceStable(items, func(i, j int) bool { return compare(items[i], items[j]) < 0 })
	}
}

// Sorted collects items and sorts them.
func Sorted[T any](items iter.Seq[T], compare func(a, b T) int) []T {
	all := slices.Collect(items)
	Sort(all, compare)
	return all
}

// Insert is slices.Insert for one item, in a tenth of its code.
func Insert[T any](items []T, at int, item T) []T {
	items = append(items, item)
	copy(items[at+1:], items[at:])
	items[at] = item
	return items
}
