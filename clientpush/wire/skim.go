package wire

import (
	"encoding/binary"
	"math"
)

// window is the bytes at some place in a block. No byte can index past it, so it is
// read without bounds checks. Near the block's end it is padded, so its user must
// confirm that what it read ends within the block. Like usual, it explains nothing.
type window [256 + 8]byte

const (
	// unusual is what a window gives for an item that it does not read.
	unusual = math.MaxUint64
	// passedNameMax is what fits in an Unwanted. It keeps all that is read of a column within a window.
	passedNameMax = 22
)

func padded(rest []byte, room *window) *window {
	copy(room[:], rest)
	return room
}

func (w *window) word(at uint8) uint64 { return binary.BigEndian.Uint64(w[at:]) }

// argument reads the head of an item of one major type.
func (w *window) argument(at uint8, major byte) (arg uint64, next uint8) {
	switch info := w[at] ^ major; {
	case info < 24:
		return uint64(info), at + 1
	case info == 25:
		return w.word(at+1) >> 48, at + 3
	case info == 24:
		return uint64(w[at+1]), at + 2
	case info == 26:
		return w.word(at+1) >> 32, at + 5
	case info == 27:
		return w.word(at + 1), at + 9
	}
	return unusual, at
}

// magnitude reads the head of an integer, which is within int64 if arg is.
func (w *window) magnitude(at uint8) (arg uint64, next uint8) {
	return w.argument(at, w[at]&negativeHead)
}

// usualHeader is a short cut for frame.header.
func (f *frame) usualHeader(b *Block) (fields, columns List, ok bool) {
	if len(f.data) < len(window{}) {
		return fields, columns, false
	}
	const start, oneMoreField = 0xd9d9f7_86_626362_00 | Version, 1 << 32
	w := (*window)(f.data)
	boot, at := w.argument(8, unsignedHead)
	seq, at := w.argument(at, unsignedHead)
	count, at := w.argument(at, unsignedHead)
	width, at := w.argument(at, arrayHead)
	if w.word(0)&^oneMoreField != start || boot == unusual || seq == unusual || count > MaxRows || width > uint64(len(f.data)-int(at)) {
		return fields, columns, false
	}
	b.Boot, b.Seq, b.Count, f.pos = boot, seq, int(count), int(at)
	return List{Left: int(w[3] & 1)}, List{Left: int(width)}, true
}

// Unwanted is a column that Skim may pass. The zero value matches none.
type Unwanted struct {
	// start is the column's bytes up to the end of its name, and mask marks which of them count.
	start, mask [3]uint64
	size        uint8
}

// Unwant returns the Unwanted for a name. A long name matches nothing.
func Unwant(name []byte) (u Unwanted) {
	var start, mask window
	if len(name) > passedNameMax {
		return u
	}
	start[0], start[1] = columnByte, textHead|byte(len(name))
	u.size = uint8(2 + copy(start[2:], name))
	for i := range u.size {
		mask[i] = 0xff
	}
	for i := range uint8(len(u.start)) {
		u.start[i], u.mask[i] = start.word(8*i), mask.word(8*i)
	}
	return u
}

func (u *Unwanted) starts(w *window) bool {
	return w.word(0)&u.mask[0] == u.start[0] && w.word(8)&u.mask[1] == u.start[1] && w.word(16)&u.mask[2] == u.start[2]
}

// passColumns makes all the checks of frame.column and Block.Check on as many of the next
// columns as it can, up to most, and keeps nothing of them. It returns how many.
func (f *frame) passColumns(b *Block, unwanted []Unwanted, most int) int {
	first := len(b.Columns)
	n, end := first, min(first+most, len(unwanted), cap(b.Columns), MaxColumns)
	for ; n < end && unwanted[n].size > 0; n++ {
		rest := f.data[f.pos:]
		var w *window
		if len(rest) >= len(w) {
			w = (*window)(rest)
		} else {
			w = padded(rest, new(window))
		}
		if !unwanted[n].starts(w) {
			break
		}
		at := w.passSummary(unwanted[n].size, uint64(b.Count))
		encoding, held, size := w[at], w[at+1] == nullByte, int(at)+2
		if at == 0 || encoding > Dictionary || held != b.SummaryOnly && n > 0 || size > len(rest) {
			break
		}
		if b.SummaryOnly = held; !held {
			if size = w.passPacked(at+1, rest, encoding, b); size == 0 {
				break
			}
		}
		b.Columns[:n+1][n].Passed = true
		f.pos += size
	}
	b.Columns = b.Columns[:n]
	return n - first
}

