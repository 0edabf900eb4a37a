package agent

import "io"

// Len counts the rows.
func (r *Result) Len() int { return r.answer.Rows.Len() }

// WriteParquet writes the rows as a Parquet file, whose metadata has crocoedge.exact and crocoedge.as_of.
func (r *Result) WriteParquet(w io.Writer) error { return r.answer.WriteParquet(w) }

// InSeries returns the result as one of several, counted from 1, so that Print treats it as it does an INTERMITTENT statement's.
func (r *Result) InSeries(number int) *Result {
	return &Result{answer: r.answer, now: r.now, number: number}
}
