package columnar

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"

	"github.com/crocoedge/crocoedge/internal/row"
)

// encoding is a way to write a chunk. The byte-wide ones spend whole bytes on
// each value, so that zstd can see the repeats that bit packing would hide.
type encoding uint8

const (
	undecided encoding = iota
	plain
	dictionary
	byteWideDictionary
	deltas
	byteWideDeltas
)

// candidates lists the encodings worth trying for each type.
var candidates = [...][]encoding{
	row.Null:      {plain},
	row.Bool:      {plain},
	row.Int:       {deltas, dictionary},
	row.Float:     {dictionary, byteWideDictionary, plain},
	row.Text:      {dictionary},
	row.Timestamp: {deltas, byteWideDeltas},
	row.Date:      {dictionary},
	row.Interval:  {dictionary},
}

func (e encoding) format() format.Encoding {
	switch e {
	case dictionary, byteWideDictionary:
		return format.RLEDictionary
	case deltas, byteWideDeltas:
		return format.DeltaBinaryPacked
	}
	return format.Plain
}

// smallChunkBytes is a size that no other encoding would beat by much.
const smallChunkBytes = 100

var levelEncoding = &rle.Encoding{BitWidth: 1}

// pages is a chunk in one encoding.
type pages struct {
	entries          int // in the dictionary; 0 if there is none
	dictionary, data page
}

type page struct {
	stored   []byte
	rawBytes int
}

func (p *pages) size() int {
	const headerBytes = 24
	return len(p.data.stored) + len(p.dictionary.stored) + min(p.entries, 1)*headerBytes
}

// encodeSmallest leaves the gathered values encoded in ws.best. It uses the
// column's last encoding if that applies, and otherwise tries each candidate.
func (ws *workspace) encodeSmallest(t row.Type, last encoding) encoding {
	ws.packedLevels = must(levelEncoding.EncodeLevels(ws.packedLevels, ws.levels))
	if last != undecided && ws.encode(&ws.best, t, last) {
		return last
	}
	best := undecided
	for _, e := range candidates[t] {
		if ws.encode(&ws.trial, t, e) && (best == undecided || ws.trial.size() < ws.best.size()) {
			best, ws.best, ws.trial = e, ws.trial, ws.best
		}
		if best != undecided && ws.best.size() < smallChunkBytes {
			break
		}
	}
	if best == undecided {
		best = plain
		ws.encode(&ws.best, t, plain)
	}
	return best
}

// encode reports false if e does not suit the gathered values.
func (ws *workspace) encode(p *pages, t row.Type, e encoding) bool {
	if e != plain && ws.present() == 0 {
		return false
	}
	p.entries = 0
	raw := ws.page[:0]
	if e.format() == format.RLEDictionary {
		if p.entries = ws.buildDictionary(); p.entries == 0 {
			return false
		}
		raw = appendPlain(raw, t, ws.entryInts, ws.entryTexts)
	}
	split := len(raw)
	raw = binary.LittleEndian.AppendUint32(raw, uint32(len(ws.packedLevels)))
	raw = append(raw, ws.packedLevels...)
	ws.page = ws.appendValues(raw, t, e, p.entries)
	ws.store(&p.dictionary, ws.page[:split])
	ws.store(&p.data, ws.page[split:])
	return true
}

func (ws *workspace) appendValues(to []byte, t row.Type, e encoding, entries int) []byte {
	switch e {
	case dictionary, byteWideDictionary:
		width := max(1, bits.Len(uint(entries-1)))
		if e == byteWideDictionary {
			width = (width + 7) &^ 7
		}
		ws.packed = must((&rle.Encoding{BitWidth: width}).EncodeInt32(ws.packed, ws.indexes))
		return append(append(to, byte(width)), ws.packed...)
	case deltas:
		ws.packed = must(new(delta.BinaryPackedEncoding).EncodeInt64(ws.packed, ws.ints))
		return append(to, ws.packed...)
	case byteWideDeltas:
		return appendByteWideDeltas(to, ws.ints)
	}
	return appendPlain(to, t, ws.ints, ws.texts)
}

func (ws *workspace) store(p *page, raw []byte) {
	p.rawBytes = len(raw)
	if ws.codec == format.Zstd && len(raw) > 0 {
		p.stored = ws.compress(p.stored, raw)
	} else {
		p.stored = append(p.stored[:0], raw...)
	}
}

// appendPage adds a page to the row group, and returns its uncompressed size with its header.
func (ws *workspace) appendPage(p *page, header pageHeader) int64 {
	t := thriftWriter{out: ws.group}
	t.pageHeader(header, p, int64(len(ws.levels)-ws.present()))
	headerBytes := len(t.out) - len(ws.group)
	ws.group = append(t.out, p.stored...)
	return int64(headerBytes + p.rawBytes)
}

func appendPlain(to []byte, t row.Type, ints []int64, texts []string) []byte {
	for _, s := range texts {
		if t == row.Text {
			to = binary.LittleEndian.AppendUint32(to, uint32(len(s)))
		}
		to = append(to, s...)
	}
	return appendPlainInts(to, t, ints...)
}

func appendPlainInts(to []byte, t row.Type, values ...int64) []byte {
	switch t {
	case row.Bool:
		for i, v := range values {
			if i%8 == 0 {
				to = append(to, 0)
			}
			if v != 0 {
				to[len(to)-1] |= 1 << (i % 8)
			}
		}
	case row.Date:
		for _, v := range values {
			to = binary.LittleEndian.AppendUint32(to, uint32(v))
		}
	default:
		to = slices.Grow(to, 8*len(values))
		for _, v := range values {
			to = binary.LittleEndian.AppendUint64(to, uint64(v))
		}
	}
	return to
}

// appendByteWideDeltas writes DELTA_BINARY_PACKED with one base and one width
// for all blocks, so that equal steps are equal bytes. Times in whole seconds
// take few distinct steps, though each is some 30 bits of microseconds.
func appendByteWideDeltas(to []byte, values []int64) []byte {
	const blockValues, miniBlocks = 2048, 8
	const miniBlockValues = blockValues / miniBlocks
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	for i := 1; i < len(values); i++ {
		step := values[i] - values[i-1]
		low, high = min(low, step), max(high, step)
	}
	width := (bits.Len64(uint64(high-low)) + 7) / 8
	to = binary.AppendUvarint(to, blockValues)
	to = binary.AppendUvarint(to, miniBlocks)
	to = binary.AppendUvarint(to, uint64(len(values)))
	to = binary.AppendVarint(to, values[0])
	for i := 1; i < len(values); i++ {
		if i%blockValues == 1 {
			to = binary.AppendVarint(to, low)
			for range miniBlocks {
				to = append(to, byte(8*width))
			}
		}
		to = binary.LittleEndian.AppendUint64(to, uint64(values[i]-values[i-1]-low))[:len(to)+width]
	}
	padding := (miniBlockValues - (len(values)-1)%miniBlockValues) % miniBlockValues
	return append(to, make([]byte, padding*width)...)
}

// bitsOf views floats as their bits, so that one path serves all 64-bit types.
func bitsOf(floats []float64) []int64 {
	return unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(floats))), len(floats))
}