// passSummary goes from a column's min to its encoding. It returns 0 if it cannot.
func (w *window) passSummary(at uint8, count uint64) uint8 {
	if at = w.passBounds(at); at == 0 {
		return 0
	}
	nulls := uint64(0)
	if w[at] == 0 {
		at++
	} else if nulls, at = w.argument(at, unsignedHead); nulls > count {
		return 0
	}
	switch w[at] {
	case doubleByte:
		return at + 9
	case nullByte:
		return at + 1
	}
	if sum, next := w.magnitude(at); sum != unusual {
		return next
	}
	return 0
}

// passBounds returns the end of a min and max that are in order, or 0.
func (w *window) passBounds(at uint8) uint8 {
	switch first := w[at]; {
	case first == doubleByte:
		if w[at+9] == doubleByte && math.Float64frombits(w.word(at+1)) <= math.Float64frombits(w.word(at+10)) {
			return at + 18
		}
	case first < bytesHead:
		least, second := w.magnitude(at)
		greatest, next := w.magnitude(second)
		if least|greatest <= math.MaxInt64 && withSign(least, first) <= withSign(greatest, w[second]) {
			return next
		}
	case first^textHead < 24:
		second := at + 1 + first&31
		if size := w[second] ^ textHead; size < 24 && string(w[at+1:second]) <= string(w[second+1:][:size]) {
			return second + 1 + size
		}
	}
	return 0
}

func withSign(magnitude uint64, first byte) int64 { return int64(magnitude) ^ -int64(first>>5) }

// passPacked returns the end in rest of a column's data in a compact encoding, or 0.
func (w *window) passPacked(at uint8, rest []byte, encoding byte, b *Block) int {
	var size, sent, end uint64
	// With hundreds of rows, both the size and the count mostly take two bytes.
	if word := w.word(at); word&0xff0000ff_00000000 == 0x59000019_00000000 {
		size, sent, at = word>>40&0xffff, word>>16&0xffff, at+6
		end = uint64(at) - 3 + size
	} else {
		size, at = w.argument(at, bytesHead)
		end = uint64(at) + size
		sent, at = w.argument(at, unsignedHead)
	}
	count := uint64(b.Count)
	width := uint64(w[at])
	if width < 24 {
		at++
	} else {
		width, at = w.argument(at, unsignedHead)
	}
	if encoding == Plain || size > uint64(len(rest)) || end > uint64(len(rest)) || sent != count || width > 64 {
		return 0
	}
	var pos, text uint64
	if encoding == Dictionary {
		entries, at := w.argument(at, bytesHead)
		if entries > size || width > MaxEntryWidth {
			return 0
		}
		pos, text = uint64(at)+entries, count*min(entries, MaxEntryBytes)
	} else if pos = uint64(w.passScaling(at, encoding)); pos == 0 {
		return 0
	}
	codes := (count*width + 7) / 8
	if pos+codes >= end || uint64(b.passedText)+text > MaxTextBytes {
		return 0
	}
	if nullMap := rest[pos : end-codes]; (len(nullMap) != 1 || nullMap[0] != bytesHead) && !isNullMap(nullMap, b.Count) {
		return 0
	}
	b.passedText += int(text)
	return int(end)
}

// passScaling returns the end of a base, and of the step and scale that go with it, or 0.
func (w *window) passScaling(at uint8, encoding byte) uint8 {
	base, at := w.magnitude(at)
	step := uint64(0)
	if encoding == IntegerDelta || encoding == DecimalDelta {
		step, at = w.magnitude(at)
	}
	switch {
	case base|step > math.MaxInt64:
		return 0
	case encoding != Decimal && encoding != DecimalDelta:
		return at
	case w[at] > MaxScale:
		return 0
	}
	return at + 1
}

// isNullMap reports whether data is just a byte string with a bit for each of count rows.
func isNullMap(data []byte, count int) bool {
	u := usual{data: data}
	return len(u.string(bytesHead)) == (count+7)/8 && !u.odd && u.pos == len(data)
}
