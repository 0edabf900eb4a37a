package wire

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"time"
)

// The version of the block format, and its limits.
const (
	Version    = 1
	MaxRows    = 100_000
	MaxColumns = 1024
)

// Block is a block's header and summaries, with its data unread.
type Block struct {
	Boot, Seq uint64
	Count     int
	// Hold is in seconds, and negative if the block names none.
	Hold float64
	// SummaryOnly is set if the device has kept the data.
	SummaryOnly bool
	Columns     []Column

	// passedText is the sum of TextBytes over the Passed columns.
	passedText int
}

// Column is one column of a Block.
type Column struct {
	// Passed means that Skim found the column and its data sound, and set no other field.
	Passed        bool
	Name          []byte
	Min, Max, Sum Item
	Nulls         int
	Encoding      uint64
	// Data[Start:] is the encoded data. What comes before it is kept so that
	// errors give positions in the whole message.
	Data  []byte
	Start int
}

// IsBlock reports whether payload starts as a block does.
func IsBlock(payload []byte) bool {
	if len(payload) < 7 || string(payload[:3]) != "\xd9\xd9\xf7" {
		return false
	}
	major, _, _, next, err := head(payload, 3)
	return err == nil && major == 4 && bytes.HasPrefix(payload[next:], []byte("\x62cb"))
}

// Parse reads and checks all of a block but its data, reusing b's memory.
func (b *Block) Parse(payload []byte) error { return b.Skim(payload, nil) }

// Skim is Parse, but may leave column i as Passed if it matches unwanted[i].
// Skim and Check refuse what Parse and Check do, though perhaps for another of its faults.
func (b *Block) Skim(payload []byte, unwanted []Unwanted) error {
	b.Forget()
	f := frame{data: payload}
	fields, columns, ok := f.usualHeader(b)
	if !ok {
		fields, columns = f.header(b)
	}
	for {
		if f.err == nil && columns.Left > 0 {
			columns.Left -= f.passColumns(b, unwanted, columns.Left)
		}
		if !f.more(&columns) {
			break
		}
		if !f.usualColumn(b) {
			f.column(b)
		}
	}
	if len(b.Columns) == 0 {
		f.fail("there are no columns")
	}
	if b.Hold = -1; f.more(&fields) {
		b.Hold = f.options()
	}
	if f.more(&fields) || f.pos < len(payload) {
		f.at = f.pos
		f.fail("unexpected data after the block's last field")
	}
	return f.err
}

// header reads up to the first column, and returns what is left of the two open lists.
func (f *frame) header(b *Block) (fields, columns List) {
	if !IsBlock(f.data) {
		f.fail(`expected tag 55799 and an array that starts with "cb"`)
	}
	fields = f.open("the block")
	f.field(&fields, "the mark")
	if version := f.next(&fields, "the version").unsigned("the version", math.MaxUint64); version != Version {
		f.fail("version %d is not supported (this release reads version %d)", version, Version)
	}
	b.Boot = f.next(&fields, "boot").unsigned("boot", math.MaxUint64)
	b.Seq = f.next(&fields, "seq").unsigned("seq", math.MaxUint64)
	b.Count = int(f.next(&fields, "count").unsigned("count", MaxRows))
	columns = f.next(&fields, "the list of columns").open("the list of columns")
	return fields, columns
}

// HoldOr returns the block's hold, or unnamed if it names none.
func (b *Block) HoldOr(unnamed time.Duration) time.Duration {
	if b.Hold < 0 {
		return unnamed
	}
	const longestSeconds = 3e9 // a century, which can be added to a time without overflow
	return time.Duration(min(b.Hold, longestSeconds) * float64(time.Second))
}

