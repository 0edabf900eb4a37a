package deltastore

import (
	"errors"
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
	s.TidyAside()
	if err := s.listAll(); err != nil {
		return err
	}
	found, err := s.replayLog()
	if err != nil {
		return err
	}
	if noManifest {
		s.replaceManifest()
		// Without the spare too, nothing says that the last file here is the last that there was.
		found.ending = found.ending && s.checkSpare() == nil
	}
	s.renewIfBackup()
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
			if !s.options.ReadOnly {
				_ = g.remove() // a trim was cut short
			}
			continue
		}
		s.segments = append(s.segments, g)
		if g.number() > m.newest {
			m.newest, m.unsaved = g.number(), true
		}
	}
	if m.generation > 0 && len(s.segments) > 0 && s.segments[0].number() > m.oldest {
		s.noteMissingStart()
	}
	return err
}

// noteMissingStart reports that the oldest log files are gone. Where they began is not known.
func (s *Store) noteMissingStart() {
	m, first := &s.manifest, s.segments[0]
	s.noteLoss(Loss{
		From: 1, To: first.first(), After: m.trimmedArrival, Before: s.arrivalFrom(first.first()),
		text: fmt.Sprintf("records and outgoing messages of the log before %s are lost: log files are missing", first.name()),
	})
	m.oldest = first.number()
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
	if len(s.segments) == 0 || len(s.suspects) > 0 || s.restored || s.options.ReadOnly {
		return
	}
	active := s.segments[len(s.segments)-1]
	var err error
	if s.writer, err = entryfile.Resume(active.path, s.options.NoSync); errors.Is(err, entryfile.ErrDamaged) {
		s.suspect(active.file)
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
	if len(s.segments) > 0 {
		s.suspect(s.segments[len(s.segments)-1].file)
	}
	if !found.ending {
		if m.generation == 0 {
			m.positionCeiling, m.seqCeiling = s.committed+unknownCeiling, s.outbox.committed+unknownCeiling
		}
		from := s.committed
		s.committed, s.outbox.committed = max(from, m.positionCeiling), max(s.outbox.committed, m.seqCeiling)
		s.noteLoss(Loss{From: from, To: s.committed, After: s.arrivalBefore(from), State: true, text: fmt.Sprintf(
			"any records from %d on are lost, with the state changes and outgoing messages of their commits: the end of log file %x is damaged or missing; positions go on from %d",
			from, m.newest, s.committed)})
	} else if !found.journal {
		s.noteLoss(Loss{State: true, After: s.arrivalBefore(s.Sealed()),
			text: fmt.Sprintf("some changes of state, such as counters and alerts', may be lost: log file %x is damaged", m.newest)})
	}
	s.outbox.next, s.outbox.changed = s.outbox.committed, true
	// A full disk must not keep the store shut: it stays dirty, and the next commit tries again.
	_ = s.commit()
	return nil
}
