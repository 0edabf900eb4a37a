package columnar

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"

	"github.com/crocoedge/crocoedge/internal/row"
)

var (
	errShort   = errors.New("a page holds less than its header says")
	errNoEntry = errors.New("a value is not in the dictionary")
)

// decodeChunk fills to, an empty vector of the column's type, from a chunk's pages. coder may be nil.
func (ws *workspace) decodeChunk(chunk []byte, codec format.CompressionCodec, rows int, to *row.Vector, coder *Coder) error {
	entries := &ws.entries
	entries.Truncate(0)
	entries.Type = to.Type
	header, body, chunk, err := ws.nextPage(chunk, codec)
	if err == nil && header.kind == format.DictionaryPage {
		if header.values < 0 || header.values > int64(rows) {
			return fmt.Errorf("its dictionary has %d entries", header.values)
		}
		if err = decodePlain(entries, body, int(header.values), coder, true); err == nil {
			header, body, _, err = ws.nextPage(chunk, codec)
		}
	}
	if err != nil {
		return err
	}
	if body, err = ws.decodeLevels(body, rows); err != nil {
		return err
	}
	present := bytes.Count(ws.levels, []byte{1})
	switch {
	case header.encoding == format.Plain:
		err = decodePlain(to, body, present, coder, false)
	case header.encoding == format.DeltaBinaryPacked && physicalTypes[to.Type] == format.Int64:
		to.Ints, err = new(delta.BinaryPackedEncoding).DecodeInt64(to.Ints, body)
	case header.encoding == format.RLEDictionary:
		err = ws.lookUp(to, body, present)
	default:
		err = fmt.Errorf("%s is no encoding of %s", header.encoding, to.Type)
	}
	if err != nil {
		return err
	}
	if to.Len() != present {
		return errShort
	}
	if present < rows {
		insertNulls(to, ws.levels)
	}
	return nil
}

func (ws *workspace) nextPage(chunk []byte, codec format.CompressionCodec) (header pageHeader, body, rest []byte, err error) {
	t := thriftReader{row.Reader{Rest: chunk}}
	header = t.pageHeader()
	if body = t.Take(uint64(header.bytes)); t.Err != nil {
		return header, nil, nil, errShort
	}
	if codec == format.Zstd {
		ws.page, err = ws.decompress(ws.page, body)
		body = ws.page
	}
	return header, body, t.Rest, err
}

func (ws *workspace) decodeLevels(body []byte, rows int) (rest []byte, err error) {
	levels, rest, ok := cutCounted(body)
	if !ok {
		return nil, errShort
	}
	if ws.levels, err = levelEncoding.DecodeLevels(ws.levels, levels); err != nil {
		return nil, err
	}
	if len(ws.levels) < rows {
		return nil, errShort
	}
	ws.levels = ws.levels[:rows]
	return rest, nil
}

// cutCounted splits off as many bytes as a leading 32-bit length says.
func cutCounted(b []byte) (head, rest []byte, ok bool) {
	if len(b) < 4 || int64(binary.LittleEndian.Uint32(b)) > int64(len(b)-4) {
		return nil, nil, false
	}
	end := 4 + int(binary.LittleEndian.Uint32(b))
	return b[4:end], b[end:], true
}

// lookUp fills to with the n entries that a page of indexes names.
func (ws *workspace) lookUp(to *row.Vector, body []byte, n int) (err error) {
	if ws.indexes, err = new(rle.DictionaryEncoding).DecodeInt32(ws.indexes, body); err != nil {
		return err
	}
	if n == 0 || len(ws.indexes) < n {
		return errShort
	}
	indexes, entries, found := ws.indexes[:n], &ws.entries, false
	switch to.Type {
	case row.Text, row.Interval:
		to.Texts = resize(to.Texts, n)
		if found = take(to.Texts, entries.Texts, indexes); entries.Coded() {
			to.Codes, to.Dictionary = resize(to.Codes, n), entries.Dictionary
			take(to.Codes, entries.Codes, indexes)
		}
	default:
		found = take(words(to, n), words(entries, entries.Len()), indexes)
	}
	if !found {
		return errNoEntry
	}
	return nil
}

// take sets to[i] to from[indexes[i]], and reports whether every index was in range.
// Inlined among calls, it would not keep to registers.
//
//go:noinline
func take[T any](to, from []T, indexes []int32) bool {
	to = to[:len(indexes)]
	for i, index := range indexes {
		if uint(index) >= uint(len(from)) {
			return false
		}
		to[i] = from[index]
	}
	return true
}

// words gives a vector that holds no text room for n values, and returns them. A DOUBLE is its bits.
func words(v *row.Vector, n int) []int64 {
	if v.Type == row.Float {
		v.Floats = lengthen(v.Floats, n)
		return bitsOf(v.Floats)
	}
	v.Ints = lengthen(v.Ints, n)
	return v.Ints
}

func lengthen[T any](s []T, n int) []T { return slices.Grow(s, n-len(s))[:n] }

// decodePlain fills to with n values, which are distinct if they are a dictionary's.
func decodePlain(to *row.Vector, body []byte, n int, coder *Coder, distinct bool) error {
	switch t := to.Type; {
	case n == 0:
	case t == row.Text && coder.admits(n, distinct):
		to.Codes, to.Dictionary, to.Texts = resize(to.Codes, n), coder.dictionary, resize(to.Texts, n)
		if err := coder.code(to.Codes, body); err != nil {
			return err
		}
		take(to.Texts, coder.texts, to.Codes)
	case t == row.Text:
		// Each text is a copy, so that whoever keeps one does not keep its page.
		for range n {
			text, rest, ok := cutCounted(body)
			if !ok {
				return errShort
			}
			to.Texts, body = append(to.Texts, string(text)), rest
		}
	case (physicalTypes[t] == format.Double || physicalTypes[t] == format.Int64) && len(body)/8 >= n:
		values := words(to, n)
		for i := range values {
			values[i] = int64(binary.LittleEndian.Uint64(body[8*i:]))
		}
	case t == row.Bool && len(body) >= (n+7)/8:
		for i := range words(to, n) {
			to.Ints[i] = int64(body[i/8] >> (i % 8) & 1)
		}
	case t == row.Date && len(body)/4 >= n:
		for i := range words(to, n) {
			to.Ints[i] = int64(int32(binary.LittleEndian.Uint32(body[4*i:])))
		}
	case t == row.Interval && len(body)/spanBytes >= n:
		for i := range n {
			to.Texts = append(to.Texts, string(body[i*spanBytes:][:spanBytes]))
		}
	default:
		return errShort
	}
	return nil
}

// insertNulls moves the values of v to the rows that have level 1.
func insertNulls(v *row.Vector, levels []byte) {
	rows, present := len(levels), v.Len()
	if v.Coded() {
		v.Codes = lengthen(v.Codes, rows)
		spread(v.Codes, present, levels)
	}
	if v.Type == row.Text || v.Type == row.Interval {
		v.Texts = lengthen(v.Texts, rows)
		spread(v.Texts, present, levels)
	} else {
		spread(words(v, rows), present, levels)
	}
	v.Nulls = resize(v.Nulls, rows)
	for i, level := range levels {
		v.Nulls[i] = level != 1
	}
}

func spread[T any](values []T, present int, levels []byte) {
	var zero T
	for i := len(levels) - 1; i >= present; i-- {
		if levels[i] == 1 {
			present--
			values[i] = values[present]
		} else {
			values[i] = zero
		}
	}
}
