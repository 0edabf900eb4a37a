package core

import (
	"encoding/binary"
	"slices"

	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/row"
)

// Past these limits the oldest knowledge goes, and a block that it covered counts as new.
const (
	maxBootsPerTopic = 4
	maxRunsPerBoot   = 32
)

// maxBlockTopicBytes bounds what remembering a topic costs, and what each row of its blocks may repeat.
const maxBlockTopicBytes = 512

// boot holds the sequence numbers received from one life of a device, as sorted runs.
type boot struct {
	id   uint64
	runs []run
}

type run struct{ first, last uint64 }

// repeatsBlock reports whether a block was received before, and otherwise notes it and any gap before it.
func (c *Core) repeatsBlock(s *source, topic string, bootID, seq uint64) bool {
	key := blocksKey(s, topic)
	boots := readBoots(c.store.Get(key))
	if len(boots) == 0 {
		if c.intake.blockTopics >= maxRememberedTopics {
			c.forgetTopics(s)
		}
		c.intake.blockTopics++
	}
	i := slices.IndexFunc(boots, func(b boot) bool { return b.id == bootID })
	if i < 0 {
		boots = append(boots[max(0, len(boots)+1-maxBootsPerTopic):], boot{id: bootID})
		i = len(boots) - 1
	}
	repeat, missed := boots[i].add(seq)
	if repeat {
		return true
	}
	s.counts.blocksMissed = max(0, s.counts.blocksMissed+missed)
	if missed > 0 {
		c.warn("blocks are missing", s.def.Name, func() []any {
			return []any{"stream", s.def.Name, "topic", shorten(topic), "count", missed, "next_to_seq", seq}
		})
	}
	c.store.Set(key, appendBoots(nil, boots))
	return false
}

// forgetTopics makes room for a quarter more topics. Those that have sent a single block go first,
// so that a device which invents a topic for each block does not push out the others.
func (c *Core) forgetTopics(cause *source) {
	const kept = maxRememberedTopics * 3 / 4
	holding := map[string]bool{}
	for _, s := range c.sources {
		for _, h := range s.held.blocks {
			holding[blocksKey(s, h.message.Topic)] = true
		}
	}
	for _, regularsToo := range []bool{false, true} {
		for key, stored := range c.store.Each(blocksPrefix) {
			if c.intake.blockTopics > kept && !holding[key] && (regularsToo || sentOnce(readBoots(stored))) {
				c.store.Delete(key)
				c.intake.blockTopics--
			}
		}
	}
	c.intake.blockTopics = kept // Even if more are held, so that the next sweep is far off.
	c.warn("blocks come on too many topics, so the repeats of some may go unnoticed", cause.def.Name, func() []any {
		return []any{"stream", cause.def.Name, "limit", maxRememberedTopics}
	})
}

func sentOnce(boots []boot) bool {
	return len(boots) == 1 && len(boots[0].runs) == 1 && boots[0].runs[0].first == boots[0].runs[0].last
}

func blocksKey(s *source, topic string) string { return keyOf(blocksPrefix, s.def.Name) + "/" + topic }

// forgetBlock makes a block that was received count as missed.
func (c *Core) forgetBlock(s *source, topic string, bootID, seq uint64) {
	boots := readBoots(c.store.Get(blocksKey(s, topic)))
	for i := range boots {
		b := &boots[i]
		k := slices.IndexFunc(b.runs, func(r run) bool { return r.first <= seq && seq <= r.last })
		if b.id != bootID || k < 0 {
			continue
		}
		var rest []run
		if first := b.runs[k].first; first < seq {
			rest = append(rest, run{first, seq - 1})
		}
		if last := b.runs[k].last; last > seq {
			rest = append(rest, run{seq + 1, last})
		}
		if b.runs = slices.Replace(b.runs, k, k+1, rest...); len(b.runs) > 0 && b.runs[0].first < seq && seq < b.runs[len(b.runs)-1].last {
			s.counts.blocksMissed++
		}
		c.store.Set(blocksKey(s, topic), appendBoots(nil, boots))
	}
}

// add notes seq. missed is by how much the number of holes between runs has grown.
func (b *boot) add(seq uint64) (repeat bool, missed int64) {
	const mostCounted = 1 << 32
	i := slices.IndexFunc(b.runs, func(r run) bool { return seq <= r.last })
	switch {
	case len(b.runs) == 0:
		i = 0
	case i < 0:
		i = len(b.runs)
		missed = int64(min(seq-b.runs[i-1].last-1, mostCounted))
	case seq >= b.runs[i].first:
		return true, 0
	case i == 0:
		missed = int64(min(b.runs[0].first-seq-1, mostCounted))
	default:
		missed = -1
	}
	b.runs = order.Insert(b.runs, i, run{seq, seq})
	for k := len(b.runs) - 1; k > 0; k-- {
		if b.runs[k-1].last+1 == b.runs[k].first {
			b.runs[k-1].last = b.runs[k].last
			b.runs = slices.Delete(b.runs, k, k+1)
		}
	}
	b.runs = b.runs[max(0, len(b.runs)-maxRunsPerBoot):]
	return false, missed
}

func readBoots(stored []byte) []boot {
	var boots []boot
	for r := (row.Reader{Rest: stored}); len(r.Rest) > 0; {
		b := boot{id: r.Uvarint(), runs: make([]run, r.Count())}
		for i := range b.runs {
			b.runs[i] = run{r.Uvarint(), r.Uvarint()}
		}
		boots = append(boots, b)
	}
	return boots
}

func appendBoots(to []byte, boots []boot) []byte {
	for _, b := range boots {
		to = binary.AppendUvarint(binary.AppendUvarint(to, b.id), uint64(len(b.runs)))
		for _, r := range b.runs {
			to = binary.AppendUvarint(binary.AppendUvarint(to, r.first), r.last)
		}
	}
	return to
}
