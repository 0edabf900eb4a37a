// Package zones finds time zones, even on a system that has no zone files.
//
// zones.zst is the IANA database, which is in the public domain, as Go ships it.
// It is about an eighth of the size of time/tzdata. `go generate` renews it.
package zones

import (
	"bytes"
	_ "embed"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/crocoedge/crocoedge/internal/row"
)

//go:generate go run ./pack zones.zst

// packed is a list of names and zone files, each after its length.
//
//go:embed zones.zst
var packed []byte

// unpacked serves a run of look-ups, and is then left to the collector.
var unpacked = sync.Pool{New: func() any { return new(unpack()) }}

// Load is time.LoadLocation. The system's files come first, as they may be newer.
func Load(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil {
		if file := builtIn(name); file != nil {
			return time.LoadLocationFromTZData(name, file)
		}
	}
	return zone, err
}

func builtIn(name string) []byte {
	all := unpacked.Get().(*[]byte)
	defer unpacked.Put(all)
	for r := (row.Reader{Rest: *all}); len(r.Rest) > 0 && r.Err == nil; {
		if listed, file := r.Take(r.Uvarint()), r.Take(r.Uvarint()); string(listed) == name {
			return bytes.Clone(file)
		}
	}
	return nil
}

func unpack() []byte {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil
	}
	defer decoder.Close()
	all, _ := decoder.DecodeAll(packed, nil) // A test shows that it is whole.
	return all
}
