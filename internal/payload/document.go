package payload

import (
	"bytes"
	"fmt"

	"github.com/crocoedge/crocoedge/clientpush/wire"
)

// syntax is what the nested formats have in common.
type syntax interface {
	// walk checks the value at pos, records in n what lies there and below, and
	// returns its end. n may be nil. depth counts the containers around the value.
	walk(data []byte, pos int, n *node, depth int) (int, error)
	// open starts a list if an array is at pos.
	open(data []byte, pos int) (wire.List, bool)
	// next moves to the list's next element, or past its end.
	next(data []byte, l wire.List) (_ wire.List, more bool, _ error)
}

// top emits the rows of a top-level value and returns its end.
func (d *Decoder) top(s syntax, data []byte, pos int) (int, error) {
	if list, ok := s.open(data, pos); ok {
		if !d.wholeArrays {
			return d.each(s, data, list, 1, (*Decoder).document)
		}
		if list, more, err := s.next(data, list); !more {
			return list.Pos, err
		}
	}
	return d.document(s, data, pos, 0)
}

type visitor func(d *Decoder, s syntax, data []byte, pos, depth int) (int, error)

func (d *Decoder) each(s syntax, data []byte, list wire.List, depth int, visit visitor) (int, error) {
	for {
		var more bool
		var err error
		if list, more, err = s.next(data, list); !more {
			return list.Pos, err
		}
		if list.Pos, err = visit(d, s, data, list.Pos, depth); err != nil {
			return 0, err
		}
	}
}

// document emits one row, or those of the array at the rows path. That array is
// walked a second time, because ROOT fields may come after it.
func (d *Decoder) document(s syntax, data []byte, pos, depth int) (int, error) {
	if d.rootTree == nil {
		return d.row(s, data, pos, depth)
	}
	end, err := s.walk(data, pos, d.rootTree, depth)
	if err != nil {
		return 0, err
	}
	found := &d.rowsNode.found
	if found.kind == missing || found.kind == null {
		return end, nil
	}
	if found.kind == nested || found.kind == cborItem {
		if list, ok := s.open(data, found.start); ok {
			for i := range d.columns {
				d.columns[i].ready = d.columns[i].ready && d.columns[i].Source.Kind != FromRoot
			}
			_, err = d.each(s, data, list, depth+1, (*Decoder).row)
			return end, err
		}
	}
	d.note(nil, rowsNotArray, found, nil)
	return end, nil
}

func (d *Decoder) row(s syntax, data []byte, pos, depth int) (int, error) {
	if d.rows == MaxRows {
		return 0, fmt.Errorf("the message has more than %d rows at byte %d", MaxRows, pos)
	}
	end, err := s.walk(data, pos, d.rowTree, depth)
	if err == nil {
		d.emit(data)
	}
	return end, err
}

func (d *Decoder) decodeText(data []byte) error {
	data, start := trimPadding(data)
	if start < len(data) {
		d.rowTree.forget()
		d.rowTree.found = value{kind: text, start: start, end: len(data)}
		d.emit(data)
	}
	return nil
}

const byteOrderMark = "\xef\xbb\xbf"

// trimPadding drops trailing NUL bytes and white space, and finds the first byte
// after any byte-order mark and white space.
func trimPadding(data []byte) (trimmed []byte, start int) {
	end := len(data)
	for end > 0 && (data[end-1] == 0 || isSpace(data[end-1])) {
		end--
	}
	data = data[:end]
	if bytes.HasPrefix(data, []byte(byteOrderMark)) {
		start = 3
	}
	return data, skipSpace(data, start)
}
