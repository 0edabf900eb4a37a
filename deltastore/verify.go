package deltastore

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/crocoedge/crocoedge/deltastore/internal/entryfile"
	"github.com/crocoedge/crocoedge/internal/newer"
)

// TakeFindings returns the files found damaged and the losses that were new, since Open or the last call.
func (s *Store) TakeFindings() (files, lost []string) {
	for _, l := range s.findings.losses {
		if i := slices.IndexFunc(s.manifest.losses, func(kept Loss) bool { return kept.text == l.text }); i >= 0 {
			l = s.manifest.losses[i] // it may have been given an end since
		}
		lost = append(lost, l.String())
	}
	files, s.findings = s.findings.files, findings{}
	return files, lost
}

// Verify reads every byte in use, and adds what is damaged to the findings. With mend it also
// notes the losses and replaces those files, but for a checkpoint, which the next one replaces.
// It calls next with the size of each file before reading it, and stops at its error; the store may be used meanwhile.
func (s *Store) Verify(mend bool, next func(bytes int64) error) error {
	if s.lock == nil {
		return errClosed
	}
	var failure error
	step := func(bytes int64, check func() error) {
		if failure == nil {
			failure = next(bytes)
		}
		if failure == nil {
			s.onlyLooking = !mend
			failure = check()
			s.onlyLooking = false
		}
	}
	for _, name := range manifestNames {
		step(manifestBlockBytes, func() error { return s.verifyManifest(name) })
	}
	step(s.spareBytes, s.verifySpare)
	for _, g := range slices.Clone(s.segments) {
		step(g.bytes, func() error { return s.verifySegment(g) })
	}
	for _, f := range slices.Clone(s.outbox.carried) {
		step(f.bytes, func() error { return s.verifyListed(f, s.outbox.carried, s.suspect) })
	}
	for _, f := range slices.Clone(s.checkpoints.files) {
		step(f.bytes, func() error { return s.verifyListed(f, s.checkpoints.files, s.noteDamagedCheckpoint) })
	}
	if failure != nil {
		return failure
	}
	s.onlyLooking = !mend
	for _, output := range slices.Sorted(maps.Keys(s.outbox.queues)) {
		failure = errors.Join(failure, s.eachWaiting(output, 0, func(queued) bool { return true }))
	}
	if s.onlyLooking = false; failure != nil || !mend {
		return failure
	}
	return s.replaceSuspects()
}

// replaceSuspects is saveLosses that reports a failure. The active file has to wait for the next commit.
func (s *Store) replaceSuspects() error {
	if s.manifest.unsaved {
		if err := s.saveManifest(); err != nil {
			return err
		}
	}
	for _, f := range slices.Concat(s.outbox.carried, s.sealedFiles()) {
		if slices.Contains(s.suspects, f.path) {
			if err := s.salvage(&f); err != nil {
				return fmt.Errorf("salvage %s: %w", f.name(), err)
			}
		}
	}
	return nil
}

func (s *Store) sealedFiles() (files []file) {
	for _, g := range s.segments[:max(0, len(s.segments)-1)] {
		files = append(files, g.file)
	}
	return files
}

func (s *Store) verifyManifest(name string) error {
	_, err := readManifest(filepath.Join(s.dir, name))
	if !errors.Is(err, entryfile.ErrDamaged) {
		return err
	}
	s.keepCopy(name)
	s.manifest.unsaved = s.manifest.unsaved || !s.onlyLooking
	return nil
}

func (s *Store) verifySpare() error {
	if err := s.checkSpare(); len(s.segments) == 0 || !errors.Is(err, entryfile.ErrDamaged) {
		return nil
	}
	if s.keepCopy(spareName); !s.onlyLooking {
		s.leaveActive()
	}
	return nil
}

func (s *Store) checkSpare() error {
	sealed, _ := os.ReadFile(filepath.Join(s.dir, spareName))
	_, err := entryfile.Unseal(nil, snapshotKey, sealed)
	return err
}

// leaveActive makes the next commit, even an empty one, start a file and write the spare snapshot.
func (s *Store) leaveActive() {
	_ = s.closeWriter()
	s.outbox.changed = true
}

func (s *Store) verifySegment(g segment) error {
	i := slices.IndexFunc(s.segments, func(held segment) bool { return held.path == g.path })
	if i < 0 {
		return nil // it was trimmed meanwhile
	}
	err := s.verifyListed(g.file, []file{g.file}, s.suspect)
	next := g.first()
	end, _ := s.ends(i)
	s.eachEntry(g, 0, func(w *window) bool {
		if w.first >= next && w.end() <= end {
			s.noteLostRecords(g.file, next, w.first)
			next = w.end()
		}
		return true
	})
	s.noteLostRecords(g.file, next, end)
	if !s.onlyLooking && s.isActive(g.path) && slices.Contains(s.suspects, g.path) {
		s.leaveActive()
	}
	return err
}

func (s *Store) verifyListed(f file, listed []file, damaged func(file)) error {
	if !slices.ContainsFunc(listed, func(held file) bool { return held.path == f.path }) {
		return nil
	}
	err := f.check()
	if errors.Is(err, entryfile.ErrDamaged) {
		s.noteDamagedFile(f.name())
		damaged(f)
	} else if err != nil {
		return fmt.Errorf("%s: %w", f.name(), err)
	}
	return nil
}

// refuseNewer looks at the newest file of each kind, before anything is written.
func (s *Store) refuseNewer() error {
	for _, name := range manifestNames {
		if _, err := readManifest(filepath.Join(s.dir, name)); newer.Is(err) {
			return err
		}
	}
	for dir, numbers := range map[string]int{logDir: 3, outboxDir: 2, checkpointDir: 1} {
		if files, _ := listFiles(filepath.Join(s.dir, dir), numbers); len(files) > 0 {
			if err := files[len(files)-1].each(nil, func(_, _ []byte) bool { return false }); newer.Is(err) {
				return err
			}
		}
	}
	if s.options.Check != nil {
		return s.options.Check()
	}
	return nil
}
