package clientpush

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/crocoedge/crocoedge/clientpush/wire"
)

// ErrNoData is returned by Values when the block carries summaries only.
var ErrNoData = errors.New("clientpush: the block has summaries but no data")

// Block is a block's header and summaries. It points into the payload that it
// was parsed from, which must not change while the block is in use.
type Block struct {
	Boot, Seq uint64
	// Count is the number of readings.
	Count int
	// Hold is how long the device keeps rows that it has not sent, or 0 if it does not say.
	Hold    time.Duration
	Columns []Column
}

// Column is one field of every reading in a block.
type Column struct {
	Name string
	// Min, Max and Sum are typed as in Values, and nil if not given.
	Min, Max, Sum any
	Nulls         int

	block *wire.Block
	index int
}

// IsBlock reports whether a payload starts as a block does.
func IsBlock(payload []byte) bool { return wire.IsBlock(payload) }

// Parse reads a block's header and summaries, and leaves its data unread.
func Parse(payload []byte) (*Block, error) {
	frame := new(wire.Block)
	if err := frame.Parse(payload); err != nil {
		return nil, fmt.Errorf("clientpush: invalid block: %w", err)
	}
	b := &Block{Boot: frame.Boot, Seq: frame.Seq, Count: frame.Count, Hold: frame.HoldOr(0)}
	for i := range frame.Columns {
		c := &frame.Columns[i]
		b.Columns = append(b.Columns, Column{
			Name: string(c.Name), Min: scalar(&c.Min), Max: scalar(&c.Max), Sum: scalar(&c.Sum),
			Nulls: c.Nulls, block: frame, index: i,
		})
	}
	return b, nil
}

// Values decodes the column. Each value is nil, a bool, an int64, a float64, a
// string, or a []byte; an integer outside int64 is the nearest float64, and an
// array or map is its CBOR as a []byte. Times are the epoch numbers that were sent.
func (c Column) Values() ([]any, error) {
	if c.block == nil || c.block.SummaryOnly {
		return nil, ErrNoData
	}
	one := wire.Block{Count: c.block.Count, Columns: c.block.Columns[c.index : c.index+1]}
	found, err := one.Check(nil)
	if err != nil {
		return nil, fmt.Errorf("clientpush: invalid block: %w", err)
	}
	values, sent := make([]any, one.Count), &one.Columns[0]
	if sent.Encoding != wire.Plain {
		unpack(sent, values)
		return values, nil
	}
	pos := found[0].First
	for i := range values {
		var it wire.Item
		end, _ := it.ReadWhole(sent.Data, pos, 0) // Check has passed it.
		if values[i] = scalar(&it); it.Kind == wire.Array || it.Kind == wire.Map {
			values[i] = bytes.Clone(sent.Data[pos:end])
		}
		pos = end
	}
	return values, nil
}

func unpack(sent *wire.Column, values []any) {
	var p wire.Packed
	_ = p.Open(sent, len(values)) // Check has passed it.
	entries := p.SplitEntries(nil)
	for i, n := range p.Unpack(make([]int64, len(values))) {
		it := p.Item(i, n, entries)
		values[i] = scalar(&it)
	}
}

// SummaryOnly returns a block without its data. A device that sends it promises
// to send the block itself if the gateway pulls it within hold. A hold of 0 is
// left out, which the gateway takes as one day.
func SummaryOnly(block []byte, hold time.Duration) ([]byte, error) {
	if _, err := Parse(block); err != nil {
		return nil, err
	}
	const columnsAt, dataAt = 5, 6
	fields := elements(block)
	var columns []any
	for _, column := range elements(fields[columnsAt].(wire.Raw)) {
		parts := elements(column.(wire.Raw))
		parts[dataAt] = nil
		columns = append(columns, parts)
	}
	fields = append(fields[:columnsAt], columns)
	if hold > 0 {
		var seconds any = hold.Seconds()
		if hold%time.Second == 0 {
			seconds = int64(hold / time.Second)
		}
		fields = append(fields, wire.Pairs{"hold", seconds})
	}
	return wire.Encode(wire.Tagged{Tag: selfDescribed, Item: fields}), nil
}

// elements cuts an array of a block that Parse has accepted into its items.
func elements(array wire.Raw) (items []any) {
	var it wire.Item
	first, _ := it.Read(array, 0)
	for list := (wire.List{Pos: first, Left: it.Len}); list.More(array); {
		end, _ := it.ReadWhole(array, list.Pos, 0)
		items, list.Pos = append(items, array[list.Pos:end]), end
	}
	return items
}

func scalar(it *wire.Item) any {
	switch it.Kind {
	case wire.Bool:
		return it.Int != 0
	case wire.Int:
		return it.Int
	case wire.Big, wire.Float:
		return it.Float
	case wire.Text:
		return string(it.Data)
	case wire.Bytes:
		return bytes.Clone(it.Data)
	}
	return nil
}
