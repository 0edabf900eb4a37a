// Package deltastore keeps what the agent must not lose: the log of records,
// small keyed state and the outbox, which commit together, and checkpoints. It
// is not offered as an API. docs/storage.md gives the format.
//
// Once Commit returns, what it wrote survives a kill or a power cut; a commit
// that is cut short leaves nothing. Committed positions and outbox numbers are
// never reused. Damaged bytes are never served: they are passed over, Lost says
// what went, and positions may then have gaps.
//
// One goroutine at a time may use a store and whatever it hands out. Calls may
// interleave freely, since no transaction stays open between them.
package deltastore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/crocoedge/crocoedge/deltastore/internal/entryfile"
	"github.com/crocoedge/crocoedge/internal/durable"
)

// FormatVersion is the store format that this release writes, and the newest that it opens.
const FormatVersion = entryfile.Version

var (
	// ErrLocked means that the store is open elsewhere.
	ErrLocked = errors.New("the store is in use")
	// ErrNoStore means that the directory holds no store.
	ErrNoStore = errors.New("there is no store")

	errClosed   = errors.New("the store is closed")
	errReadOnly = errors.New("the store is open only for reading")
)

// Options says how to open a store.
type Options struct {
	// Create makes a missing store. Without it that is ErrNoStore, and nothing is made.
	Create bool
	// SegmentBytes is the size at which a log file is sealed. Zero means 4 MiB.
	SegmentBytes int64
	// NoSync gives up safety from power cuts, for throwaway stores.
	NoSync bool
	// ReadOnly leaves every file as it is. Damage is found all the same, and commits fail.
	ReadOnly bool
	// Check, if set, may refuse the directory once it is locked, before anything in it has changed.
	Check func() error
}

// Store is an open data directory.
type Store struct {
	dir      string
	options  Options
	lock     *os.File // nil once closed
	manifest manifest

	segments      []segment         // oldest first; the last is active
	writer        *entryfile.Writer // nil if the next commit must start a file
	snapshotBytes int64             // of the active file
	spareBytes    int64
	committed     uint64
	buffered      recordRun // starts at committed
	topics        topicTable
	state         state
	outbox        outbox
	checkpoints   checkpointFiles

	suspects    []string // paths of files to salvage
	findings    findings
	onlyLooking bool // damage goes to findings alone
	settling    bool // the next commit settles some losses
	asideBytes  int64
	restored    bool

	batch   entryfile.Batch
	encoder recordEncoder
	body    []byte
	windows []*window // of closed readers
}

// Open opens the store in dir. Damage does not make it fail: see Lost.
func Open(dir string, o Options) (*Store, error) {
	if o.SegmentBytes <= 0 {
		o.SegmentBytes = 4 << 20
	}
	s := &Store{dir: dir, options: o, committed: 1, state: newState(), outbox: newOutbox()}
	if err := s.open(); err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("data directory %s: %w", dir, err)
	}
	return s, nil
}

func (s *Store) open() (err error) {
	if s.options.Create {
		err = durable.MkdirAll(s.dir)
	} else {
		err = s.exists()
	}
	if err != nil {
		return err
	}
	if s.lock, err = lockDirectory(s.dir); err != nil {
		return err
	}
	if err := s.refuseNewer(); err != nil {
		return err
	}
	if !s.options.ReadOnly {
		// The pid is a courtesy, so a full disk must not stop the store from opening.
		_, _ = s.lock.WriteAt(fmt.Appendf(nil, "%-15d\n", os.Getpid()), 0)
	}
	if err := s.exists(); errors.Is(err, ErrNoStore) {
		s.manifest = newManifest()
		if err := s.saveManifest(); err != nil {
			return err
		}
	}
	return s.recover()
}

// exists gives ErrNoStore unless there is a manifest, or anything that a commit leaves.
func (s *Store) exists() error {
	for _, name := range append(manifestNames[:], spareName) {
		if _, err := os.Stat(filepath.Join(s.dir, name)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, pattern := range []string{logDir + "/[0-9a-f]*-*.db", checkpointDir + "/[0-9a-f]*.db", "base/*/[0-9a-f]*-*.parquet"} {
		if found, _ := fs.Glob(os.DirFS(s.dir), pattern); len(found) > 0 {
			return nil
		}
	}
	return ErrNoStore
}

func lockDirectory(dir string) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		defer file.Close()
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return nil, fmt.Errorf("lock: %w", err)
		}
		var text [16]byte
		n, _ := file.Read(text[:])
		if pid, err := strconv.Atoi(strings.TrimSpace(string(text[:n]))); err == nil {
			return nil, fmt.Errorf("%w by process %d", ErrLocked, pid)
		}
		return nil, fmt.Errorf("%w by another process", ErrLocked)
	}
	return file, nil
}

// ID returns the eight random hex digits that were made with the store.
func (s *Store) ID() string { return s.manifest.id }

// Bytes is the size of the log, the outbox, the checkpoints and what is set aside.
func (s *Store) Bytes() int64 {
	total := s.spareBytes + s.asideBytes
	for _, g := range s.segments {
		total += g.bytes
	}
	for _, f := range s.outbox.carried {
		total += f.bytes
	}
	for _, f := range s.checkpoints.files {
		total += f.bytes
	}
	return total
}

// Close releases the store. What is not committed is dropped.
func (s *Store) Close() error {
	if s.lock == nil {
		return nil
	}
	// A child between fork and exec shares the descriptor, so closing it may not unlock.
	err := errors.Join(s.closeWriter(), unix.Flock(int(s.lock.Fd()), unix.LOCK_UN), s.lock.Close())
	s.lock = nil
	return err
}

func (s *Store) closeWriter() error {
	w := s.writer
	if w == nil {
		return nil
	}
	s.writer = nil
	return w.Close()
}
