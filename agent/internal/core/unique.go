package core

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/row"
)

// A stream remembers its last 32,768 keys, in chunks so that a commit rewrites few.
const (
	keysPerChunk = 64
	keyChunks    = 512
)

// recentKeys drops the repeats of a stream that has the option unique. It holds digests, in a ring.
type recentKeys struct {
	prefix string
	ring   []uint64
	known  map[uint64]struct{}
	// added counts keys over the store's life, and saved how many of them are in the store.
	added, saved int64

	key   []byte
	picks []int32
}

func (c *Core) openRecentKeys(s *source) *recentKeys {
	k := &recentKeys{prefix: keyOf(uniquePrefix, s.def.Name) + "/", ring: make([]uint64, keysPerChunk*keyChunks), known: map[uint64]struct{}{}}
	c.loadNumbers(k.prefix, &k.added)
	k.saved = k.added
	for chunk := range keyChunks {
		r := row.Reader{Rest: c.store.Get(k.chunkKey(chunk))}
		for i := 0; i < keysPerChunk && len(r.Rest) > 0; i++ {
			digest := r.Uint64()
			k.ring[chunk*keysPerChunk+i], k.known[digest] = digest, struct{}{}
		}
	}
	return k
}

func (k *recentKeys) chunkKey(chunk int) string { return fmt.Sprint(k.prefix, chunk) }

// admit remembers the keys of some rows, and returns the indexes of those that are no repeats.
func (k *recentKeys) admit(rows *row.Batch, columns []int) []int32 {
	k.picks = k.picks[:0]
	for i := range rows.Len() {
		if digest, whole := k.digest(rows, i, columns); !whole || k.add(digest) {
			k.picks = append(k.picks, int32(i))
		}
	}
	return k.picks
}

func (k *recentKeys) digest(rows *row.Batch, i int, columns []int) (_ uint64, whole bool) {
	k.key = k.key[:0]
	for _, column := range columns {
		if rows.Cols[column].IsNull(i) {
			return 0, false
		}
		k.key = row.AppendKey(k.key, rows.Cols[column].Value(i))
	}
	hash := fnv.New64a()
	_, _ = hash.Write(k.key)
	return max(hash.Sum64(), 1), true // 0 is an empty place in the ring.
}

func (k *recentKeys) add(digest uint64) bool {
	if _, repeat := k.known[digest]; repeat {
		return false
	}
	place := &k.ring[k.added%int64(len(k.ring))]
	delete(k.known, *place)
	*place, k.known[digest] = digest, struct{}{}
	k.added++
	return true
}

func (k *recentKeys) save(store *deltastore.Store) {
	if k == nil || k.saved == k.added {
		return
	}
	last := (k.added - 1) / keysPerChunk
	for n := max(k.saved/keysPerChunk, last-keyChunks+1); n <= last; n++ {
		chunk, stored := int(n%keyChunks), k.key[:0]
		for _, digest := range k.ring[chunk*keysPerChunk:][:keysPerChunk] {
			if digest != 0 {
				stored = binary.LittleEndian.AppendUint64(stored, digest)
			}
		}
		store.Set(k.chunkKey(chunk), stored)
		k.key = stored
	}
	store.Set(k.prefix, binary.AppendVarint(nil, k.added))
	k.saved = k.added
}
