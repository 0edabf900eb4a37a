package payload

import (
	"fmt"

	"github.com/crocoedge/crocoedge/internal/row"
)

// refuseBadTimes removes, of the rows from before on, those that settle left with
// no event time. A message that loses every row is rejected, unless it is a block,
// which may have been accepted on its summary.
func (d *Decoder) refuseBadTimes(into *row.Batch, before int, isBlock bool) error {
	times, added := &into.Cols[d.timeColumn], into.Len()-before
	d.kept = d.kept[:0]
	for i := range added {
		if !times.IsNull(times.Len() - added + i) {
			d.kept = append(d.kept, int32(before+i))
		}
	}
	if !d.timeNeeded {
		times.Truncate(0)
	}
	if len(d.kept) == added {
		return nil
	}
	for i := range into.Cols {
		v := &into.Cols[i]
		keep(v.Ints, before, d.kept)
		keep(v.Floats, before, d.kept)
		keep(v.Texts, before, d.kept)
		keep(v.Nulls, before, d.kept)
	}
	takeBack(into, before+len(d.kept))
	if len(d.kept) == 0 && !isBlock {
		return fmt.Errorf("on_bad_time is 'reject', and no row has a good event time: the first %s", timeCause(d.timeFault))
	}
	return nil
}

func timeCause(f fault) string {
	switch f {
	case timeMissing:
		return "is missing"
	case wrongType:
		return typeCauses[row.Timestamp]
	}
	return faultCauses[f]
}

// keep moves the picked values down to from.
func keep[T any](values []T, from int, picks []int32) {
	if len(values) > 0 {
		for i, pick := range picks {
			values[from+i] = values[pick]
		}
	}
}

// doubtRefusedRows withdraws a block's summaries if some of its rows may be refused.
func (d *Decoder) doubtRefusedRows(cols []row.ColumnSummary) {
	if d.rejectBadTime && (!cols[d.timeColumn].Known || cols[d.timeColumn].Nulls > 0) {
		clear(cols)
	}
}
