package deltastore

import (
	"errors"
	"slices"
)

// segment is a log file. It ends where the next one starts.
type segment struct{ file }

func (g segment) number() uint64   { return g.numbers[0] }
func (g segment) first() uint64    { return g.numbers[1] }
func (g segment) firstSeq() uint64 { return g.numbers[2] }

// ends returns the position and the outbox number after the i-th file's last.
func (s *Store) ends(i int) (position, seq uint64) {
	if i+1 < len(s.segments) {
		return s.segments[i+1].first(), s.segments[i+1].firstSeq()
	}
	return s.committed, s.outbox.committed
}

// Append buffers a copy of r for the next commit, and returns its position.
func (s *Store) Append(r Record) uint64 {
	b := &s.buffered
	b.payloads = append(b.payloads, r.Payload...)
	b.slots = append(b.slots, slot{shape{s.topics.intern(r.Topic), r.Source, r.Kind, r.Flags}, r.Arrival, len(b.payloads)})
	return s.Head() - 1
}

// Head is the position that the next record gets.
func (s *Store) Head() uint64 { return s.committed + uint64(len(s.buffered.slots)) }

// Committed is the position after the last committed record.
func (s *Store) Committed() uint64 { return s.committed }

// Tail is the oldest position held, or Committed if no committed record is.
func (s *Store) Tail() uint64 {
	if len(s.segments) == 0 {
		return s.committed
	}
	return s.segments[0].first()
}

// Sealed is the first position of the active file: Trim can free what lies before it.
func (s *Store) Sealed() uint64 {
	if len(s.segments) == 0 {
		return s.committed
	}
	return s.segments[len(s.segments)-1].first()
}

// BufferedBytes is about how much memory the uncommitted records and outgoing messages take.
func (s *Store) BufferedBytes() int {
	return len(s.buffered.payloads) + len(s.buffered.slots)*slotBytes + s.outbox.bufferedBytes
}

// Dirty reports whether Commit has anything to write.
func (s *Store) Dirty() bool {
	return len(s.buffered.slots) > 0 || len(s.state.changed) > 0 || s.outbox.changed
}

// Trim deletes the sealed files whose records all lie before the position.
// Undelivered messages in them move to files of their own first.
func (s *Store) Trim(before uint64) error {
	if s.lock == nil {
		return errClosed
	}
	var count int
	var err error
	for ; count+1 < len(s.segments) && s.segments[count+1].first() <= before; count++ {
		if err = s.carryOutbox(count); err != nil {
			break
		}
	}
	if count == 0 {
		return err
	}
	// Go on even if the manifest cannot be saved: freeing space may be the cure.
	s.manifest.oldest, s.manifest.trimmedArrival = s.segments[count].number(), s.arrivalBefore(s.segments[count].first())
	err = errors.Join(err, s.saveManifest())
	for _, g := range s.segments[:count] {
		err = errors.Join(err, g.remove())
	}
	s.segments = slices.Delete(s.segments, 0, count)
	return err
}
