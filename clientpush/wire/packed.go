package wire

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
)

// The encodings of a column's data. docs/blocks.md defines them.
const (
	Plain = iota
	Integer
	IntegerDelta
	Decimal
	DecimalDelta
	Single
	Double
	Boolean
	Dictionary
)

// The limits of the compact encodings.
const (
	MaxScale      = 22
	MaxEntryBytes = 255
	MaxEntryWidth = 16
	// MaxTextBytes bounds the sum of TextBytes over a block's dictionaries.
	MaxTextBytes = 16 << 20
)

var encodingShapes = [...]Shape{0, Ints, Ints, Doubles, Doubles, Singles, Doubles, Bools, Texts}

// TextBytes is the most text that count codes into a dictionary can stand for.
func TextBytes(count int, dictionary []byte) int { return count * min(len(dictionary), MaxEntryBytes) }

// Packed is a column in a compact encoding. Any codes at all can be unpacked.
type Packed struct {
	Encoding, Width, Scale uint8
	Count                  int
	Base, Step             int64
	Entries                []byte
	NullMap, Codes         []byte

	// unpacked counts the rows that Unpack has given. With deltas, it keeps the last in Base.
	unpacked int
}

// IsDelta reports whether each row builds on the one before.
func (p *Packed) IsDelta() bool { return p.Encoding == IntegerDelta || p.Encoding == DecimalDelta }

// IsDecimal reports whether the column has a Scale.
func (p *Packed) IsDecimal() bool { return p.Encoding == Decimal || p.Encoding == DecimalDelta }

// Open checks the header and length of a column whose encoding is compact.
func (p *Packed) Open(c *Column, count int) error {
	if p.openUsual(c, count) {
		return nil
	}
	return p.openAny(c, count)
}

func (p *Packed) openAny(c *Column, count int) error {
	*p = Packed{Encoding: uint8(c.Encoding), Count: count}
	f := frame{data: c.Data, pos: c.Start}
	if sent := f.unsigned("the data's count", math.MaxUint64); sent != uint64(count) {
		f.fail("count is %d but the data has %d values", count, sent)
	}
	if p.Encoding == Dictionary {
		p.Width, p.Entries = uint8(f.unsigned("width", MaxEntryWidth)), f.bytes("the dictionary")
	} else {
		p.Width, p.Base = uint8(f.unsigned("width", 64)), f.signed("base")
	}
	if p.IsDelta() {
		p.Step = f.signed("step")
	}
	if p.IsDecimal() {
		p.Scale = uint8(f.unsigned("scale", MaxScale))
	}
	if p.NullMap = f.bytes("the null map"); len(p.NullMap) != 0 && len(p.NullMap) != (count+7)/8 {
		f.fail("count is %d but the null map has %d bytes", count, len(p.NullMap))
	}
	if f.err != nil {
		return f.err
	}
	if p.Codes = c.Data[f.pos:]; len(p.Codes) != p.CodeBytes() {
		return errorAt(f.pos, "%d codes of %d bits take %d bytes, but there are %d", count, p.Width, p.CodeBytes(), len(p.Codes))
	}
	return nil
}

// CodeBytes is the length that Codes must have.
func (p *Packed) CodeBytes() int { return (p.Count*int(p.Width) + 7) / 8 }

// IsNull reports whether the null map marks row i.
func (p *Packed) IsNull(i int) bool { return len(p.NullMap) > 0 && p.NullMap[i>>3]>>(i&7)&1 != 0 }

func (p *Packed) nulls() (n int) {
	rest := p.NullMap
	for ; len(rest) > 8; rest = rest[8:] {
		n += bits.OnesCount64(binary.LittleEndian.Uint64(rest))
	}
	if len(rest) > 0 {
		spare := 8*len(p.NullMap) - p.Count
		n += bits.OnesCount64(loadPadded(rest) & (1<<(8*len(rest)-spare) - 1))
	}
	return n
}

// Unpack fills as much of room as it can with the next rows' numbers, and returns
// that part, which is empty at the end. A null row's number means nothing.
func (p *Packed) Unpack(room []int64) []int64 {
	first := p.unpacked
	room = room[:min(len(room), p.Count-first)]
	p.unpacked += len(room)
	if !p.IsDelta() {
		p.unpackCodes(room, first, p.Base)
		return room
	}
	p.unpackCodes(room, first, p.Step)
	n := p.Base
	for i, difference := range room {
		if !p.IsNull(first + i) {
			n += difference
		}
		room[i] = n
	}
	p.Base = n
	return room
}

// unpackCodes sets to[i] to offset plus the code of row first+i.
func (p *Packed) unpackCodes(to []int64, first int, offset int64) {
	codes, width := p.Codes, uint(p.Width)
	if width == 0 {
		for i := range to {
			to[i] = offset
		}
		return
	}
	mask, bit, i := ^uint64(0)>>(64-width), uint(first)*width, 0
	// One load holds a whole code if the code is narrow, wherever in a byte it starts.
	for ; width <= 57 && i < len(to) && int(bit>>3)+8 <= len(codes); i, bit = i+1, bit+width {
		to[i] = offset + int64(binary.LittleEndian.Uint64(codes[bit>>3:])>>(bit&7)&mask)
	}
	for ; i < len(to); i, bit = i+1, bit+width {
		code := loadPadded(codes[bit>>3:]) >> (bit & 7)
		if bit&7+width > 64 {
			code |= uint64(codes[bit>>3+8]) << (64 - bit&7)
		}
		to[i] = offset + int64(code&mask)
	}
}

// loadPadded reads eight bytes, with zeros for those that b lacks.
func loadPadded(b []byte) uint64 {
	if len(b) >= 8 {
		return binary.LittleEndian.Uint64(b)
	}
	var padded [8]byte
	copy(padded[:], b)
	return binary.LittleEndian.Uint64(padded[:])
}

// Divisor returns 10^Scale, which is exact.
func (p *Packed) Divisor() float64 { return math.Pow10(int(p.Scale)) }

// SplitEntries appends the dictionary's whole entries, as far as codes can reach.
func (p *Packed) SplitEntries(to [][]byte) [][]byte {
	rest := p.Entries
	for n := 0; n < 1<<p.Width && len(rest) > 0 && int(rest[0]) < len(rest); n++ {
		end := 1 + int(rest[0])
		to, rest = append(to, rest[1:end]), rest[end:]
	}
	return to
}

// Item returns the value of row i, whose number is n. entries is from SplitEntries.
func (p *Packed) Item(i int, n int64, entries [][]byte) Item {
	switch {
	case p.IsNull(i):
	case p.Encoding == Integer || p.Encoding == IntegerDelta:
		return Item{Kind: Int, Int: n}
	case p.IsDecimal():
		return Item{Kind: Float, Width: 8, Float: float64(n) / p.Divisor()}
	case p.Encoding == Single:
		return Item{Kind: Float, Width: 4, Float: float64(math.Float32frombits(uint32(n)))}
	case p.Encoding == Double:
		return Item{Kind: Float, Width: 8, Float: math.Float64frombits(uint64(n))}
	case p.Encoding == Boolean:
		return Item{Kind: Bool, Int: int64(min(uint64(n), 1))}
	case n < int64(len(entries)):
		return Item{Kind: Text, Data: entries[n]}
	}
	return Item{}
}

func unknownEncoding(encoding uint64) error {
	return fmt.Errorf("encoding %d is not supported (this release reads 0 to %d)", encoding, Dictionary)
}