// Delivers reports whether b has the header and summaries that held announced.
func (b *Block) Delivers(held *Block) bool {
	return b.Boot == held.Boot && b.Seq == held.Seq && b.Count == held.Count &&
		slices.EqualFunc(b.Columns, held.Columns, func(c, h Column) bool {
			return bytes.Equal(c.Name, h.Name) && c.Nulls == h.Nulls && (c.Encoding == h.Encoding || h.Encoding == 0) &&
				c.Min.Equal(&h.Min) && c.Max.Equal(&h.Max) && c.Sum.Equal(&h.Sum)
		})
}

// Forget empties b, so that it no longer points into a payload.
func (b *Block) Forget() {
	for i := range b.Columns {
		if c := &b.Columns[i]; c.Passed {
			c.Passed = false
		} else {
			*c = Column{}
		}
	}
	*b = Block{Columns: b.Columns[:0]}
}

func (f *frame) column(b *Block) {
	fields := f.open("a column")
	if len(b.Columns) == MaxColumns {
		f.fail("there are more than %d columns", MaxColumns)
	}
	if f.field(&fields, "a column's name").Kind != Text {
		f.fail("a column's name must be text")
	}
	if f.err != nil {
		return
	}
	b.Columns = append(b.Columns, Column{Name: f.item.Data})
	c := &b.Columns[len(b.Columns)-1]
	f.next(&fields, "min").scalar("min", &c.Min)
	if f.next(&fields, "max").scalar("max", &c.Max); above(&c.Min, &c.Max) {
		f.fail("min is above max")
	}
	c.Nulls = int(f.next(&fields, "nulls").unsigned("nulls", uint64(b.Count)))
	if f.next(&fields, "sum").scalar("sum", &c.Sum); c.Sum.Kind != Null && !c.Sum.IsNumber() {
		f.fail("sum must be a number or null")
	}
	c.Encoding = f.next(&fields, "encoding").unsigned("encoding", math.MaxUint64)
	f.columnData(b, c, f.field(&fields, "data"))
	if f.more(&fields) {
		f.fail("there are fields after the data")
	}
	if f.err != nil {
		f.err = c.wrap(f.err)
	}
}

func (f *frame) columnData(b *Block, c *Column, data *Item) {
	if len(b.Columns) == 1 {
		b.SummaryOnly = data.Kind == Null
	}
	switch {
	case f.err != nil:
	case data.Kind != Null && data.Kind != Bytes:
		f.fail("data must be a byte string or null")
	case (data.Kind == Null) != b.SummaryOnly:
		f.fail("data must be null in every column or in none")
	case data.Kind == Null:
	case data.Len < 0:
		c.Data = data.Data
	default:
		c.Data, c.Start = f.data[:f.pos], f.pos-data.Len
	}
}

// options reads the trailing map and returns its hold. Other keys are left for later releases.
func (f *frame) options() (hold float64) {
	hold = -1
	if f.read(&f.item); f.item.Kind != Map {
		f.fail("the field after the columns must be a map")
	}
	for pairs := (List{Left: f.item.Len}); f.more(&pairs); {
		var key, value Item
		if f.at, f.err = key.ReadWhole(f.data, f.pos, 2); f.err != nil {
			break
		}
		f.pos, f.err = value.ReadWhole(f.data, f.at, 2)
		if key.Kind == Text && string(key.Data) == "hold" {
			if hold = value.Number(); !value.IsNumber() || !(hold >= 0) {
				f.fail("hold must be a number of seconds")
			}
		}
	}
	return hold
}

// above reports whether a and b can be compared and a is the greater.
func above(a, b *Item) bool {
	switch {
	case a.Time != b.Time:
		return false
	case a.Kind == b.Kind && (a.Kind == Int || a.Kind == Bool):
		return a.Int > b.Int
	case a.Kind == Text && b.Kind == Text:
		return !a.Time && bytes.Compare(a.Data, b.Data) > 0
	}
	return a.IsNumber() && b.IsNumber() && a.Number() > b.Number()
}

func (c *Column) wrap(err error) error { return fmt.Errorf("column %.64q: %w", c.Name, err) }
