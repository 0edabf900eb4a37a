// Package spill keeps operator state in files between refreshes: as a Log of weighted rows, of which a
// refresh reads only a part, or as an Image of a whole operator.
//
// The files are a cache. What finds and checks their pieces is in memory, so they end with the process.
// A piece that cannot be read panics with Lost, which spares each operator an error path.
package spill

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
)

// ErrLost means that a state was needed which is neither in memory nor readable.
var ErrLost = errors.New("operator state must be built again")

// Lost is the value of a panic. Its error wraps ErrLost.
type Lost struct{ Err error }

// Lose panics with a cause.
func Lose(cause error) { panic(Lost{fmt.Errorf("%w: %w", ErrLost, cause)}) }

// File only grows.
type File interface {
	io.ReaderAt
	// Append returns where it put the bytes.
	Append([]byte) (at int64, err error)
	Remove()
}

// Create makes an empty file.
type Create func() (File, error)

// piece is some bytes of a file.
type piece struct {
	at        int64
	size, sum uint32
}

func checksum(b []byte) uint32 { return crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli)) }

// shelf is a file that is made at the first write.
type shelf struct {
	file File
	// Written and Read count bytes.
	Written, Read int64
}

func (s *shelf) put(create Create, data []byte) (p piece, err error) {
	if s.file == nil {
		if s.file, err = create(); err != nil {
			return p, err
		}
	}
	if p.at, err = s.file.Append(data); err == nil {
		p.size, p.sum = uint32(len(data)), checksum(data)
		s.Written += int64(len(data))
	}
	return p, err
}

func (s *shelf) get(p piece, buf []byte) []byte {
	buf = slices.Grow(buf[:0], int(p.size))[:p.size]
	if _, err := s.file.ReadAt(buf, p.at); err != nil {
		Lose(fmt.Errorf("read a spill file at byte %d: %w", p.at, err))
	}
	if checksum(buf) != p.sum {
		Lose(fmt.Errorf("a spill file has a wrong checksum at byte %d", p.at))
	}
	s.Read += int64(len(buf))
	return buf
}

// Remove deletes the file.
func (s *shelf) Remove() {
	if s.file != nil {
		s.file.Remove()
	}
	s.file, s.Written = nil, 0
}
