package agent

import (
	"io"
	"iter"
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

// Exact is false if rows are pending for a view that was read.
func (r *Result) Exact() bool { return r.answer.Exact }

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
