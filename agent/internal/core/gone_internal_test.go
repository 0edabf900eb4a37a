package core

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestGoneRangesStayFewAndCoverEveryRow(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var list, noted []goneRows
	for range 500 {
		from, first := random.Uint64N(1e6), random.Int64N(1e9)
		g := goneRows{from: from, to: from + 1 + random.Uint64N(100), first: first, last: first + 5, rows: 3, cause: goneCause(1 + random.IntN(4))}
		list, noted = withGone(list, g), append(noted, g)
	}
	var rows int64
	for _, g := range list {
		rows += g.rows
	}
	if len(list) > maxGoneRanges || rows != 1500 {
		t.Fatalf("%d ranges with %d rows, want at most %d with 1500", len(list), rows, maxGoneRanges)
	}
	for _, g := range noted {
		if !slices.ContainsFunc(list, func(l goneRows) bool {
			return l.cause == g.cause && l.from <= g.from && g.to <= l.to && l.first <= g.first && g.last <= l.last
		}) {
			t.Fatalf("no range covers %+v", g)
		}
	}
}
