// Package spool turns rows into finished upstream files, and keeps those on disk
// until a sink has them. It is not offered as an API.
//
// Files are staged in lots, and a lot appears whole or not at all. A file is
// deleted only after its put has succeeded, and every try has the same name and
// rows. A view's file upstream is never replaced by an older one. Put may run
// beside everything else; the rest is for one goroutine at a time.
//
// # Format 1
//
//	v1/<number>.stream.<to>.<relation>/dt=<day>+<gateway>-<store>-<from>-<to>-<tag>.parquet
//	v1/<number>.view.0.<relation>/[dt=<day>+]<gateway>-<store>.parquet
//	v1/<lot>/sums
//	v1/<number>.tmp/
//
// Each folder is a lot, and numbers rise in the order of staging; the last kind is
// a lot still being written. <from> and <to> are log positions. A file's name
// upstream is <relation>/ and its name here, with a slash for the plus sign. If
// two lots have the same file, the later one counts. A folder v2 or above beside
// v1 is a newer format, and is refused. Other names are left alone.
//
// sums has a line for each file: its CRC-32 in hex, its rows, and its name. A lot
// may lack sums, and then only the ends of its files can be checked.
package spool

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/crocoedge/crocoedge/internal/columnar"
	"github.com/crocoedge/crocoedge/internal/durable"
	"github.com/crocoedge/crocoedge/internal/order"
)

const formatVersion = 1

// Spool is the files that wait to go upstream.
type Spool struct {
	dir     string
	prefix  string // starts the name of each file
	options columnar.Options
	lastLot uint64
	// stray is the folder of a lot whose staging failed, until it is known to be gone for good.
	stray string
	// sizeOf is nil unless the spool is simulated.
	sizeOf func(rows int64) int64

	pendingFiles, pendingBytes atomic.Int64

	sending sync.Mutex // two senders could put a view's files out of order

	mu      sync.Mutex
	waiting map[string]*file // by name upstream
	spent   []*file          // sent or superseded, but still on disk
}

type file struct {
	lot  *lot
	name string // in the lot's folder
	size int64
	// rank is its place in the queue, which a newer file of its name inherits.
	rank uint64
	// sum is nil if it is not known.
	sum *sum
	// recalled is set if it was on the roll, and not on disk.
	recalled bool
}

func (f *file) upstreamName() string {
	return f.lot.relation + "/" + strings.Replace(f.name, levelSeparator, "/", 1)
}

// Open finds the files that wait in dir, and discards half-staged lots.
func Open(dir, gateway, storeID string) (*Spool, error) {
	s := &Spool{
		dir:     filepath.Join(dir, "v"+strconv.Itoa(formatVersion)),
		prefix:  Prefix(gateway, storeID),
		options: columnar.Options{Constants: []columnar.Constant{{Name: "_gateway", Text: gateway}, {Name: "_store", Text: storeID}}},
		waiting: map[string]*file{},
	}
	err := checkVersion(dir)
	if err == nil {
		err = s.load()
	}
	if err != nil {
		return nil, fmt.Errorf("open outgoing files: %w", err)
	}
	return s, nil
}

func checkVersion(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		digits, ok := strings.CutPrefix(entry.Name(), "v")
		if version, _ := strconv.Atoi(digits); ok && version > formatVersion {
			return fmt.Errorf("%s has outgoing format %d, and this release reads up to format %d", dir, version, formatVersion)
		}
	}
	return nil
}

func (s *Spool) load() error {
	if err := durable.MkdirAll(s.dir); err != nil {
		return err
	}
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	var lots []*lot
	for _, entry := range entries {
		if l, ok := parseLot(entry.Name()); ok && entry.IsDir() {
			lots = append(lots, l)
		} else if strings.HasSuffix(entry.Name(), durable.TempSuffix) {
			if err := durable.RemoveAll(filepath.Join(s.dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	order.Sort(lots, func(a, b *lot) int { return cmp.Compare(a.number, b.number) })
	for _, l := range lots {
		files, err := l.list(s.folder(l))
		if err != nil {
			return err
		}
		if len(files) == 0 {
			_ = durable.RemoveAll(s.folder(l))
		}
		s.admit(files)
		s.lastLot = l.number
	}
	return nil
}

func (s *Spool) folder(l *lot) string { return filepath.Join(s.dir, l.folderName()) }

func (s *Spool) path(f *file) string { return filepath.Join(s.folder(f.lot), f.name) }

// Pending returns the number and the size of the waiting files. It never blocks.
func (s *Spool) Pending() (files int, bytes int64) {
	return int(s.pendingFiles.Load()), s.pendingBytes.Load()
}

// Staged returns the greatest `to` among the stream's lots that are still here,
// or 0. Names match ignoring case.
func (s *Spool) Staged(name string) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	relation, to := relationFolder(name), uint64(0)
	for _, f := range s.waiting {
		if f.lot.to > to && strings.EqualFold(f.lot.relation, relation) {
			to = f.lot.to
		}
	}
	return to
}

// Unsent returns the least log position among the stream's waiting files, if it has any.
func (s *Spool) Unsent(name string) (from uint64, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	relation := relationFolder(name)
	for _, f := range s.waiting {
		if !f.lot.view && strings.EqualFold(f.lot.relation, relation) && (!found || fromOfName(f.name) < from) {
			from, found = fromOfName(f.name), true
		}
	}
	return from, found
}

// admit makes a lot's files wait, in place of any with the same names.
func (s *Spool) admit(files []*file) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range files {
		name := f.upstreamName()
		if old := s.waiting[name]; old != nil {
			f.rank = old.rank
			s.retire(old)
		}
		s.waiting[name] = f
		f.lot.files++
		s.pendingFiles.Add(1)
		s.pendingBytes.Add(f.size)
	}
	_ = s.purge() // Put tries again, and reports a failure
}

// retire ends a file's wait. The caller holds s.mu.
func (s *Spool) retire(f *file) {
	delete(s.waiting, f.upstreamName())
	s.pendingFiles.Add(-1)
	s.pendingBytes.Add(-f.size)
	s.spent = append(s.spent, f)
}

// purge deletes the spent files. The caller holds s.mu.
func (s *Spool) purge() error {
	for ; len(s.spent) > 0 && s.sizeOf == nil; s.spent = s.spent[1:] {
		f := s.spent[0]
		err := durable.Remove(s.path(f))
		if f.lot.view && (err == nil || errors.Is(err, fs.ErrNotExist)) {
			// If a power cut brought this file back, it would overwrite a newer one.
			err = durable.SyncDir(s.folder(f.lot))
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if f.lot.files--; f.lot.files == 0 {
			_ = durable.RemoveAll(s.folder(f.lot)) // or else Open will
		}
	}
	s.spent = nil
	return nil
}
