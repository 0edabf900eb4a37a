package columnar

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/crocoedge/crocoedge/internal/row"
)

var errShort = errors.New("a page holds less than its header says")

// decodeChunk fills to, an empty vector of the column's type, from a chunk's pages.
func (ws *workspace) decodeChunk(chunk []byte, codec format.CompressionCodec, rows int, to *row.Vector) error {
	ws.entryInts, ws.entryTexts = ws.entryInts[:0], ws.entryTexts[:0]
	header, body, chunk, err := ws.nextPage(chunk, codec)
	if err == nil && header.Type == format.DictionaryPage {
		entries := int(header.DictionaryPageHeader.V.NumValues)
		if ws.entryInts, ws.entryTexts, err = decodePlain(ws.entryInts, ws.entryTexts, to.Type, body, entries); err == nil {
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
	if err := ws.decodeValues(body, to.Type, header.DataPageHeader.V.Encoding, present); err != nil {
		return err
	}
	if ws.present() != present {
		return errShort
	}
	ws.scatter(to)
	return nil
}

func (ws *workspace) nextPage(chunk []byte, codec format.CompressionCodec) (header format.PageHeader, body, rest []byte, err error) {
	reader := compact.NewReaderFromBytes(chunk)
	if err := thrift.NewDecoder(reader).Decode(&header); err != nil {
		return header, nil, nil, err
	}
	chunk = chunk[reader.BytesRead():]
	size := int(header.CompressedPageSize)
	if size < 0 || size > len(chunk) {
		return header, nil, nil, errShort
	}
	body, rest = chunk[:size], chunk[size:]
	if codec == format.Zstd {
		ws.page, err = ws.decompress(ws.page, body)
		body = ws.page
	}
	return header, body, rest, err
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

func (ws *workspace) decodeValues(body []byte, t row.Type, e format.Encoding, n int) (err error) {
	ws.ints, ws.texts = ws.ints[:0], ws.texts[:0]
	switch {
	case e == format.Plain:
		ws.ints, ws.texts, err = decodePlain(ws.ints, ws.texts, t, body, n)
	case e == format.DeltaBinaryPacked && physicalTypes[t] == format.Int64:
		ws.ints, err = new(delta.BinaryPackedEncoding).DecodeInt64(ws.ints, body)
	case e == format.RLEDictionary:
		err = ws.lookUp(body, n)
	default:
		err = fmt.Errorf("%s is no encoding of %s", e, t)
	}
	return err
}

func (ws *workspace) lookUp(body []byte, n int) (err error) {
	if ws.indexes, err = new(rle.DictionaryEncoding).DecodeInt32(ws.indexes, body); err != nil {
		return err
	}
	if n == 0 || len(ws.indexes) < n {
		return errShort
	}
	indexes, entries := ws.indexes[:n], uint32(len(ws.entryInts)+len(ws.entryTexts))
	for _, index := range indexes {
		if uint32(index) >= entries {
			return errors.New("a value is not in the dictionary")
		}
	}
	if len(ws.entryTexts) > 0 {
		ws.texts = pick(ws.texts, ws.entryTexts, indexes)
	} else {
		ws.ints = pick(ws.ints, ws.entryInts, indexes)
	}
	return nil
}

// decodePlain appends n values to ints or texts. Each text is a copy, so that
// whoever keeps one does not keep its page.
func decodePlain(ints []int64, texts []string, t row.Type, body []byte, n int) ([]int64, []string, error) {
	for i := range n {
		switch {
		case t == row.Text:
			text, rest, ok := cutCounted(body)
			if !ok {
				return ints, texts, errShort
			}
			texts, body = append(texts, string(text)), rest
		case physicalTypes[t] == format.Double && len(body) >= 8, physicalTypes[t] == format.Int64 && len(body) >= 8:
			ints, body = append(ints, int64(binary.LittleEndian.Uint64(body))), body[8:]
		case t == row.Bool && len(body) > i/8:
			ints = append(ints, int64(body[i/8]>>(i%8)&1))
		case t == row.Date && len(body) >= 4:
			ints, body = append(ints, int64(int32(binary.LittleEndian.Uint32(body)))), body[4:]
		case t == row.Interval && len(body) >= spanBytes:
			texts, body = append(texts, string(body[:spanBytes])), body[spanBytes:]
		default:
			return ints, texts, errShort
		}
	}
	return ints, texts, nil
}

// scatter is the inverse of gather.
func (ws *workspace) scatter(to *row.Vector) {
	rows := len(ws.levels)
	switch to.Type {
	case row.Text, row.Interval:
		to.Texts = resize(to.Texts, rows)
		spread(to.Texts, ws.texts, ws.levels)
	case row.Float:
		to.Floats = resize(to.Floats, rows)
		spread(bitsOf(to.Floats), ws.ints, ws.levels)
	default:
		to.Ints = resize(to.Ints, rows)
		spread(to.Ints, ws.ints, ws.levels)
	}
	if ws.present() < rows {
		to.Nulls = resize(to.Nulls, rows)
		for i, level := range ws.levels {
			to.Nulls[i] = level != 1
		}
	}
}

func spread[T any](to, values []T, levels []byte) {
	if len(values) == len(to) {
		copy(to, values)
		return
	}
	clear(to)
	for i, level := range levels {
		if level == 1 {
			to[i], values = values[0], values[1:]
		}
	}
}
