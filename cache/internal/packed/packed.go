// Package packed holds rows in memory in a few bytes each, in the order in which they were added.
// They lie in chunks that never change, so a Selection stays whole while its table does.
package packed

import (
	"math"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

// These estimate the memory beside the values themselves.
const (
	columnBytes = 96
	wordBytes   = 64
)

// Table holds some columns of rows that have weight 1.
type Table struct {
	schema row.Schema
	kept   []bool
	// time is the column by which chunks are passed over, or -1.
	time   int
	chunks []*chunk
	// words has a dictionary for each column of texts.
	words []dictionary
	rows  int
	bytes int64
}

type chunk struct {
	columns []column
	rows    int
	// Its times lie in [first, last], or are NULL.
	first, last int64
}

type dictionary struct {
	texts  []string
	places map[string]int64
	id     row.Dictionary
}

// New returns an empty table of the columns in kept.
func New(schema row.Schema, kept []bool, time int) *Table {
	return &Table{schema: schema, kept: kept, time: time, words: make([]dictionary, len(schema))}
}

// Len returns the number of rows.
func (t *Table) Len() int { return t.rows }

// Bytes estimates the memory in use.
func (t *Table) Bytes() int64 { return t.bytes }

// Append adds rows. Small chunks at the end are joined as they become alike in size.
func (t *Table) Append(b *row.Batch) {
	if b.Len() == 0 {
		return
	}
	first, rows := len(t.chunks), b.Len()
	for ; first > 0 && t.chunks[first-1].rows <= 2*rows && t.chunks[first-1].rows+rows <= row.BatchRows; first-- {
		rows += t.chunks[first-1].rows
	}
	joined := &chunk{columns: make([]column, len(t.schema)), rows: rows, first: math.MinInt64, last: math.MaxInt64}
	n, all := numbers{values: make([]int64, 0, rows)}, everyRow(nil, rows)
	for c, kept := range t.kept {
		if !kept {
			continue
		}
		n.values, n.nulls = n.values[:0], n.nulls[:0]
		for _, old := range t.chunks[first:] {
			n.nulls = old.columns[c].readNulls(n.nulls, len(n.values), all[:old.rows])
			n.values = old.columns[c].read(n.values, all[:old.rows])
		}
		n.nulls = (&column{nulls: nilIfEmpty(b.Cols[c].Nulls)}).readNulls(n.nulls, len(n.values), all[:b.Len()])
		n.values = t.appendNumbers(n.values, c, &b.Cols[c])
		if joined.columns[c] = pack(n, t.schema[c].Type); c == t.time {
			joined.first, joined.last = slices.Min(n.values), slices.Max(n.values)
		}
	}
	t.remove(first, len(t.chunks))
	t.chunks, t.rows, t.bytes = append(t.chunks, joined), t.rows+rows, t.bytes+joined.bytes()
}

func nilIfEmpty(nulls []bool) []bool {
	if len(nulls) == 0 {
		return nil
	}
	return nulls
}

func everyRow(picks []int32, rows int) []int32 {
	picks = slices.Grow(picks[:0], rows)[:rows]
	for i := range picks {
		picks[i] = int32(i)
	}
	return picks
}

func isText(t row.Type) bool { return t == row.Text || t == row.Interval }

func (t *Table) appendNumbers(to []int64, c int, v *row.Vector) []int64 {
	switch d := &t.words[c]; {
	case v.Type == row.Float:
		for _, x := range v.Floats {
			to = append(to, int64(math.Float64bits(x)))
		}
	case !isText(v.Type):
		to = append(to, v.Ints...)
	default:
		if d.places == nil {
			d.places, d.id = map[string]int64{}, row.NewDictionary()
		}
		for _, text := range v.Texts {
			place, known := d.places[text]
			if !known {
				text, place = strings.Clone(text), int64(len(d.texts))
				d.texts, d.places[text] = append(d.texts, text), place
				t.bytes += wordBytes + int64(len(text))
			}
			to = append(to, place)
		}
	}
	return to
}

func (k *chunk) bytes() (total int64) {
	for _, c := range k.columns {
		total += columnBytes + int64(len(c.data)+len(c.nulls))
	}
	return total
}

func (t *Table) remove(first, end int) {
	for _, k := range t.chunks[first:end] {
		t.rows, t.bytes = t.rows-k.rows, t.bytes-k.bytes()
	}
	t.chunks = slices.Delete(t.chunks, first, end)
}

// TakeLast removes at least so many of the last rows, or all, and returns them.
func (t *Table) TakeLast(rows int) *Selection {
	first := len(t.chunks)
	for ; first > 0 && rows > 0; first-- {
		rows -= t.chunks[first-1].rows
	}
	taken := t.selection(slices.Clone(t.chunks[first:]), math.MinInt64, math.MaxInt64)
	t.remove(first, len(t.chunks))
	return taken
}

// DropBefore removes leading chunks whose times all lie before one, and reports whether there were any.
func (t *Table) DropBefore(time int64) bool {
	end := 0
	for end < len(t.chunks) && t.chunks[end].last < time {
		end++
	}
	t.remove(0, end)
	return end > 0
}
