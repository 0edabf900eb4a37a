package payload

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/crocoedge/crocoedge/clientpush/wire"
	"github.com/crocoedge/crocoedge/internal/row"
)

type cborSyntax struct{}

func (d *Decoder) decodeCBOR(data []byte) error {
	end, err := d.top(cborSyntax{}, data, 0)
	if err != nil {
		return fmt.Errorf("invalid CBOR: %w", err)
	}
	if end < len(data) {
		return fmt.Errorf("invalid CBOR: unexpected data after the value at byte %d", end)
	}
	return nil
}

func (cborSyntax) open(data []byte, pos int) (wire.List, bool) {
	var it wire.Item
	first, err := it.Read(data, pos)
	return wire.List{Pos: first, Left: it.Len}, err == nil && it.Kind == wire.Array
}

func (cborSyntax) next(data []byte, l wire.List) (wire.List, bool, error) {
	more := l.More(data)
	return l, more, nil
}

func (s cborSyntax) walk(data []byte, pos int, n *node, depth int) (int, error) {
	var it wire.Item
	if n == nil {
		return it.ReadWhole(data, pos, depth)
	}
	n.forget()
	n.found = value{kind: cborItem, start: pos}
	first, err := it.Read(data, pos)
	if it.Kind == wire.Null {
		n.found.kind = null
	}
	if err != nil || it.Kind != wire.Array && it.Kind != wire.Map {
		return first, err
	}
	if depth >= wire.MaxDepth {
		return 0, wire.TooDeep(pos)
	}
	list := wire.List{Pos: first, Left: it.Len}
	for i := 0; err == nil && list.More(data); i++ {
		if it.Kind == wire.Map {
			list.Pos, err = s.pair(data, list.Pos, n, depth+1)
		} else {
			list.Pos, err = s.walk(data, list.Pos, n.element(i), depth+1)
		}
	}
	return list.Pos, err
}

// pair walks a key and its value. An integer key is matched by its digits.
func (s cborSyntax) pair(data []byte, pos int, n *node, depth int) (int, error) {
	var key wire.Item
	pos, err := key.ReadWhole(data, pos, depth)
	if err != nil {
		return 0, err
	}
	var exact, loose *node
	switch key.Kind {
	case wire.Text, wire.Bytes:
		exact, loose = n.field(key.Data)
	case wire.Int:
		var room [20]byte
		exact, loose = n.field(strconv.AppendInt(room[:0], key.Int, 10))
	}
	if loose != nil {
		loose.found = value{kind: cborItem, start: pos}
	}
	return s.walk(data, pos, exact, depth)
}

// readCBOR converts the checked item at pos, and also returns its end.
func (d *Decoder) readCBOR(c *column, data []byte, pos int) (row.Value, fault, int) {
	var it wire.Item
	end, _ := it.ReadWhole(data, pos, 0)
	v, spelling := itemValue(&it), it.Data
	switch it.Kind {
	case wire.Array, wire.Map, wire.Big:
		d.scratch, _ = appendAsJSON(d.scratch[:0], data, pos)
		spelling = d.scratch
	case wire.Bytes:
		d.scratch = hex.AppendEncode(d.scratch[:0], it.Data)
		spelling = d.scratch
	}
	x, f := d.settle(c, &v, spelling)
	return x, f, end
}

func itemValue(it *wire.Item) value {
	v := value{kind: nested, i: it.Int, seconds: it.Time}
	switch it.Kind {
	case wire.Null, wire.Simple:
		v.kind = null
	case wire.Bool:
		v.kind = boolean
	case wire.Int:
		v.kind = integer
	case wire.Big:
		v.kind = numeral
	case wire.Text:
		v.kind = text
	case wire.Float:
		v.kind, v.i = float, int64(math.Float64bits(it.Float))
		if !isFinite(it.Float) {
			v.kind = null
		}
	}
	return v
}

// appendAsJSON spells the checked item at pos as JSON, and also returns its end.
func appendAsJSON(to, data []byte, pos int) ([]byte, int) {
	var it wire.Item
	next, _ := it.Read(data, pos)
	switch it.Kind {
	case wire.Array, wire.Map:
		return appendListAsJSON(to, data, wire.List{Pos: next, Left: it.Len}, it.Kind == wire.Map)
	case wire.Text:
		to = row.AppendJSONString(to, string(it.Data))
	case wire.Bytes:
		to = append(hex.AppendEncode(append(to, '"'), it.Data), '"')
	case wire.Big:
		n := new(big.Int).SetUint64(uint64(it.Int))
		if it.Float < 0 {
			n.Not(n)
		}
		to = n.Append(to, 10)
	default:
		v := itemValue(&it)
		to = v.appendSpelling(to, nil)
	}
	return to, next
}

func appendListAsJSON(to, data []byte, list wire.List, isMap bool) ([]byte, int) {
	brackets := "[]"
	if isMap {
		brackets = "{}"
	}
	to = append(to, brackets[0])
	for i := 0; list.More(data); i++ {
		if i > 0 {
			to = append(to, ',')
		}
		if isMap {
			to, list.Pos = appendKeyAsJSON(to, data, list.Pos)
			to = append(to, ':')
		}
		to, list.Pos = appendAsJSON(to, data, list.Pos)
	}
	return append(to, brackets[1]), list.Pos
}

// appendKeyAsJSON spells a key that is neither a string nor an integer as its CBOR in hex.
func appendKeyAsJSON(to, data []byte, pos int) ([]byte, int) {
	var key wire.Item
	end, _ := key.ReadWhole(data, pos, 0)
	switch key.Kind {
	case wire.Text, wire.Bytes:
		return appendAsJSON(to, data, pos)
	case wire.Int:
		return append(strconv.AppendInt(append(to, '"'), key.Int, 10), '"'), end
	}
	return append(hex.AppendEncode(append(to, '"'), data[pos:end]), '"'), end
}
