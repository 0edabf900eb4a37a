package alert

import (
	"encoding/binary"
	"iter"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
)

// Store keeps named values with the next commit. docs/storage.md gives their layout.
type Store interface {
	Set(name string, value []byte)
	Delete(name string)
	Each(prefix string) iter.Seq2[string, []byte]
}

// Save stores each key that changed since the last Save, once for its whole group.
func (s *Set) Save(now Moment) {
	for _, k := range s.dirty {
		name := s.env.KeyPrefix + k.group.id + "\x00" + k.id
		if k.dirty = false; k.lanes == nil {
			s.env.Store.Delete(name)
			continue
		}
		s.scratch = k.append(s.scratch[:0], now)
		s.env.Store.Set(name, s.scratch)
	}
	clear(s.dirty)
	s.dirty = s.dirty[:0]
}

func (k *key) append(to []byte, now Moment) []byte {
	to = binary.AppendUvarint(row.AppendValues(to, k.values), uint64(len(k.lanes)))
	for _, l := range k.lanes {
		to = l.firing.append(l.quiet.append(l.appendProgress(to)))
		to = binary.AppendUvarint(to, uint64(len(l.waits)))
		for _, w := range l.waits {
			if to = w.members.append(to); k.group.silent() {
				to = binary.AppendVarint(to, int64(w.began))
			} else {
				to = row.AppendValues(k.group.appendHold(to, w, now), w.source)
			}
		}
	}
	for _, l := range k.lanes {
		for _, w := range l.waits {
			to = appendFlag(to, w.byArrival)
		}
	}
	return to
}

func (p progress) appendProgress(to []byte) []byte {
	return appendFlag(binary.AppendVarint(binary.AppendVarint(to, p.newest), p.reached), p.steady)
}

func appendFlag(to []byte, flag bool) []byte {
	if flag {
		return append(to, 1)
	}
	return append(to, 0)
}

func (g *group) appendHold(to []byte, w *wait, now Moment) []byte {
	_, length := g.soonest(w)
	for _, n := range []int64{w.since, w.lastTrue, w.since + length.Microseconds(), now.Wall, int64(w.began + length - now.Mono)} {
		to = binary.AppendVarint(to, n)
	}
	return row.AppendValues(row.AppendString(to, g.evidenceNames()), w.evidence)
}

// evidenceNames says what a wait's evidence and source hold.
func (g *group) evidenceNames() (names string) {
	for _, column := range g.shown {
		names += g.def.Columns[column].Name + "\x00"
	}
	if g.input.join != nil {
		for _, column := range g.def.Stream.Columns {
			names += column.Name + " " + column.Type.String() + "\x00"
		}
	}
	return names
}

func (s ranks) append(to []byte) []byte {
	to = binary.AppendUvarint(to, uint64(len(s)))
	for _, r := range s {
		to = binary.AppendUvarint(binary.AppendUvarint(to, uint64(r.from)), uint64(r.to))
	}
	return to
}

func readRanks(r *row.Reader) (s ranks) {
	for range r.Count() {
		if next := (run{int32(r.Uvarint()), int32(r.Uvarint())}); next.from < next.to {
			s.add(next)
		}
	}
	return s
}

// savedLane is a lane as it was stored, under the ranks of that time.
type savedLane struct {
	progress
	quiet, firing ranks
	waits         []savedWait
}

type savedWait struct {
	wait
	evidenceNames string
}

func readKey(r *row.Reader, silent bool, now Moment) (values []row.Value, lanes []savedLane) {
	values = r.Values()
	for range r.Count() {
		l := savedLane{progress: progress{r.Varint(), r.Varint(), r.Byte() != 0}, quiet: readRanks(r), firing: readRanks(r)}
		for range r.Count() {
			w := savedWait{wait: wait{members: readRanks(r)}}
			if silent {
				w.began = time.Duration(r.Varint())
			} else {
				w.readHold(r, now)
				w.source = r.Values()
			}
			l.waits = append(l.waits, w)
		}
		lanes = append(lanes, l)
	}
	for _, l := range lanes {
		for i := range l.waits {
			l.waits[i].byArrival = len(r.Rest) > 0 && r.Byte() != 0 // Store format 1 ends before these.
		}
	}
	return values, lanes
}

// restartGrace gives the broker time to deliver what it queued, which may end a hold, before a restored timer does.
const restartGrace = 2 * time.Second

func (w *savedWait) readHold(r *row.Reader, now Moment) {
	bounded := func(micros int64) time.Duration {
		return time.Duration(max(0, min(micros, longestHold))) * time.Microsecond
	}
	w.since, w.lastTrue = r.Varint(), r.Varint()
	w.length = bounded(r.Varint() - w.since)
	away, left := bounded(now.Wall-r.Varint()), time.Duration(r.Varint())
	w.began, w.notBefore = now.Mono-min(w.length-left+away, bounded(longestHold)), now.Mono+restartGrace
	w.evidenceNames, w.evidence = r.Text(), r.Values()
}
