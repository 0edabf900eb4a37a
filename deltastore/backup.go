package deltastore

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/durable"
)

// backupMarker is the file that tells a backup from the store that it was made of.
const backupMarker = "backup"

const backupNote = "This is a backup of store %s. An agent that starts on it takes a new store id, and deletes this file.\n"

// Frozen is the files of a data directory as they were at one commit, whatever
// has become of them since. Unlike the store, it may be read on any goroutine.
type Frozen struct {
	Files []FrozenFile
	open  []*os.File
}

// FrozenFile is one of them, with its path within the data directory.
type FrozenFile struct {
	Name  string
	Bytes int64
	io.Reader
}

// Freeze opens every file that a backup needs, and copies only the manifests. The others never
// change once they have their name, and the active log file is given up for a new one.
// What is not committed is left out. The caller closes the result.
func (s *Store) Freeze() (*Frozen, error) {
	if s.lock == nil {
		return nil, errClosed
	}
	_ = s.closeWriter()
	f := &Frozen{}
	f.addBytes(backupMarker, fmt.Appendf(nil, backupNote, s.manifest.id))
	for _, name := range manifestNames {
		f.addBytes(name, s.manifest.encode())
	}
	err := fs.WalkDir(os.DirFS(s.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case !belongsInBackup(name) && entry.IsDir():
			return fs.SkipDir
		case belongsInBackup(name) && !entry.IsDir():
			err = f.addFile(s.dir, name)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // a file that has just gone upstream
		}
		return err
	})
	if err != nil {
		f.Close()
		return nil, fmt.Errorf("hold the files of %s: %w", s.dir, err)
	}
	return f, nil
}

func belongsInBackup(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return !strings.HasSuffix(name, durable.TempSuffix) &&
		slices.Contains([]string{logDir, outboxDir, checkpointDir, spareName, "base", "outgoing"}, top)
}

func (f *Frozen) addBytes(name string, data []byte) {
	f.Files = append(f.Files, FrozenFile{name, int64(len(data)), bytes.NewReader(data)})
}

func (f *Frozen) addFile(dir, name string) error {
	file, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	f.open = append(f.open, file)
	info, err := file.Stat()
	if err == nil {
		f.Files = append(f.Files, FrozenFile{name, info.Size(), file})
	}
	return err
}

// Close lets go of the files, and so frees the space of those that were deleted meanwhile.
func (f *Frozen) Close() {
	for _, file := range f.open {
		_ = file.Close()
	}
}

// renewIfBackup gives a backup a new id, since the original may have gone on under the old one.
func (s *Store) renewIfBackup() {
	if _, err := os.Stat(filepath.Join(s.dir, backupMarker)); err == nil {
		s.restored, s.manifest.id, s.manifest.unsaved = true, newManifest().id, true
		s.leaveActive() // its snapshot has the old id
	}
}

// Restored reports whether the store is a backup, which gets a new id whenever it is opened until Adopt.
func (s *Store) Restored() bool { return s.restored }

// Adopt makes a backup a store like any other. It must follow a commit.
func (s *Store) Adopt() error {
	if err := durable.Remove(filepath.Join(s.dir, backupMarker)); err != nil {
		return err
	}
	s.restored = false
	return durable.SyncDir(s.dir)
}
