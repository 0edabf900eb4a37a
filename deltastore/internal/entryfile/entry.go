// Package entryfile keeps checksummed, compressed entries in a bbolt file.
//
// bbolt writes the file but does not read entries back: it trusts every link
// and length in a page, so one flipped bit can send it into a recursion or an
// allocation that no recover survives. Reader follows the pages itself, with
// bounds, through plain reads that leave nothing mapped.
//
// Entries are only ever added. Nothing here is safe for concurrent use.
package entryfile

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/crocoedge/crocoedge/internal/newer"
)

// Version is the format that this release writes, and the newest that it reads.
const Version = 2

// ErrDamaged means that stored bytes are missing or are not the ones written.
var ErrDamaged = errors.New("damaged")

const (
	codecPlain = 0
	codecS2    = 1

	headerBytes   = 2
	checksumBytes = 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(key, sealed []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, sealed)
}

// Seal appends the stored form of body. Its checksum also covers key.
func Seal(to, key, body []byte) []byte {
	start := len(to)
	to = append(to, Version, codecPlain)
	if packed := compress(&to, body); packed != nil {
		to[start+1] = codecS2
		body = packed
	}
	to = append(to, body...)
	return binary.LittleEndian.AppendUint32(to, checksum(key, to[start:]))
}

// compress packs body into the spare capacity of to, or gives nil if that does not pay.
func compress(to *[]byte, body []byte) []byte {
	room := s2.MaxEncodedLen(len(body))
	if len(body) < 64 || room < 0 {
		return nil
	}
	*to = slices.Grow(*to, room+checksumBytes)
	packed := s2.Encode((*to)[len(*to):cap(*to)], body)
	if len(packed) > len(body)-len(body)/8 {
		return nil
	}
	return packed
}

// Unseal appends the body of what Seal made.
func Unseal(to, key, sealed []byte) ([]byte, error) {
	end := len(sealed) - checksumBytes
	if end < headerBytes || binary.LittleEndian.Uint32(sealed[end:]) != checksum(key, sealed[:end]) {
		return to, ErrDamaged
	}
	if err := newer.Check("store", sealed[0], Version); err != nil {
		return to, err
	}
	body := sealed[headerBytes:end]
	if sealed[1] == codecPlain {
		return append(to, body...), nil
	}
	size, err := s2.DecodedLen(body)
	if err != nil || sealed[1] != codecS2 {
		return to, ErrDamaged
	}
	to = slices.Grow(to, size)
	if _, err := s2.Decode(to[len(to):len(to)+size], body); err != nil {
		return to, ErrDamaged
	}
	return to[:len(to)+size], nil
}

// Batch holds the sealed entries of one transaction.
type Batch struct {
	data    []byte
	entries []span
}

type span struct{ key, value, end int }

// Add copies and seals an entry. Keys must not repeat within a file.
func (b *Batch) Add(key, body []byte) {
	start := len(b.data)
	b.data = append(b.data, key...)
	b.data = Seal(b.data, b.data[start:], body)
	b.entries = append(b.entries, span{start, start + len(key), len(b.data)})
}

// Bytes is the sealed size of the entries.
func (b *Batch) Bytes() int { return len(b.data) }

// Reset empties the batch, and lets go of memory that it hardly used.
func (b *Batch) Reset() {
	if cap(b.data) > 256<<10 && len(b.data) < cap(b.data)/8 {
		b.data = nil
	}
	b.data, b.entries = b.data[:0], b.entries[:0]
}
