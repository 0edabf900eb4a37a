package columnar

import (
	"hash/crc32"
	"sync"
	"weak"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"

	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	magic     = "PAR1"
	sealBytes = 4
	// maxPageBytes keeps sizes within Parquet's 32-bit fields, and a 32-bit int.
	maxPageBytes = 1 << 30
	windowBytes  = 128 << 10
)

// seal is the checksum of a part of a local file.
func seal(offset int64, part []byte) uint32 {
	return crc32.Update(uint32(offset), crc32.MakeTable(crc32.Castagnoli), part)
}

// workspace is the scratch memory for one row group. It is locked while in use.
type workspace struct {
	sync.Mutex
	encoder *zstd.Encoder
	decoder *zstd.Decoder
	level   zstd.EncoderLevel

	// The values of a chunk that are not NULL. A DOUBLE is held as its bits.
	ints  []int64
	texts []string
	// levels has 0 for each NULL and 1 for each value.
	levels []byte
	// codec is the same for all of a column's chunks, since parquet-go's reader assumes so.
	codec format.CompressionCodec

	// The chunk's dictionary, and each value's place in it.
	entryInts  []int64
	entryTexts []string
	indexes    []int32
	slots      []int32
	// entries is the dictionary of a chunk that is being read.
	entries row.Vector

	page, packed, packedLevels, group []byte
	best, trial                       pages
}

var shared struct {
	sync.Mutex
	workspace weak.Pointer[workspace]
}

func sharedWorkspace() *workspace {
	shared.Lock()
	defer shared.Unlock()
	ws := shared.workspace.Value()
	if ws == nil {
		ws = new(workspace)
		shared.workspace = weak.Make(ws)
	}
	return ws
}

// compressFor spends CPU on a file that will cross the link, and saves it on one that stays.
func (ws *workspace) compressFor(local bool) {
	level := zstd.SpeedDefault
	if local {
		level = zstd.SpeedFastest
	}
	if ws.level != level {
		ws.level, ws.encoder = level, nil
	}
}

func (ws *workspace) compress(to, page []byte) []byte {
	if ws.encoder == nil {
		ws.encoder = must(zstd.NewWriter(nil, zstd.WithEncoderLevel(ws.level),
			zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(windowBytes), zstd.WithLowerEncoderMem(true),
			zstd.WithEncoderCRC(false), zstd.WithAllLitEntropyCompression(true)))
	}
	return ws.encoder.EncodeAll(page, to[:0])
}

func (ws *workspace) decompress(to, page []byte) ([]byte, error) {
	if ws.decoder == nil {
		ws.decoder = must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true),
			zstd.WithDecoderMaxMemory(maxPageBytes)))
	}
	return ws.decoder.DecodeAll(page, to[:0])
}

// must is for calls that only a mistake in this package can make fail, whatever the data.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
