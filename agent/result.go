package agent

import (
	"io"
	"iter"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
)

// Status is the state of an agent, with the fields of `crocoedge status --format json`.
type Status = report.Status

// Power is a reading of the power source, with the fields of `crocoedge power --format json`.
type Power = report.Power

// Result is the answer to a SELECT.
type Result struct {
	answer *report.Result
	// now is the time against which the answer's age is shown.
	now int64
	// number counts the results of a standing query from 1, and is otherwise 0.
	number int
}

func newResult(answer *report.Result, now int64) *Result {
	if answer == nil {
		return nil
	}
	return &Result{answer: answer, now: now}
}

// Columns returns the columns' names.
func (r *Result) Columns() []string { return r.answer.Columns.Names() }

// Rows yields each row. A value is nil, bool, int64, float64, string, or time.Time
// for TIMESTAMP and DATE. An INTERVAL is its text.
func (r *Result) Rows() iter.Seq[[]any] {
	return func(yield func([]any) bool) {
		for i := range r.answer.Rows.Len() {
			values := make([]any, len(r.answer.Columns))
			for column := range values {
				values[column] = native(r.answer.Rows.Cols[column].Value(i))
			}
			if !yield(values) {
				return
			}
		}
	}
}

// Len counts the rows.
func (r *Result) Len() int { return r.answer.Rows.Len() }

// Exact is false if rows are pending for a view that was read.
func (r *Result) Exact() bool { return r.answer.Exact }

// AsOf is when the answer was last exact.
func (r *Result) AsOf() time.Time { return time.UnixMicro(r.answer.AsOf).UTC() }

// Bounds returns the least and the greatest value that a cell, counted from 0, can have after a refresh. Nil is no bound.
// In an exact result both are the cell's value. In any other, only numeric columns that are no group key have bounds.
func (r *Result) Bounds(rowIndex, column int) (low, high any) {
	if r.answer.Exact {
		value := native(r.answer.Rows.Cols[column].Value(rowIndex))
		return value, value
	}
	k := slices.Index(r.answer.Bounded, column)
	if k < 0 {
		return nil, nil
	}
	bound := r.answer.Bounds[rowIndex][k]
	return native(bound.Low), native(bound.High)
}

// RowsMayChange reports whether a refresh could add or remove a row.
func (r *Result) RowsMayChange() bool { return r.answer.RowsMayChange }

// Warnings tell of rows that a view had to leave out.
func (r *Result) Warnings() []string { return r.answer.Warnings }

// Print writes the result, with its age and bounds, as "table", "json" or "csv".
// Of the results of an INTERMITTENT statement, only the first has a CSV header.
func (r *Result) Print(w io.Writer, format string) error {
	parsed, err := report.ParseFormat(format)
	if err != nil {
		return err
	}
	if r.number > 0 {
		return r.answer.PrintInSeries(w, parsed, r.now, r.number == 1)
	}
	return r.answer.Print(w, parsed, r.now)
}

// InSeries returns the result as one of several, counted from 1, so that Print treats it as it does an INTERMITTENT statement's.
func (r *Result) InSeries(number int) *Result {
	return &Result{answer: r.answer, now: r.now, number: number}
}

// WriteParquet writes the rows as a Parquet file, whose metadata has crocoedge.exact and crocoedge.as_of.
func (r *Result) WriteParquet(w io.Writer) error { return r.answer.WriteParquet(w) }

func native(v row.Value) any {
	switch v.Type {
	case row.Null:
		return nil
	case row.Bool:
		return v.True()
	case row.Int:
		return v.I
	case row.Float:
		return v.Float()
	case row.Timestamp:
		return time.UnixMicro(v.I).UTC()
	case row.Date:
		return time.Unix(0, 0).UTC().AddDate(0, 0, int(v.I))
	}
	return v.String()
}
