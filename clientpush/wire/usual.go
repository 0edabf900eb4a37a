package wire

import (
	"encoding/binary"
	"math"
)

// usual reads valid items in their usual spelling, several times faster than a
// frame. It explains nothing: once odd is set, the caller starts again with a frame.
type usual struct {
	data []byte
	pos  int
	odd  bool
}

const (
	unsignedHead = 0x00
	negativeHead = 0x20
	bytesHead    = 0x40
	textHead     = 0x60
	arrayHead    = 0x80
	nullByte     = 0xf6
	doubleByte   = 0xfb
	columnByte   = 0x87
)

// argument reads the head of an item of one major type.
func (u *usual) argument(major byte) uint64 {
	rest := u.data[u.pos:]
	if len(rest) > 0 {
		switch info := rest[0] ^ major; {
		case info < 24:
			u.pos++
			return uint64(info)
		case info == 24 && len(rest) > 1:
			u.pos += 2
			return uint64(rest[1])
		case info == 25 && len(rest) > 2:
			u.pos += 3
			return uint64(binary.BigEndian.Uint16(rest[1:]))
		case info == 26 && len(rest) > 4:
			u.pos += 5
			return uint64(binary.BigEndian.Uint32(rest[1:]))
		case info == 27 && len(rest) > 8 && rest[1] < 0x80:
			u.pos += 9
			return binary.BigEndian.Uint64(rest[1:])
		}
	}
	u.odd = true
	return 0
}

func (u *usual) peek() byte {
	if u.pos < len(u.data) {
		return u.data[u.pos]
	}
	return stop
}

// small reads an unsigned integer, and gives 255 for any above that.
func (u *usual) small() byte {
	b := u.peek()
	if b >= 24 {
		return u.larger()
	}
	u.pos++
	return b
}

func (u *usual) larger() byte { return byte(min(u.argument(unsignedHead), math.MaxUint8)) }

func (u *usual) signed() int64 {
	if u.peek() < negativeHead {
		return int64(u.argument(unsignedHead))
	}
	return ^int64(u.argument(negativeHead))
}

func (u *usual) string(major byte) []byte {
	size := u.argument(major)
	if size > uint64(len(u.data)-u.pos) {
		u.odd = true
		return nil
	}
	u.pos += int(size)
	return u.data[u.pos-int(size) : u.pos]
}

// scalar sets an Item that is zero.
func (u *usual) scalar(it *Item) {
	switch first := u.peek(); {
	case first == doubleByte && u.pos+9 <= len(u.data):
		it.Kind, it.Width, it.Float = Float, 8, math.Float64frombits(binary.BigEndian.Uint64(u.data[u.pos+1:]))
		u.pos += 9
	case first < bytesHead:
		it.Kind, it.Int = Int, u.signed()
	case first == nullByte:
		u.pos++
	default:
		next, err := it.Read(u.data, u.pos)
		u.pos, u.odd = next, u.odd || err != nil || it.Kind == Array || it.Kind == Map
	}
}

// usualColumn is a short cut for frame.column. It reports whether it applied.
func (f *frame) usualColumn(b *Block) bool {
	u, n := usual{data: f.data, pos: f.pos}, len(b.Columns)
	if u.peek() != columnByte || n == cap(b.Columns) || n == MaxColumns {
		return false
	}
	u.pos++
	c := &b.Columns[:n+1][n] // Forget has zeroed it.
	c.Name = u.string(textHead)
	u.scalar(&c.Min)
	u.scalar(&c.Max)
	nulls := u.argument(unsignedHead)
	u.scalar(&c.Sum)
	c.Nulls, c.Encoding = int(nulls), u.argument(unsignedHead)
	held := u.peek() == nullByte
	if held {
		u.pos++
	} else {
		size := len(u.string(bytesHead))
		c.Data, c.Start = u.data[:u.pos], u.pos-size
	}
	if u.odd || nulls > uint64(b.Count) || n > 0 && held != b.SummaryOnly || c.Sum.Kind != Null && !c.Sum.IsNumber() || above(&c.Min, &c.Max) {
		*c = Column{}
		return false
	}
	b.Columns, b.SummaryOnly, f.pos = b.Columns[:n+1], held, u.pos
	return true
}

// openUsual is a short cut for Open. It reports whether it applied.
func (p *Packed) openUsual(c *Column, count int) bool {
	u := usual{data: c.Data, pos: c.Start}
	sent := u.argument(unsignedHead)
	p.Encoding, p.Count, p.Width, p.unpacked = uint8(c.Encoding), count, u.small(), 0
	p.Base, p.Step, p.Scale, p.Entries = 0, 0, 0, nil
	if p.Encoding == Dictionary {
		u.odd = u.odd || p.Width > MaxEntryWidth
		p.Entries = u.string(bytesHead)
	} else {
		p.Base = u.signed()
	}
	if p.IsDelta() {
		p.Step = u.signed()
	}
	if p.IsDecimal() {
		p.Scale = u.small()
	}
	p.NullMap = u.string(bytesHead)
	p.Codes = u.data[u.pos:]
	return !u.odd && sent == uint64(count) && p.Width <= 64 && p.Scale <= MaxScale &&
		(len(p.NullMap) == 0 || len(p.NullMap) == (count+7)/8) && len(p.Codes) == p.CodeBytes()
}
