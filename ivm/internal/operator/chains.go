package operator

import (
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
)

// endOfChain follows the last entry of a key.
const endOfChain = -1

// chainIndex finds entries, which are numbered from 0, by a key that several may have.
type chainIndex struct {
	table *keys.Table
	heads []int32     // by key
	links []chainLink // by entry
}

type chainLink struct{ key, previous, next int32 }

func newChainIndex() *chainIndex { return &chainIndex{table: keys.NewTable()} }

func (x *chainIndex) first(key []byte) int32 {
	if id, ok := x.table.Find(key); ok {
		return x.heads[id]
	}
	return endOfChain
}

func (x *chainIndex) next(entry int32) int32 { return x.links[entry].next }

func (x *chainIndex) insert(entry int32, key []byte) {
	id, _ := x.table.Add(key)
	if int(id) == len(x.heads) {
		x.heads = append(x.heads, endOfChain)
	}
	for int(entry) >= len(x.links) {
		x.links = append(x.links, chainLink{})
	}
	if head := x.heads[id]; head != endOfChain {
		x.links[head].previous = entry
	}
	x.links[entry], x.heads[id] = chainLink{id, endOfChain, x.heads[id]}, entry
}

func (x *chainIndex) remove(entry int32) {
	link := x.links[entry]
	if link.next != endOfChain {
		x.links[link.next].previous = link.previous
	}
	if link.previous != endOfChain {
		x.links[link.previous].next = link.next
	} else if x.heads[link.key] = link.next; link.next == endOfChain {
		x.table.Delete(link.key)
	}
}

func (x *chainIndex) bytes() int64 {
	return x.table.Bytes() + 4*int64(cap(x.heads)) + 12*int64(cap(x.links))
}

// cutKeyPart splits the encoding of one value off the start of a key.
func cutKeyPart(key string, t row.Type) (part, rest string, ok bool) {
	_, rest, ok = keys.DecodeValue(key, t)
	return key[:len(key)-len(rest)], rest, ok
}
