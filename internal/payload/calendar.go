package payload

import (
	"bytes"
	"time"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
)

// convertCalendar converts to DATE and INTERVAL, which only tables have.
func (d *Decoder) convertCalendar(t row.Type, v *value, spelling []byte) (row.Value, fault) {
	if v.kind == text {
		if spelling = bytes.TrimSpace(spelling); meansNull(spelling) {
			return row.Value{}, noFault
		}
	}
	if t == row.Interval {
		return convertInterval(v, spelling)
	}
	if day, err := time.Parse(time.DateOnly, string(spelling)); err == nil {
		return row.DateValue(day.Unix() / (row.Day / row.Second)), noFault
	}
	x, f := d.convert(row.Timestamp, v, spelling)
	return row.DateValue(row.FloorDiv(x.I, row.Day)), f
}

// convertInterval refuses a bare number, whose unit would be a guess.
func convertInterval(v *value, spelling []byte) (row.Value, fault) {
	if size, _ := measureNumber(spelling); v.kind == text && size < len(spelling) {
		if span, err := expr.ParseInterval(string(spelling)); err == nil {
			return row.IntervalValue(span), noFault
		}
	}
	return row.Value{}, wrongType
}
