package columnar

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"

	"github.com/crocoedge/crocoedge/internal/row"
)

// maxStatisticBytes keeps long texts out of the footer.
const maxStatisticBytes = 64

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// gather splits v, taken in the given order, into levels and the values that are not NULL.
func (ws *workspace) gather(v *row.Vector, order []int32) {
	ws.reset(v.Len(), format.Zstd)
	if len(v.Nulls) > 0 || v.Type == row.Null {
		order = ws.dropNulls(v, order)
	}
	switch {
	case order != nil && len(order) == 0:
	case v.Type == row.Text || v.Type == row.Interval:
		ws.texts = pick(ws.texts, v.Texts, order)
	case v.Type == row.Float:
		ws.ints = pick(ws.ints, bitsOf(v.Floats), order)
	default:
		ws.ints = pick(ws.ints, v.Ints, order)
	}
}

func (ws *workspace) gatherConstant(text string, rows int) {
	ws.reset(rows, format.Uncompressed) // zstd would only add its frame
	ws.texts = resize(ws.texts, rows)
	for i := range ws.texts {
		ws.texts[i] = text
	}
}

func (ws *workspace) reset(rows int, codec format.CompressionCodec) {
	ws.codec = codec
	clear(ws.texts)
	ws.ints, ws.texts, ws.levels = ws.ints[:0], ws.texts[:0], resize(ws.levels, rows)
	for i := range ws.levels {
		ws.levels[i] = 1
	}
}

// dropNulls marks the NULLs in the levels, and returns the order of the rest.
func (ws *workspace) dropNulls(v *row.Vector, order []int32) []int32 {
	ws.indexes = slices.Grow(ws.indexes[:0], len(ws.levels))
	for i := range ws.levels {
		at := int32(i)
		if order != nil {
			at = order[i]
		}
		if v.Type == row.Null || v.Nulls[at] {
			ws.levels[i] = 0
		} else {
			ws.indexes = append(ws.indexes, at)
		}
	}
	return ws.indexes
}

func pick[T any](to, from []T, order []int32) []T {
	if order == nil {
		return append(to[:0], from...)
	}
	to = resize(to, len(order))
	for i, at := range order {
		to[i] = from[at]
	}
	return to
}

// fit makes the gathered values ones that the file can hold, or says why it cannot.
func (ws *workspace) fit(t row.Type, local bool) error {
	if t == row.Date {
		for _, day := range ws.ints {
			if day != int64(int32(day)) {
				return fmt.Errorf("day %d is out of the range of DATE", day)
			}
		}
	}
	var size int64
	for i, s := range ws.texts {
		switch {
		case t == row.Interval && !local:
			ws.texts[i] = parquetInterval(row.Value{S: s}.Span())
		case t == row.Interval && len(s) != spanBytes:
			ws.texts[i] = row.IntervalValue(row.Value{S: s}.Span()).S
		case !local && (i == 0 || s != ws.texts[i-1]) && !utf8.ValidString(s):
			ws.texts[i] = strings.ToValidUTF8(s, "\uFFFD")
		}
		size += int64(len(ws.texts[i])) + 8
	}
	if size > maxPageBytes {
		return fmt.Errorf("%d bytes are too many for one row group", size)
	}
	return nil
}

// parquetInterval packs months, days and milliseconds. DuckDB takes the first two
// as signed and the last as unsigned, so time that does not fit moves into days.
func parquetInterval(s row.Span) string {
	days, millis := int64(s.Days), row.FloorDiv(s.Micros, 1000)
	if millis < 0 || millis > math.MaxUint32 {
		carried := row.FloorDiv(s.Micros, row.Day)
		days, millis = days+carried, millis-carried*(row.Day/1000)
	}
	var packed [intervalBytes]byte
	binary.LittleEndian.PutUint32(packed[0:], uint32(s.Months))
	binary.LittleEndian.PutUint32(packed[4:], uint32(max(math.MinInt32, min(days, math.MaxInt32))))
	binary.LittleEndian.PutUint32(packed[8:], uint32(millis))
	return string(packed[:])
}

func (ws *workspace) present() int { return len(ws.ints) + len(ws.texts) }

// statistics gives a minimum and a maximum only where every engine orders the values alike.
func (ws *workspace) statistics(t row.Type) chunkMetadata {
	s := chunkMetadata{nulls: int64(len(ws.levels) - ws.present())}
	switch {
	case ws.present() == 0 || t == row.Interval:
	case t == row.Text:
		texts := ws.texts
		if ws.best.entries > 0 {
			texts = ws.entryTexts
		}
		if low, high := slices.Min(texts), slices.Max(texts); max(len(low), len(high)) <= maxStatisticBytes {
			s.min, s.max = []byte(low), []byte(high)
		}
	case t == row.Float:
		if low, high, ordered := floatRange(ws.ints); ordered {
			s.min, s.max = appendPlainInts(nil, t, low), appendPlainInts(nil, t, high)
		}
	default:
		s.min, s.max = appendPlainInts(nil, t, slices.Min(ws.ints)), appendPlainInts(nil, t, slices.Max(ws.ints))
	}
	return s
}

// floatRange works on the bits of floats. It takes in both zeros if it ends at either.
func floatRange(values []int64) (lowBits, highBits int64, ordered bool) {
	low, high := math.Inf(1), math.Inf(-1)
	for _, bits := range values {
		f := math.Float64frombits(uint64(bits))
		if math.IsNaN(f) {
			return 0, 0, false
		}
		if f < low {
			low = f
		}
		if f > high {
			high = f
		}
	}
	if low == 0 {
		low = math.Copysign(0, -1)
	}
	if high == 0 {
		high = 0
	}
	return int64(math.Float64bits(low)), int64(math.Float64bits(high)), true
}
