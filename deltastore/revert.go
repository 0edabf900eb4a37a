package deltastore

import "fmt"

// Revert drops what is not committed, as Close and Open would, but keeps the lock. Nothing may be reading.
func (s *Store) Revert() error {
	if s.lock == nil {
		return errClosed
	}
	err := s.closeWriter()
	*s = Store{dir: s.dir, options: s.options, lock: s.lock, committed: 1, state: newState(), outbox: newOutbox()}
	if err == nil {
		err = s.recover()
	}
	if err != nil {
		return fmt.Errorf("data directory %s: %w", s.dir, err)
	}
	return nil
}
