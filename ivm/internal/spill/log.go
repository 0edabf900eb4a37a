package spill

import (
	"encoding/binary"
	"math"
	"slices"
)

// chunkBytes is about a flash page. A smaller rest of a log waits in memory.
const chunkBytes = 4 << 10

// Range holds the numbers from Low to High.
type Range struct{ Low, High int64 }

// Ranges that hold no number, and every number.
var (
	Nothing    = Range{math.MaxInt64, math.MinInt64}
	Everything = Range{math.MinInt64, math.MaxInt64}
)

// Add widens the range to hold x.
func (r *Range) Add(x int64) { r.Low, r.High = min(r.Low, x), max(r.High, x) }

// Log is a relation as the list of its changes, so a change is written once and reads nothing.
// Each row has some numbers, its marks. A chunk knows their ranges, which lets a scan pass over it.
type Log struct {
	shelf
	width  int
	chunks []chunk
	zones  []Range // width for each chunk
	// The first stored chunks are in the file.
	stored int
	buf    []byte

	// Size is the bytes of all rows, and Scanned counts those that scans went through.
	Size, Scanned int64
	// Retracts is set once a weight was negative.
	Retracts bool
}

type chunk struct {
	piece
	data []byte
}

// NewLog returns a log whose rows have so many marks.
func NewLog(marks int) *Log { return &Log{width: marks} }

// Add appends a change.
func (l *Log) Add(weight int64, key, rest []byte, marks []int64) {
	if len(l.chunks) == l.stored || len(l.chunks[len(l.chunks)-1].data) >= chunkBytes {
		l.chunks, l.zones = append(l.chunks, chunk{}), append(l.zones, slices.Repeat([]Range{Nothing}, l.width)...)
	}
	c, zone := &l.chunks[len(l.chunks)-1], l.zones[len(l.zones)-l.width:]
	before := len(c.data)
	c.data = binary.AppendVarint(c.data, weight)
	c.data = append(binary.AppendUvarint(c.data, uint64(len(key))), key...)
	c.data = append(binary.AppendUvarint(c.data, uint64(len(rest))), rest...)
	for i, mark := range marks {
		zone[i].Add(mark)
	}
	l.Size, l.Retracts = l.Size+int64(len(c.data)-before), l.Retracts || weight < 0
}

// Scan visits in order each change whose marks lie in the ranges, and some others. No ranges means all.
// The bytes are valid only during the visit.
func (l *Log) Scan(ranges []Range, visit func(weight int64, key, rest []byte)) {
	for i := range l.chunks {
		if !overlaps(ranges, l.zones[i*l.width:]) {
			continue
		}
		data := l.chunks[i].data
		if i < l.stored {
			l.buf = l.get(l.chunks[i].piece, l.buf)
			data = l.buf
		}
		for l.Scanned += int64(len(data)); len(data) > 0; {
			weight, n := binary.Varint(data)
			key, after := cut(data[n:])
			rest, next := cut(after)
			visit(weight, key, rest)
			data = next
		}
	}
}

func overlaps(ranges, zone []Range) bool {
	for i, r := range ranges {
		if r.Low > zone[i].High || r.High < zone[i].Low {
			return false
		}
	}
	return true
}

func cut(data []byte) (field, rest []byte) {
	size, n := binary.Uvarint(data)
	return data[n:][:size], data[n:][size:]
}

// Unwritten reports whether Write has anything to do.
func (l *Log) Unwritten() bool {
	return l.stored < len(l.chunks) && len(l.chunks[l.stored].data) >= chunkBytes
}

// Write moves the full chunks to the file. After an error the others stay in memory.
func (l *Log) Write(create Create) error {
	for l.buf = nil; l.Unwritten(); l.stored++ {
		p, err := l.put(create, l.chunks[l.stored].data)
		if err != nil {
			return err
		}
		l.chunks[l.stored] = chunk{piece: p}
	}
	return nil
}

// Bytes estimates the memory in use.
func (l *Log) Bytes() int64 {
	total := 40*int64(cap(l.chunks)) + 16*int64(cap(l.zones))
	for _, c := range l.chunks[l.stored:] {
		total += int64(cap(c.data))
	}
	return total
}
