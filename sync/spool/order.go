package spool

import (
	"cmp"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
)

// minSeriesRows is the mean length under which series are not worth keeping apart.
const minSeriesRows = 4

// seriesOrder arranges a row group for compression: each series together, in time
// order, so that neighbours are alike. A series is the rows that agree in those
// TEXT columns that have few values. The fields are scratch memory.
type seriesOrder struct{ series, codes, order []int32 }

// of returns the indexes of b's rows in that order. They are valid until the next call.
func (o *seriesOrder) of(b *row.Batch, timeColumn int) []int32 {
	n := b.Len()
	o.series, o.codes, o.order = zeros(o.series, n), zeros(o.codes, n), zeros(o.order, n)
	count := 1
	for c := range b.Cols {
		if b.Cols[c].Type == row.Text {
			count *= o.refine(&b.Cols[c], n/minSeriesRows/count)
		}
	}
	ends := o.groupBySeries(count)
	if timeColumn >= 0 {
		times, start := b.Cols[timeColumn].Ints, 0
		for _, end := range ends {
			slices.SortFunc(o.order[start:end], func(i, j int32) int {
				return cmp.Or(cmp.Compare(times[i], times[j]), cmp.Compare(i, j))
			})
			start = end
		}
	}
	return o.order
}

// refine splits each series by v's values, unless there are more than limit. It
// returns the factor by which the possible series grew.
func (o *seriesOrder) refine(v *row.Vector, limit int) int {
	codes := map[string]int32{}
	for i, text := range v.Texts {
		if v.IsNull(i) {
			text = ""
		}
		code, found := codes[text]
		if !found {
			if len(codes) >= limit {
				return 1
			}
			code = int32(len(codes))
			codes[text] = code
		}
		o.codes[i] = code
	}
	for i, code := range o.codes {
		o.series[i] = o.series[i]*int32(len(codes)) + code
	}
	return len(codes)
}

// groupBySeries is a counting sort. It returns where each series ends.
func (o *seriesOrder) groupBySeries(count int) []int {
	next := make([]int, count+1)
	for _, series := range o.series {
		next[series+1]++
	}
	for i := range count {
		next[i+1] += next[i]
	}
	for i, series := range o.series {
		o.order[next[series]] = int32(i)
		next[series]++
	}
	return next[:count]
}

func zeros(s []int32, n int) []int32 { return append(s[:0], make([]int32, n)...) }
