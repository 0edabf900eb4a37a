package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
)

// OpColumn is the last column of a standing query's changes. It holds one of the three values.
const (
	OpColumn = "_op"

	OpInsert = "insert"
	OpDelete = "delete"
	// OpBounds marks a row that stays as it is, but whose bounds have moved.
	OpBounds = "bounds"
)

// PrintInSeries is Print for one of a standing query's results. CSV gets one header, and each row's time.
func (r *Result) PrintInSeries(w io.Writer, f Format, now int64, first bool) error {
	switch f {
	case Table:
		if !first && r.rowCount() == 0 && r.Columns.Index(OpColumn) >= 0 {
			return nil
		}
		if _, err := fmt.Fprintf(w, "%s%s\n", either(first, "", "\n"), row.TimestampValue(now-now%row.Second)); err != nil {
			return err
		}
	case CSV:
		times := row.Vector{Type: row.Timestamp, Ints: slices.Repeat([]int64{r.AsOf}, r.rowCount())}
		timed := &Result{
			Columns: append(slices.Clone(r.Columns), row.Column{Name: "_as_of", Type: row.Timestamp}),
			Rows:    &row.Batch{Cols: append(slices.Clone(r.Rows.Cols[:len(r.Columns)]), times), Weights: r.Rows.Weights},
		}
		out := bufio.NewWriter(w)
		timed.printCSV(out, first)
		return out.Flush()
	}
	return r.Print(w, f, now)
}
