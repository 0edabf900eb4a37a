package report

import (
	"io"
	"slices"
	"strconv"

	"github.com/crocoedge/crocoedge/internal/columnar"
	"github.com/crocoedge/crocoedge/internal/row"
)

const rowsPerGroup = 64 << 10

// WriteParquet writes the rows. The footer says whether they are exact, and as of when.
func (r *Result) WriteParquet(w io.Writer) error {
	// Other engines need names that differ, whatever their case.
	var columns row.Schema
	for _, c := range r.Columns {
		name := c.Name
		for n := 1; columns.Index(name) >= 0 || n > 1 && r.Columns.Index(name) >= 0; n++ {
			name = c.Name + "_" + strconv.Itoa(n)
		}
		columns = append(columns, row.Column{Name: name, Type: c.Type})
	}
	file := columnar.NewWriter(w, columns, columnar.Options{Metadata: map[string]string{
		"crocoedge.exact": strconv.FormatBool(r.Exact), "crocoedge.as_of": row.TimestampValue(r.AsOf).String(),
	}})
	for from := 0; from < r.rowCount(); from += rowsPerGroup {
		group := row.NewBatch(columns)
		group.Weights = slices.Repeat([]int64{1}, min(rowsPerGroup, r.rowCount()-from))
		for c := range columns {
			for i := range group.Len() {
				group.Cols[c].Append(r.Rows.Cols[c].Value(from + i))
			}
		}
		if err := file.WriteGroup(group, nil); err != nil {
			return err
		}
	}
	return file.Close()
}
