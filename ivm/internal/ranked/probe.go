package ranked

import (
	"encoding/binary"
	"math/bits"
)

const headBytes = 16

// head is the start of a key, padded with zeros. It lies in the node, so that
// most comparisons need not fetch the key, which in a large tree is a cache miss.
type head [2]uint64

func headOf(key string) head {
	var start [headBytes]byte
	copy(start[:], key)
	return head{binary.BigEndian.Uint64(start[:8]), binary.BigEndian.Uint64(start[8:])}
}

// probe is what a search looks for: the place before a key or, with through, after all that start with it.
type probe struct {
	key     string
	head    head
	through bool
}

// after reports whether the place comes after a key.
func (p *probe) after(key string, start head) bool {
	word := 0
	if start[0] == p.head[0] {
		word = 1
	}
	if differ := start[word] ^ p.head[word]; differ != 0 && 8*word+bits.LeadingZeros64(differ)/8 < len(p.key) {
		return start[word] < p.head[word]
	}
	if p.through {
		return key[:min(len(key), len(p.key))] <= p.key
	}
	return key < p.key
}
