package payload

import "fmt"

// flatRow gathers a row of a format that has no nesting. Its values are copied
// to bytes, because they are unescaped, joined or computed on the way.
type flatRow struct {
	bytes []byte
	key   []byte
	// watch, if set, is shown every field, needed or not. A nil key is the next position.
	watch func(key []byte, v value)
}

// startRow begins the row at pos, whose whole text is what '$' reads.
func (d *Decoder) startRow(pos int) error {
	if d.rows == MaxRows {
		return fmt.Errorf("the message has more than %d rows at byte %d", MaxRows, pos)
	}
	d.rowTree.forget()
	d.flat.bytes = d.flat.bytes[:0]
	return nil
}

// spelled returns a value of kind k whose bytes are those added since start.
func (f *flatRow) spelled(k kind, start int) value {
	return value{kind: k, start: start, end: len(f.bytes)}
}

func (f *flatRow) add(k kind, spelling []byte) value {
	start := len(f.bytes)
	f.bytes = append(f.bytes, spelling...)
	return f.spelled(k, start)
}

func (d *Decoder) setField(key []byte, v value) {
	exact, loose := d.rowTree.field(key)
	if exact != nil {
		exact.found = v
	}
	if loose != nil {
		loose.found = v
	}
	if d.flat.watch != nil {
		d.flat.watch(key, v)
	}
}

// endRow emits the row. whole is its text in the message, or nil if it has none.
func (d *Decoder) endRow(whole []byte) {
	if d.rowTree.found.kind = missing; d.readsWholeRow && whole != nil {
		d.rowTree.found = d.flat.add(text, whole)
	}
	d.emit(d.flat.bytes)
}

// isBinary reports whether c is a control character that no line of text has.
func isBinary(c byte) bool { return c < ' ' && c != '\t' && c != '\r' && c != '\n' }
