package core

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/mqtt"
)

// maxRememberedTopics bounds lastSeen. On further topics a retained message always counts as new.
const maxRememberedTopics = 20_000

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// lastSeen tells a retained message that the broker replays from one that is
// new. A live message does not say whether it was retained, so the latest of
// every topic is remembered.
type lastSeen struct {
	topics map[string]*topicDigests
	dirty  []*topicDigests
}

type topicDigests struct {
	key            string
	live, replayed uint64
	dirty          bool
}

// repeats remembers m, and reports whether it is a replay of a message that was received before.
func (l *lastSeen) repeats(m *mqtt.Message) bool {
	t := l.topics[m.Topic]
	if t == nil {
		if len(l.topics) >= maxRememberedTopics || len(m.Topic) > maxShownText {
			return false
		}
		t = l.add(topicPrefix + m.Topic)
	}
	// The top bit keeps a digest from equalling the zero of a new topic.
	digest := 1<<63 | uint64(len(m.Payload)+m.Oversize)<<32 | uint64(crc32.Checksum(m.Payload, castagnoli))
	repeat := m.Retained && (digest == t.live || digest == t.replayed)
	if !m.Retained {
		t.live = digest
	} else {
		t.replayed = digest
	}
	if !t.dirty {
		t.dirty = true
		l.dirty = append(l.dirty, t)
	}
	return repeat
}

func (l *lastSeen) add(key string) *topicDigests {
	t := &topicDigests{key: key}
	l.topics[key[len(topicPrefix):]] = t
	return t
}

func (l *lastSeen) load(store *deltastore.Store) {
	l.topics = map[string]*topicDigests{}
	for key, stored := range store.Each(topicPrefix) {
		if len(stored) == 16 {
			t := l.add(key)
			t.live, t.replayed = binary.LittleEndian.Uint64(stored), binary.LittleEndian.Uint64(stored[8:])
		}
	}
}

func (l *lastSeen) save(store *deltastore.Store) {
	var stored [16]byte
	for _, t := range l.dirty {
		binary.LittleEndian.PutUint64(stored[:], t.live)
		binary.LittleEndian.PutUint64(stored[8:], t.replayed)
		store.Set(t.key, stored[:])
		t.dirty = false
	}
	l.dirty = l.dirty[:0]
}
