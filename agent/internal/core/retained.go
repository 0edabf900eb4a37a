package core

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/clock"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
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
	// at is the second of the last live message, or 0. guessed means that the clock was not trusted then.
	at             uint32
	guessed, dirty bool
}

// repeats remembers m, and reports whether it is a replay of a message that was received before.
func (l *lastSeen) repeats(m *mqtt.Message, now clock.Time) bool {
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
		t.live, t.at, t.guessed = digest, uint32(now.Wall/row.Second), !now.Trusted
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
		if len(stored) < 16 {
			continue
		}
		t := l.add(key)
		t.live, t.replayed = binary.LittleEndian.Uint64(stored), binary.LittleEndian.Uint64(stored[8:])
		if len(stored) >= 20 {
			t.at = binary.LittleEndian.Uint32(stored[16:])
		}
	}
}

func (l *lastSeen) save(store *deltastore.Store) {
	var stored [20]byte
	for _, t := range l.dirty {
		binary.LittleEndian.PutUint64(stored[:], t.live)
		binary.LittleEndian.PutUint64(stored[8:], t.replayed)
		if binary.LittleEndian.PutUint32(stored[16:], t.at); t.guessed {
			store.Set(t.key, stored[:16])
		} else {
			store.Set(t.key, stored[:])
		}
		t.dirty = false
	}
	l.dirty = l.dirty[:0]
}

// heard lists the topics. A time from a clock that has since been set counts as unknown.
func (l *lastSeen) heard(now clock.Time) []report.Heard {
	all := make([]report.Heard, 0, len(l.topics))
	for topic, t := range l.topics {
		entry := report.Heard{Topic: topic}
		if t.guessed != now.Trusted {
			entry.At = t.at
		}
		all = append(all, entry)
	}
	return all
}
