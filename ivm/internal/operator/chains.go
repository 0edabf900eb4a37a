package operator

import (
	"hash/maphash"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/slots"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
)

// endOfChain follows the last entry of a key.
const endOfChain = slots.None

// chainIndex finds entries, which are numbered from 0, by a key that several may have.
// It keeps no keys, since each is part of its entries.
type chainIndex struct {
	has   func(entry int32, key []byte) bool
	seed  maphash.Seed
	heads slots.Table
	links []chainLink // by entry
}

type chainLink struct {
	hash           uint32
	previous, next int32
}

func newChainIndex(has func(entry int32, key []byte) bool) *chainIndex {
	return &chainIndex{has: has, seed: maphash.MakeSeed()}
}

func (x *chainIndex) find(key []byte) (head int32, hash uint32) {
	hash = uint32(maphash.Bytes(x.seed, key))
	return x.heads.Find(hash, func(entry int32) bool { return x.has(entry, key) }), hash
}

func (x *chainIndex) first(key []byte) int32 {
	head, _ := x.find(key)
	return head
}

func (x *chainIndex) next(entry int32) int32 { return x.links[entry].next }

func (x *chainIndex) insert(entry int32, key []byte) {
	head, hash := x.find(key)
	for int(entry) >= len(x.links) {
		x.links = append(x.links, chainLink{})
	}
	if head != endOfChain {
		x.links[head].previous = entry
	}
	x.links[entry] = chainLink{hash, endOfChain, head}
	x.heads.Replace(hash, head, entry)
}

func (x *chainIndex) remove(entry int32) {
	link := x.links[entry]
	if link.next != endOfChain {
		x.links[link.next].previous = link.previous
	}
	if link.previous != endOfChain {
		x.links[link.previous].next = link.next
	} else {
		x.heads.Replace(link.hash, entry, link.next)
	}
}

func (x *chainIndex) clear() { x.heads, x.links = slots.Table{}, nil }

func (x *chainIndex) bytes() int64 { return x.heads.Bytes() + 12*int64(cap(x.links)) }

// cutKeyPart splits the encoding of one value off the start of a key.
func cutKeyPart(key string, t row.Type) (part, rest string, ok bool) {
	_, rest, ok = keys.DecodeValue(key, t)
	return key[:len(key)-len(rest)], rest, ok
}
