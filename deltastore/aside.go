package deltastore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/deltastore/internal/entryfile"
	"github.com/crocoedge/crocoedge/internal/order"
)

const (
	// AsideDir is the folder of the data directory that keeps damaged files for a person to look at.
	AsideDir = "damaged"

	maxAsideBytes = 16 << 20
	maxAsideFiles = 64
)

// salvagedKey marks a file that was written from the intact entries of a damaged one, of which there may be none.
var salvagedKey = []byte("x")

// findings is the damage that this process has met since it was last asked.
type findings struct {
	files  []string
	losses []Loss
}

func (s *Store) noteDamagedFile(name string) {
	if f := &s.findings; len(f.files) < maxLosses && !slices.Contains(f.files, name) {
		f.files = append(f.files, name)
	}
}

// suspect has a log or outbox file salvaged once it takes no more commits.
func (s *Store) suspect(f file) {
	if s.onlyLooking || slices.Contains(s.suspects, f.path) {
		return
	}
	s.suspects = append(s.suspects, f.path)
	if s.isActive(f.path) {
		_ = s.closeWriter()
	}
}

func (s *Store) isActive(path string) bool {
	return len(s.segments) > 0 && s.segments[len(s.segments)-1].path == path
}

// salvageSuspects is best effort: a file that cannot be replaced, say on a full disk, is still read with care.
func (s *Store) salvageSuspects() {
	s.suspects = slices.DeleteFunc(s.suspects, func(path string) bool {
		if s.isActive(path) {
			return false
		}
		for i := range s.segments {
			if s.segments[i].path == path {
				_ = s.salvage(&s.segments[i].file)
			}
		}
		for i := range s.outbox.carried {
			if s.outbox.carried[i].path == path {
				_ = s.salvage(&s.outbox.carried[i])
			}
		}
		return true
	})
}

// salvage replaces a file by its intact entries, unless it is sound.
func (s *Store) salvage(f *file) error {
	if err := f.check(); !errors.Is(err, entryfile.ErrDamaged) {
		return err
	}
	if s.noteDamagedFile(f.name()); s.options.ReadOnly {
		return nil
	}
	out := bulkFile{path: f.path, noSync: s.options.NoSync}
	defer out.close()
	var last []byte
	err := f.each(nil, func(key, body []byte) bool {
		// A damaged link can lead to a page twice, or to one that was freed.
		if slices.Compare(key, last) > 0 && string(key) != string(salvagedKey) {
			out.add(key, body)
			last = append(last[:0], key...)
		}
		return out.err == nil
	})
	if err != nil {
		return err
	}
	out.add(salvagedKey, nil)
	s.keepCopy(f.name())
	defer f.measure()
	return out.publish()
}

// check reads all that is in use of a file, and gives entryfile.ErrDamaged unless it is as written.
func (f file) check() error {
	r, err := entryfile.Open(f.path)
	if err != nil {
		return err
	}
	defer r.Close()
	return r.Check()
}

// keepCopy sets aside a copy of a file that is about to be replaced, so that its name is never missing.
func (s *Store) keepCopy(name string) {
	if s.noteDamagedFile(name); s.options.ReadOnly || s.onlyLooking {
		return
	}
	from, err := os.Open(filepath.Join(s.dir, name))
	if err != nil {
		return
	}
	defer from.Close()
	if to, err := s.createAside(name); err == nil {
		_, _ = to.ReadFrom(from) // as much as can be read
		_ = to.Close()
	}
	s.TidyAside()
}

// SetAside keeps bytes that could not be used in a file of AsideDir, if there is room.
func (s *Store) SetAside(name string, data []byte) {
	if s.options.ReadOnly {
		return
	}
	if to, err := s.createAside(name); err == nil {
		_, _ = to.Write(data)
		_ = to.Close()
	}
	s.TidyAside()
}

func (s *Store) createAside(name string) (*os.File, error) {
	dir := filepath.Join(s.dir, AsideDir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	return os.OpenFile(filepath.Join(dir, strings.ReplaceAll(name, "/", "-")), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
}

// TidyAside deletes the oldest files of AsideDir until it is within its bounds. Call it after moving a file there.
func (s *Store) TidyAside() {
	dir := filepath.Join(s.dir, AsideDir)
	entries, _ := os.ReadDir(dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	order.Stable(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	kept := 0
	s.asideBytes = 0
	for _, f := range files {
		fits := kept < maxAsideFiles && s.asideBytes+f.Size() <= maxAsideBytes
		if fits || s.options.ReadOnly || os.Remove(filepath.Join(dir, f.Name())) != nil {
			kept, s.asideBytes = kept+1, s.asideBytes+f.Size()
		}
	}
}
