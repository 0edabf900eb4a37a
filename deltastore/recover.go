package deltastore

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/crocoedge/crocoedge/deltastore/internal/entryfile"
	"github.com/crocoedge/crocoedge/internal/row"
)

// unknownCeiling is how far numbers jump when the manifest went along with the end of the log.
const unknownCeiling = 1 << 32

// replayed says how much of a log file could be read.
type replayed struct {
	snapshot bool // its snapshot
	journal  bool // each commit's changes, up to the last one read
	ending   bool // its last commit
}

// recover rebuilds the store's memory. Unless something is damaged it reads only the active file.
func (s *Store) recover() error {
	if err := s.loadManifest(); err != nil {
		return err
	}
	noManifest := s.manifest.generation == 0
	if err := s.listAll(); err != nil {
		return err
	}
	found, err := s.replayLog()
	if err != nil {
		return err
	}
	if noManifest {
		s.replaceManifest()
	}
	if found == (replayed{true, true, true}) {
		s.resume()
	} else if err := s.repair(found); err != nil {
		return err
	}
	s.saveLosses()
	return nil
}

func (s *Store) listAll() (err error) {
	if s.outbox.carried, err = s.prepareDir(outboxDir, 2); err != nil {
		return err
	}
	if s.checkpoints.files, err = s.prepareDir(checkpointDir, 1); err != nil {
		return err
	}
	if info, err := os.Stat(filepath.Join(s.dir, spareName)); err == nil {
		s.spareBytes = info.Size()
	}
	files, err := s.prepareDir(logDir, 3)
	m := &s.manifest
	for _, f := range files {
		g := segment{f}
		if g.number() < m.oldest {
			_ = g.remove() // a trim was cut short
			continue
		}
		s.segments = append(s.segments, g)
		if g.number() > m.newest {
			m.newest, m.unsaved = g.number(), true
		}
	}
	if m.generation > 0 && len(s.segments) > 0 && s.segments[0].number() > m.oldest {
		s.noteDamage("records and outgoing messages before %s are lost: log files are missing", s.segments[0].name())
		m.oldest = s.segments[0].number()
	}
	return err
}

// replayLog replays the active file. If its snapshot is gone, it starts from
// the spare snapshot, or failing that from the oldest file.
func (s *Store) replayLog() (found replayed, err error) {
	if s.manifest.newest == 0 && s.manifest.generation > 0 {
		return replayed{true, true, true}, nil // nothing was ever committed
	}
	if s.manifest.generation == 0 {
		// Only the spare can now tell that the newest file is missing.
		s.manifest.newest = max(s.manifest.newest, s.loadSpare())
	}
	last := len(s.segments) - 1
	hasActive := last >= 0 && s.segments[last].number() == s.manifest.newest
	if last >= 0 {
		// Even if it is not the active one, this file says where the loss starts.
		if found, err = s.replay(s.segments[last]); err != nil || hasActive && found.snapshot {
			return found, err
		}
	}
	s.state, s.outbox.queues = newState(), map[string]*queue{}
	spare := s.loadSpare()
	for _, g := range s.segments {
		if g.number() >= spare {
			if found, err = s.replay(g); err != nil {
				return found, err
			}
		}
	}
	if !hasActive {
		return replayed{}, nil
	}
	found.journal = found.journal && spare == s.manifest.newest
	return found, nil
}

// loadSpare applies the spare snapshot, and returns the number of its log file or zero.
func (s *Store) loadSpare() uint64 {
	sealed, _ := os.ReadFile(filepath.Join(s.dir, spareName))
	body, err := entryfile.Unseal(nil, snapshotKey, sealed)
	if err != nil {
		return 0
	}
	return s.applySnapshot(body)
}

func (s *Store) applySnapshot(body []byte) (number uint64) {
	r := row.Reader{Rest: body}
	number, id := r.Uvarint(), r.Text()
	if s.manifest.id == "" {
		s.manifest.id = id
	}
	s.state = newState()
	if !s.applyJournal(r.Rest) {
		return 0
	}
	return number
}

func (s *Store) applyJournal(journal []byte) bool {
	r := row.Reader{Rest: journal}
	s.outbox.applyCursors(&r)
	s.state.apply(&r)
	return r.Err == nil
}

func (s *Store) replay(g segment) (replayed, error) {
	r, err := entryfile.Open(g.path)
	if err != nil {
		return replayed{}, err
	}
	defer r.Close()
	s.committed, s.outbox.committed = g.first(), max(s.outbox.committed, g.firstSeq())
	found, commit := replayed{journal: true}, uint64(0)
	err = r.Each(nil, func(key, body []byte) bool {
		if string(key) == string(snapshotKey) && commit == 0 {
			found.snapshot = s.applySnapshot(body) == g.number()
			s.snapshotBytes = int64(len(entryfile.Seal(nil, key, body)))
		}
		e, ok := parseLogEntry(key, body)
		if !ok || e.first < s.committed || e.commit <= commit {
			return true
		}
		s.noteLostRecords(g.file, s.committed, e.first)
		s.committed = e.end
		if len(e.journal) > 0 {
			found.journal = s.applyJournal(e.journal) && found.journal && e.commit == commit+1
			commit = e.commit
		}
		return true
	})
	if err != nil {
		return found, fmt.Errorf("%s: %w", g.name(), err)
	}
	found.ending = r.Current() && commit == r.Writes()
	return found, nil
}

// resume reopens the active file. If that is not safe, the next commit starts a new one.
func (s *Store) resume() {
	if len(s.segments) > 0 {
		s.writer, _ = entryfile.Resume(s.segments[len(s.segments)-1].path, s.options.NoSync)
	}
}

func (s *Store) replaceManifest() {
	m := &s.manifest
	s.noteDamage("earlier notes of loss, if any, are lost: both manifests were damaged")
	if m.id == "" {
		m.id = newManifest().id
		s.noteDamage("the store's id is lost, and is now %s", m.id)
	}
	m.oldest = m.newest + 1
	if len(s.segments) > 0 {
		m.oldest = s.segments[0].number()
	}
}

// repair reports what the active file lost, and moves on to a new one.
func (s *Store) repair(found replayed) error {
	m := &s.manifest
	if err := s.rediscoverQueues(); err != nil {
		return err
	}
	if !found.ending {
		if m.generation == 0 {
			m.positionCeiling, m.seqCeiling = s.committed+unknownCeiling, s.outbox.committed+unknownCeiling
		}
		from := s.committed
		s.committed, s.outbox.committed = max(from, m.positionCeiling), max(s.outbox.committed, m.seqCeiling)
		s.noteLoss(loss{from, s.committed, fmt.Sprintf(
			"any records from %d on are lost, with the state changes and outgoing messages of their commits: the end of log file %x is damaged or missing; positions go on from %d",
			from, m.newest, s.committed)})
	} else if !found.journal {
		s.noteDamage("some state may have gone back to older values: log file %x is damaged", m.newest)
	}
	s.outbox.next, s.outbox.changed = s.outbox.committed, true
	// A full disk must not keep the store shut: it stays dirty, and the next commit tries again.
	_ = s.commit()
	return nil
}
