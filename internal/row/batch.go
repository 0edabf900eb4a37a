package row

import "strings"

// BatchRows is the number of rows at which producers hand a batch on.
const BatchRows = 1024

// Column names and types one column of a relation.
type Column struct {
	Name string
	Type Type
	// Hidden columns can be named in a query but are left out of SELECT *.
	Hidden bool
}

// Schema lists a relation's columns in order.
type Schema []Column

// Index finds a column by name, ignoring case. It returns -1 if there is none.
func (s Schema) Index(name string) int {
	for i, c := range s {
		if strings.EqualFold(c.Name, name) {
			return i
		}
	}
	return -1
}

// Shown returns how many columns there are before the first hidden one.
func (s Schema) Shown() int {
	for i, c := range s {
		if c.Hidden {
			return i
		}
	}
	return len(s)
}

// Names returns the columns' names.
func (s Schema) Names() []string {
	names := make([]string, len(s))
	for i, c := range s {
		names[i] = c.Name
	}
	return names
}

// Batch is a set of rows with signed weights, stored by column: +1 inserts a
// row and -1 retracts it. A column that its reader did not ask for is left
// empty. Whoever is handed a batch must not change it, nor keep it past the
// call; the strings in it may be kept.
type Batch struct {
	Cols    []Vector
	Weights []int64
}

// NewBatch returns an empty batch with the given columns.
func NewBatch(schema Schema) *Batch {
	b := &Batch{Cols: make([]Vector, len(schema))}
	for i, c := range schema {
		b.Cols[i].Type = c.Type
	}
	return b
}

// Len returns the number of rows.
func (b *Batch) Len() int { return len(b.Weights) }

// AppendRow adds one row.
func (b *Batch) AppendRow(values []Value, weight int64) {
	for i := range b.Cols {
		b.Cols[i].Append(values[i])
	}
	b.Weights = append(b.Weights, weight)
}

// AppendBatch adds every row of from, a batch with the same columns loaded.
func (b *Batch) AppendBatch(from *Batch) {
	for i := range b.Cols {
		b.Cols[i].AppendVector(&from.Cols[i])
	}
	b.Weights = append(b.Weights, from.Weights...)
}

// AppendPicked adds the rows of from at the given indexes.
func (b *Batch) AppendPicked(from *Batch, picks []int32) {
	for i := range b.Cols {
		b.Cols[i].AppendPicked(&from.Cols[i], picks)
	}
	b.Weights = gather(b.Weights, from.Weights, picks)
}

// Row returns row i in buf's memory, with NULL for each column that is not loaded.
func (b *Batch) Row(i int, buf []Value) []Value {
	buf = buf[:0]
	for c := range b.Cols {
		if col := &b.Cols[c]; col.Len() > 0 {
			buf = append(buf, col.Value(i))
		} else {
			buf = append(buf, Value{})
		}
	}
	return buf
}

// Truncate keeps the first n rows, and the memory of the rest.
func (b *Batch) Truncate(n int) {
	for i := range b.Cols {
		b.Cols[i].Truncate(n)
	}
	b.Weights = b.Weights[:n]
}

// Bytes estimates the memory that the rows take.
func (b *Batch) Bytes() int {
	size := 8 * len(b.Weights)
	for i := range b.Cols {
		size += b.Cols[i].Bytes()
	}
	return size
}
