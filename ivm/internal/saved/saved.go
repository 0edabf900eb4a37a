// Package saved streams operator state as varints and strings, cut into frames:
//
//	frame = length (4 bytes) | CRC-32C of the payload (4 bytes) | payload
//
// An empty frame ends the stream, and a Reader reads nothing past it. Both sides
// hold one frame at a time and remember their first error, so one check is enough.
package saved

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
)

const (
	headerBytes   = 8
	frameBytes    = 32 << 10
	leastCutBytes = 1 << 10
)

// ErrDamaged means that the bytes are not what a Writer wrote.
var ErrDamaged = errors.New("saved state is damaged")

func checksum(b []byte) uint32 { return crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli)) }

// Writer writes a stream.
type Writer struct {
	to    io.Writer
	frame []byte
	err   error
	cuts  bool
}

// NewWriter starts a stream, which Close ends.
func NewWriter(to io.Writer) *Writer { return &Writer{to: to, frame: make([]byte, headerBytes, 512)} }

// Int writes a number.
func (w *Writer) Int(x int64) {
	if len(w.frame)+binary.MaxVarintLen64 > frameBytes {
		w.flush()
	}
	w.frame = binary.AppendVarint(w.frame, x)
}

// Bool writes a flag.
func (w *Writer) Bool(b bool) {
	if b {
		w.Int(1)
	} else {
		w.Int(0)
	}
}

// Text writes a string of any length.
func (w *Writer) Text(s string) {
	w.Int(int64(len(s)))
	for len(w.frame)+len(s) > frameBytes {
		room := frameBytes - len(w.frame)
		w.frame, s = append(w.frame, s[:room]...), s[room:]
		w.flush()
	}
	w.frame = append(w.frame, s...)
	if w.cuts && len(w.frame) > leastCutBytes && checksum(w.frame[len(w.frame)-64:])%64 == 0 {
		w.flush()
	}
}

// CutByContents ends frames where their last bytes say, so that streams which differ in a few places share most frames.
func (w *Writer) CutByContents() { w.cuts = true }

// Frame writes a whole frame of another stream.
func (w *Writer) Frame(frame []byte) {
	if len(w.frame) > headerBytes {
		w.flush()
	}
	if w.err == nil {
		_, w.err = w.to.Write(frame)
	}
}

// Close ends the stream and returns the first error.
func (w *Writer) Close() error {
	if len(w.frame) > headerBytes {
		w.flush()
	}
	w.flush()
	return w.err
}

func (w *Writer) flush() {
	payload := w.frame[headerBytes:]
	binary.LittleEndian.PutUint32(w.frame, uint32(len(payload)))
	binary.LittleEndian.PutUint32(w.frame[4:], checksum(payload))
	if w.err == nil {
		_, w.err = w.to.Write(w.frame)
	}
	w.frame = w.frame[:headerBytes]
}

// Reader reads a stream. After an error every read gives zero.
type Reader struct {
	from        io.Reader
	frame, rest []byte
	err         error
}

// NewReader starts reading a stream.
func NewReader(from io.Reader) *Reader { return &Reader{from: from} }

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Require marks the stream as damaged unless ok, and reports whether all is well so far.
func (r *Reader) Require(ok bool, problem string) bool {
	if !ok && r.err == nil {
		r.rest, r.err = nil, fmt.Errorf("%w: %s", ErrDamaged, problem)
	}
	return r.err == nil
}

// Int reads a number.
func (r *Reader) Int() int64 {
	if !r.more() {
		return 0
	}
	x, n := binary.Varint(r.rest)
	if !r.Require(n > 0, "bad number") {
		return 0
	}
	r.rest = r.rest[n:]
	return x
}

// Bool reads a flag.
func (r *Reader) Bool() bool { return r.Int() != 0 }

// Text reads a string. It allocates only for bytes that are really there.
func (r *Reader) Text() string {
	var text []byte
	for left := r.Int(); left > 0 && r.more(); {
		n := min(left, int64(len(r.rest)))
		text, r.rest, left = append(text, r.rest[:n]...), r.rest[n:], left-n
	}
	return string(text)
}

// Close checks that the stream ends here, and returns the first error.
func (r *Reader) Close() error {
	if len(r.rest) == 0 && r.err == nil {
		r.readFrame()
	}
	r.Require(len(r.rest) == 0, "it has bytes left over")
	return r.err
}

func (r *Reader) more() bool {
	if len(r.rest) == 0 && r.err == nil {
		r.readFrame()
	}
	return r.Require(len(r.rest) > 0, "it ends early")
}

func (r *Reader) readFrame() {
	if !r.read(headerBytes) {
		return
	}
	size, sum := binary.LittleEndian.Uint32(r.frame), binary.LittleEndian.Uint32(r.frame[4:])
	if r.Require(size <= frameBytes, "bad frame length") && r.read(int(size)) &&
		r.Require(checksum(r.frame) == sum, "wrong checksum") {
		r.rest = r.frame
	}
}

func (r *Reader) read(n int) bool {
	r.frame = slices.Grow(r.frame[:0], n)[:n]
	_, err := io.ReadFull(r.from, r.frame)
	if r.Require(!errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF), "it is cut short") {
		r.err = err
	}
	return r.err == nil
}
