package index

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/slots"
)

// Alike chains the rows of one batch that are the same in some columns. The zero Alike is ready.
type Alike struct {
	// Firsts has the first row of each chain, in order. Next has, by row, another of its chain or None.
	Firsts, Next []int32

	hasher
	table slots.Table
}

// Chain takes rows in rising order. With fewer than two it reads no column.
func (a *Alike) Chain(cols []row.Vector, rows []int32) {
	if a.Firsts = a.Firsts[:0]; len(rows) == 0 {
		return
	}
	end := int(rows[len(rows)-1]) + 1
	if a.Next = slices.Grow(a.Next[:0], end)[:end]; len(rows) == 1 {
		a.Firsts, a.Next[end-1] = append(a.Firsts, rows[0]), None
		return
	}
	if a.hasher == (hasher{}) {
		a.hasher = newHasher()
	}
	a.table.Reset(len(rows))
	for _, i := range rows {
		hash := a.hash(0, cols, int(i))
		if first := a.table.Find(hash, func(first int32) bool { return same(cols, int(first), cols, int(i)) }); first != None {
			a.Next[i], a.Next[first] = a.Next[first], i
		} else {
			a.table.Add(hash, i)
			a.Firsts, a.Next[i] = append(a.Firsts, i), None
		}
	}
}
