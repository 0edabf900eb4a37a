package entryfile

import "encoding/binary"

// The layout of bbolt's file format 2, which is in the machine's byte order.
const (
	pageBytes         = 1024 // a commit rewrites about five pages, however little it adds
	pageHeaderBytes   = 16
	elementBytes      = 16
	bucketHeaderBytes = 16

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	bucketFlag   = 0x01

	boltMagic = 0xED0CDAED
)

var native = binary.NativeEndian

// page is at least pageHeaderBytes long; nothing else about it is trusted.
type page []byte

func (p page) id() uint64       { return native.Uint64(p) }
func (p page) kind() uint16     { return native.Uint16(p[8:]) }
func (p page) count() int       { return int(native.Uint16(p[10:])) }
func (p page) overflow() uint64 { return uint64(native.Uint32(p[12:])) }

type element struct {
	key, value []byte
	flags      uint32 // of a leaf's element
	child      uint64 // of a branch's element
}

// element returns the i-th element, unless it reaches outside the page.
func (p page) element(i int) (e element, ok bool) {
	at := pageHeaderBytes + i*elementBytes
	if at+elementBytes > len(p) {
		return e, false
	}
	rest := p[at:]
	word := func(n int) uint64 { return uint64(native.Uint32(rest[4*n:])) }
	var start, keyBytes, valueBytes uint64
	if p.kind() == branchPage {
		start, keyBytes, e.child = word(0), word(1), native.Uint64(rest[8:])
	} else {
		e.flags, start, keyBytes, valueBytes = uint32(word(0)), word(1), word(2), word(3)
	}
	if keyBytes == 0 || start+keyBytes+valueBytes > uint64(len(rest)) {
		return e, false
	}
	e.key, e.value = rest[start:][:keyBytes], rest[start+keyBytes:][:valueBytes]
	return e, true
}

// freePages lists the pages named by a freelist page.
func (p page) freePages() (ids []uint64, ok bool) {
	rest, count := p[pageHeaderBytes:], uint64(p.count())
	if count == 0xffff {
		rest, count = rest[8:], native.Uint64(rest)
	}
	if p.kind() != freelistPage || count > uint64(len(rest)/8) {
		return nil, false
	}
	for i := range count {
		ids = append(ids, native.Uint64(rest[8*i:]))
	}
	return ids, true
}
