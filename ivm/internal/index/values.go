package index

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

// store copies one value into a row, which is new or was freed.
func (r *Rows) store(to *row.Vector, id int32, from *row.Vector, i int) {
	null := from.IsNull(i)
	if null && len(to.Nulls) == 0 {
		to.Nulls = make([]bool, len(r.slots))
	}
	if len(to.Nulls) > 0 {
		to.Nulls = put(to.Nulls, id, null)
	}
	switch {
	case len(from.Ints) > 0:
		to.Ints = put(to.Ints, id, from.Ints[i])
	case len(from.Floats) > 0:
		to.Floats = put(to.Floats, id, from.Floats[i])
	case null:
		to.Texts = put(to.Texts, id, "")
	default:
		to.Texts = put(to.Texts, id, r.keep(from.Texts[i], to.Texts, id))
	}
}

// keep copies text, which may be part of a large buffer, unless the group's root has the same, as it does for a key.
func (r *Rows) keep(text string, column []string, id int32) string {
	r.textBytes += int64(len(text))
	if root := r.groups[r.slots[id].group].root; root != None && column[root] == text {
		return column[root]
	}
	return strings.Clone(text)
}

func put[T any](s []T, id int32, value T) []T {
	if int(id) == len(s) {
		s = extended(s)
	}
	s[id] = value
	return s
}

// Compare is row.Compare for values of two vectors of one type.
func Compare(a *row.Vector, i int32, b *row.Vector, j int32) int {
	if len(a.Nulls) == 0 && len(b.Nulls) == 0 {
		if len(a.Ints) > 0 {
			return cmp.Compare(a.Ints[i], b.Ints[j])
		} else if len(a.Floats) > 0 {
			return row.CompareFloats(a.Floats[i], b.Floats[j])
		}
	}
	return row.Compare(a.Value(int(i)), b.Value(int(j)))
}

// CompareSpellings orders two values by how they are stored. It gives 0 only if they are the same in every way.
func CompareSpellings(v *row.Vector, i, j int32) int {
	a, b := v.Value(int(i)), v.Value(int(j))
	return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.I, b.I), strings.Compare(a.S, b.S))
}

// CompareRows orders two rows by their values, and equal ones by their spelling.
func (r *Rows) CompareRows(a, b int32) int {
	for c := range r.Cols {
		if order := Compare(&r.Cols[c], a, &r.Cols[c], b); order != 0 {
			return order
		}
	}
	for c := range r.Cols {
		if order := CompareSpellings(&r.Cols[c], a, b); order != 0 {
			return order
		}
	}
	return 0
}

// Gather replaces the values of to with those of from at ids, with NULL for None.
func Gather(to, from *row.Vector, ids []int32) {
	switch to.Type {
	case row.Float:
		to.Floats = gather(to.Floats, from.Floats, ids, 0)
	case row.Text, row.Interval:
		to.Texts = gather(to.Texts, from.Texts, ids, "")
	default:
		to.Ints = gather(to.Ints, from.Ints, ids, 0)
	}
	to.Nulls = to.Nulls[:0]
	if len(from.Nulls) > 0 {
		if to.Nulls = gather(to.Nulls, from.Nulls, ids, true); !slices.Contains(to.Nulls, true) {
			to.Nulls = to.Nulls[:0]
		}
	} else if slices.Contains(ids, None) {
		for _, id := range ids {
			to.Nulls = append(to.Nulls, id == None)
		}
	}
}

func gather[T any](to, from []T, ids []int32, missing T) []T {
	to = slices.Grow(to[:0], len(ids))[:len(ids)]
	for i, id := range ids {
		if id == None {
			to[i] = missing
		} else {
			to[i] = from[id]
		}
	}
	return to
}
