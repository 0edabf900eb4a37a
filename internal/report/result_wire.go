package report

import (
	"encoding/binary"
	"fmt"

	"github.com/crocoedge/crocoedge/internal/row"
)

// wireVersion is needed because a command may be of another release than the running agent.
const wireVersion = 2

// Append appends the form in which a result crosses the control socket. Each list starts with its length.
//
//	version | exact | rows may change | as of | columns | rows | bounded | bounds of each row | has unseen | [unseen bounds] | warnings
func (r *Result) Append(to []byte) []byte {
	to = append(to, wireVersion, flag(r.Exact), flag(r.RowsMayChange))
	to = appendCount(binary.AppendVarint(to, r.AsOf), len(r.Columns))
	for _, column := range r.Columns {
		to = append(row.AppendString(to, column.Name), byte(column.Type), flag(column.Hidden))
	}
	to = appendCount(to, r.rowCount())
	for _, values := range r.rows() {
		to = row.AppendValues(to, values)
	}
	to = appendCount(to, len(r.Bounded))
	for _, c := range r.Bounded {
		to = appendCount(to, c)
	}
	if to = append(appendBounds(to, r.Bounds), flag(r.Unseen != nil)); r.Unseen != nil {
		to = appendBounds(to, r.Unseen)
	}
	to = appendCount(to, len(r.Warnings))
	for _, warning := range r.Warnings {
		to = row.AppendString(to, warning)
	}
	return to
}

func appendBounds(to []byte, rows [][]Bound) []byte {
	to = appendCount(to, len(rows))
	for _, bounds := range rows {
		to = appendCount(to, len(bounds))
		for _, b := range bounds {
			to = row.AppendValue(row.AppendValue(to, b.Low), b.High)
		}
	}
	return to
}

func appendCount(to []byte, n int) []byte { return binary.AppendUvarint(to, uint64(n)) }

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// ReadResult reads what Append wrote, and nothing else. The result shares no memory with b.
func ReadResult(b []byte) (*Result, error) {
	in := &row.Reader{Rest: b}
	if version := in.Byte(); in.Err == nil && version != wireVersion {
		return nil, fmt.Errorf("the result has format %d, and this program reads format %d; use the same release as the agent", version, wireVersion)
	}
	r := &Result{Exact: in.Byte() != 0, RowsMayChange: in.Byte() != 0, AsOf: in.Varint()}
	sound := r.readColumns(in) && r.readRows(in) && r.readBounds(in)
	for n := in.Count(); n > 0 && sound && in.Err == nil; n-- {
		r.Warnings = append(r.Warnings, in.Text())
	}
	if !sound || in.Err != nil || len(in.Rest) > 0 {
		return nil, fmt.Errorf("read a result: %w", row.ErrEncoding)
	}
	return r, nil
}

func (r *Result) readColumns(in *row.Reader) bool {
	for range in.Count() {
		column := row.Column{Name: in.Text(), Type: row.Type(in.Byte()), Hidden: in.Byte() != 0}
		if in.Err != nil || column.Type > row.Interval {
			return false
		}
		r.Columns = append(r.Columns, column)
	}
	return true
}

func (r *Result) readRows(in *row.Reader) bool {
	r.Rows = row.NewBatch(r.Columns)
	values := make([]row.Value, len(r.Columns))
	for range in.Count() {
		if in.Count() != len(values) || in.Err != nil {
			return false
		}
		for c, column := range r.Columns {
			if values[c] = in.Value(); !values[c].IsNull() && values[c].Type != column.Type {
				return false
			}
		}
		r.Rows.AppendRow(values, 1)
	}
	return true
}

func (r *Result) readBounds(in *row.Reader) bool {
	for range in.Count() {
		c := in.Uvarint()
		if c >= uint64(len(r.Columns)) {
			return false
		}
		r.Bounded = append(r.Bounded, int(c))
	}
	if r.Bounds = readBoundRows(in, nil); in.Byte() != 0 {
		r.Unseen = readBoundRows(in, [][]Bound{})
	}
	return true
}

func readBoundRows(in *row.Reader, rows [][]Bound) [][]Bound {
	for range in.Count() {
		var bounds []Bound
		for range in.Count() {
			bounds = append(bounds, Bound{Low: in.Value(), High: in.Value()})
		}
		rows = append(rows, bounds)
	}
	return rows
}
