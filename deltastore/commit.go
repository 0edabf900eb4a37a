package deltastore

import (
	"errors"
	"fmt"

	"github.com/crocoedge/crocoedge/deltastore/internal/entryfile"
	"github.com/crocoedge/crocoedge/internal/row"
)

var snapshotKey = []byte("a")

// Commit makes the appended records and the changes to state and outbox durable,
// all or none. It writes nothing if nothing changed. After a failure everything
// is still buffered, and a later call may succeed.
func (s *Store) Commit() error {
	if s.lock == nil {
		return errClosed
	}
	if !s.Dirty() {
		return nil
	}
	return s.commit()
}

func (s *Store) commit() error {
	if err := s.write(); err != nil {
		return fmt.Errorf("commit to %s: %w", s.dir, err)
	}
	s.segments[len(s.segments)-1].measure()
	s.committed = s.Head()
	s.buffered.reset()
	s.state.markCommitted()
	s.outbox.markCommitted()
	if s.settling || len(s.suspects) > 0 {
		s.settle()
	}
	return nil
}

func (s *Store) write() error {
	if s.options.ReadOnly {
		return errReadOnly
	}
	if err := s.reserve(); err != nil {
		return err
	}
	if s.writer != nil && !s.activeIsFull() {
		s.fillBatch(s.writer.Writes() + 1)
		if err := s.writer.Write(&s.batch); !errors.Is(err, entryfile.ErrDamaged) {
			return err
		}
	}
	return s.rotate()
}

// activeIsFull leaves the snapshot out of the count, and lets a file grow with
// it, so that snapshots of a big state are at most a fifth of the log.
func (s *Store) activeIsFull() bool {
	return s.writer.Used()-s.snapshotBytes >= max(s.options.SegmentBytes, 4*s.snapshotBytes)
}

// fillBatch encodes everything uncommitted as a file's commit of that number.
func (s *Store) fillBatch(commit uint64) {
	s.batch.Reset()
	s.outbox.addEntries(&s.batch)
	for next, last := 0, false; !last; {
		s.body, next = s.encoder.encode(recycle(s.body, 4*entryBytes), &s.buffered, next)
		if last = next == len(s.buffered.slots); last {
			s.body = s.state.appendChanges(s.outbox.appendCursors(s.body, s.outbox.changed))
		}
		s.batch.Add(logKey(s.committed+uint64(next), uint32(commit)), s.body)
	}
}

// rotate commits into a new file, which appears whole or not at all.
func (s *Store) rotate() error {
	// A failed try may still have left the new file, so the old one takes no more.
	_ = s.closeWriter()
	g := segment{s.newFile(logDir, s.manifest.newest+1, s.committed, s.outbox.committed)}
	snapshot := s.snapshot(g.number())
	s.fillBatch(1)
	before := s.batch.Bytes()
	s.batch.Add(snapshotKey, snapshot)
	w, err := entryfile.Create(g.path, s.options.NoSync)
	if err != nil {
		return err
	}
	if err = w.Write(&s.batch); err == nil {
		err = w.Publish()
	}
	if err != nil {
		_ = w.Close()
		return err
	}
	s.segments, s.writer, s.snapshotBytes = append(s.segments, g), w, int64(s.batch.Bytes()-before)
	s.manifest.newest = g.number()
	// The commit is durable now. The rest only helps after damage, and the next commit retries the manifest.
	_ = s.saveManifest()
	if spare := entryfile.Seal(nil, snapshotKey, snapshot); s.writeFile(spareName, spare) == nil {
		s.spareBytes = int64(len(spare))
	}
	return nil
}

// snapshot encodes the state as it is after the first commit of the numbered file.
func (s *Store) snapshot(number uint64) []byte {
	body := row.AppendString(appendUvarints(nil, number), s.manifest.id)
	return s.state.appendAll(s.outbox.appendCursors(body, true))
}
