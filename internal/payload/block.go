package payload

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/clientpush/wire"
	"github.com/crocoedge/crocoedge/internal/row"
)

// IsBlock reports whether a payload starts as a block does.
func IsBlock(payload []byte) bool { return wire.IsBlock(payload) }

// SameSummary reports whether whole has the header and summaries that held announced.
func SameSummary(held, whole []byte) bool {
	var announced, sent wire.Block
	return announced.Parse(held) == nil && sent.Parse(whole) == nil && sent.Delivers(&announced)
}

// BlockField returns the name of the field that a column reads in a block, or ""
// if it reads none, as topic and arrival columns do. For FROM '$' it is "value".
func (s Spec) BlockField(column int) string {
	c := s.Columns[column]
	f := blockFieldOf(c, stepsOf(c), c.Source.Kind == FromRoot && s.Rows != "")
	if len(f.names) == 0 {
		return ""
	}
	return f.names[len(f.names)-1]
}

// blockState is the block in hand. frame points into a payload only during a call.
type blockState struct {
	// fields has an entry for every column of the stream, needed or not.
	fields   []blockField
	frame    wire.Block
	contents []wire.Contents
	// matched has the names of the columns that fields were last matched to.
	matched []string
	// unwanted has an entry for each of them, which is zero if a needed column reads it.
	unwanted []wire.Unwanted
	taken    []bool
	summary  Block
}

// blockField says which column of a block a stream's column reads.
type blockField struct {
	// names are the spellings that match exactly, the best first.
	names     []string
	anyCase   bool
	wholeRow  bool
	blockFrom int
}

const absent = -1

func blockFieldOf(c Column, steps []step, fromRoot bool) blockField {
	switch {
	case c.Source.Kind == FromTopic || c.Source.Kind == FromArrival || fromRoot && len(steps) == 0:
		return blockField{}
	case len(steps) == 0:
		return blockField{names: []string{"$", "value"}, wholeRow: true}
	}
	var brackets, dots strings.Builder
	for _, s := range steps {
		if s.index == byKey {
			brackets.WriteString("." + s.key)
			dots.WriteString("." + s.key)
		} else {
			brackets.WriteString("[" + strconv.Itoa(s.index) + "]")
			dots.WriteString("." + strconv.Itoa(s.index))
		}
	}
	names := []string{strings.TrimPrefix(brackets.String(), "."), dots.String()[1:]}
	return blockField{names: slices.Compact(names), anyCase: c.Source.Kind == FromField}
}

// openBlock checks a whole block and matches its columns to the stream's.
func (d *Decoder) openBlock(payload []byte) error {
	b := &d.block
	err := b.frame.Skim(payload, b.unwanted)
	if err == nil && b.sameNames() && b.check() == nil {
		return nil
	}
	// New names may want a column that was passed, and an error must not depend on earlier blocks.
	if slices.ContainsFunc(b.frame.Columns, func(c wire.Column) bool { return c.Passed }) {
		err = b.frame.Parse(payload)
	}
	if err == nil {
		err = b.check()
	}
	if err != nil {
		return fmt.Errorf("invalid block: %w", err)
	}
	b.match()
	b.unwanted = b.unwanted[:0]
	for i := range b.frame.Columns {
		b.unwanted = append(b.unwanted, wire.Unwant(b.frame.Columns[i].Name))
	}
	for i := range d.columns {
		if from := b.fields[d.columns[i].index].blockFrom; from != absent {
			b.unwanted[from] = wire.Unwanted{}
		}
	}
	return nil
}

func (b *blockState) check() (err error) {
	b.contents, err = b.frame.Check(b.contents[:0])
	return err
}

// sameNames reports whether the block's columns are those that were last matched.
func (b *blockState) sameNames() bool {
	if len(b.matched) != len(b.frame.Columns) {
		return false
	}
	for i, name := range b.matched {
		if c := &b.frame.Columns[i]; !c.Passed && string(c.Name) != name {
			return false
		}
	}
	return true
}

func (b *blockState) match() {
	b.matched, b.taken = b.matched[:0], b.taken[:0]
	for i := range b.frame.Columns {
		b.matched, b.taken = append(b.matched, string(b.frame.Columns[i].Name)), append(b.taken, false)
	}
	for i := range b.fields {
		f := &b.fields[i]
		if f.blockFrom = f.find(b.frame.Columns); f.blockFrom != absent {
			b.taken[f.blockFrom] = true
		}
	}
	spare := slices.Index(b.taken, false)
	if spare < 0 || slices.Contains(b.taken[spare+1:], false) {
		return
	}
	for i := range b.fields {
		if f := &b.fields[i]; f.wholeRow && f.blockFrom == absent {
			f.blockFrom = spare
		}
	}
}

// find prefers an exact name and then, as in an object, the last of equals.
func (f *blockField) find(columns []wire.Column) int {
	for _, name := range f.names {
		for i := len(columns) - 1; i >= 0; i-- {
			if string(columns[i].Name) == name {
				return i
			}
		}
	}
	for i := len(columns) - 1; i >= 0 && f.anyCase; i-- {
		if equalFold(columns[i].Name, f.names[0]) {
			return i
		}
	}
	return absent
}

func (d *Decoder) decodeBlock(payload []byte) error {
	b := &d.block
	defer b.frame.Forget()
	if err := d.openBlock(payload); err != nil {
		return err
	}
	if b.frame.SummaryOnly {
		return errors.New("the block has summaries but no data")
	}
	for i := range d.columns {
		c := &d.columns[i]
		to := &d.into.Cols[c.index]
		from := b.fields[c.index].blockFrom
		if from == absent {
			d.repeatConstant(c, to)
			continue
		}
		badTimes := d.notes.BadTimes
		if sent := &b.frame.Columns[from]; sent.Encoding == wire.Plain {
			d.decodeColumn(c, sent.Data, b.contents[from].First, to)
		} else {
			d.decodePacked(c, sent, to)
		}
		if cause := d.belied(c, from, to, d.notes.BadTimes-badTimes); cause != "" {
			d.noteFalseSummary(c, cause)
		}
	}
	fill(extend(&d.into.Weights, b.frame.Count), 1)
	return nil
}

func fill[T any](to []T, x T) {
	for i := range to {
		to[i] = x
	}
}

// repeatConstant fills a column that reads nothing from the block in hand.
func (d *Decoder) repeatConstant(c *column, to *row.Vector) {
	for range d.block.frame.Count {
		to.Append(d.constant(c))
	}
}

// decodeColumn converts the checked values that start at pos.
func (d *Decoder) decodeColumn(c *column, data []byte, pos int, to *row.Vector) {
	var it wire.Item
	for range d.block.frame.Count {
		next, _ := it.Read(data, pos)
		var x row.Value
		switch {
		case c.Type == row.Float && it.Kind == wire.Float && isFinite(it.Float):
			x = row.FloatValue(it.Float)
		case c.Type == row.Int && it.Kind == wire.Int:
			x = row.IntValue(it.Int)
		case it.Kind == wire.Int || it.Kind == wire.Text:
			v := itemValue(&it)
			x, _ = d.settle(c, &v, it.Data)
		default:
			x, _, next = d.readCBOR(c, data, pos)
		}
		to.Append(x)
		pos = next
	}
}

// constant returns the value of a column that reads nothing from the block in hand.
func (d *Decoder) constant(c *column) row.Value {
	if c.exact == nil {
		return d.sharedValue(c, nil)
	}
	x, _ := d.settle(c, &value{}, nil)
	return x
}
