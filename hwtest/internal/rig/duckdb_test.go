//go:build integration && linux

package rig

import (
	"fmt"
	"strings"
	"testing"
)

// witness records a failure instead of failing.
type witness struct {
	*testing.T
	failure string
}

func (w *witness) Fatalf(format string, args ...any) { w.failure = fmt.Sprintf(format, args...) }

func TestComparisonsFindEachKindOfFault(t *testing.T) {
	table := func(rows string) string {
		return "(SELECT k, n, x::DOUBLE AS x FROM (VALUES " + rows + ") v(k, n, x))"
	}
	want := table("('a', 1, 1.5), ('b', 2, 2.5)")
	for _, c := range []struct {
		name, rows           string
		sameRows, sameGroups bool
	}{
		{"another order", "('b', 2, 2.5), ('a', 1, 1.5)", true, true},
		{"rounding", "('a', 1, 1.500000000001), ('b', 2, 2.5)", false, true},
		{"a wrong float", "('a', 1, 1.500001), ('b', 2, 2.5)", false, false},
		{"a null", "('a', 1, NULL), ('b', 2, 2.5)", false, false},
		{"a wrong count", "('a', 3, 1.5), ('b', 2, 2.5)", false, false},
		{"a missing row", "('a', 1, 1.5)", false, false},
		{"an extra row", "('a', 1, 1.5), ('b', 2, 2.5), ('c', 1, 1)", false, false},
		{"a doubled row", "('a', 1, 1.5), ('b', 2, 2.5), ('b', 2, 2.5)", false, false},
	} {
		rows, groups := &witness{T: t}, &witness{T: t}
		SameRows(rows, "verdict", "*", table(c.rows), want)
		SameGroups(groups, "verdict", []string{"k"}, []string{"n"}, []string{"x"}, table(c.rows), want)
		for w, same := range map[*witness]bool{rows: c.sameRows, groups: c.sameGroups} {
			if same && w.failure != "" || !same && !strings.HasPrefix(w.failure, "verdict: ") {
				t.Errorf("%s: want same = %t, got %q", c.name, same, w.failure)
			}
		}
	}
}
