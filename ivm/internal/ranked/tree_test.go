package ranked

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"
)

func TestTreeMatchesASortedList(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var tree Tree[int]
	var list []string
	for step := range 40_000 {
		key := fmt.Sprintf("%05d", r.IntN(20_000))
		growing := step/10_000%2 == 0
		if growing || len(list) == 0 {
			copies := 1 + r.IntN(2)
			tree.Add(key, int64(copies), 0)
			list = slices.Insert(list, sort.SearchStrings(list, key), slices.Repeat([]string{key}, copies)...)
		} else {
			from := r.IntN(len(list))
			to := min(from+r.IntN(5), len(list))
			tree.Cut(int64(from), int64(to))
			list = slices.Delete(list, from, to)
		}
		prefix := key[:r.IntN(6)]
		start, end := sort.SearchStrings(list, prefix), sort.SearchStrings(list, prefix+"z")
		_, present := slices.BinarySearch(list, key)
		if tree.Len() != int64(len(list)) || tree.Start(prefix) != int64(start) || tree.End(prefix) != int64(end) || (tree.Find(key) != nil) != present {
			t.Fatalf("step %d: %q spans %d to %d of %d, want %d to %d of %d", step, prefix, tree.Start(prefix), tree.End(prefix), tree.Len(), start, end, len(list))
		}
		if len(list) > 0 {
			at := r.IntN(len(list))
			if item, nth := tree.At(int64(at)); item.Key != list[at] || int(nth) != at-sort.SearchStrings(list, list[at]) {
				t.Fatalf("step %d: position %d has copy %d of %q, want %q", step, at, nth, item.Key, list[at])
			}
		}
	}
	if tree.Cut(0, tree.Len()); tree.Bytes(ItemBytes) != 0 {
		t.Errorf("an empty tree takes %d bytes", tree.Bytes(ItemBytes))
	}
}
