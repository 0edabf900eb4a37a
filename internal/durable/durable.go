// Package durable writes files so that, even after a power cut, each is either
// whole under its final name or absent.
package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// TempSuffix ends the name of a file that is still being written.
const TempSuffix = ".tmp"

// File is written under a hidden name beside its final one.
type File struct {
	*os.File
	path string
}

// Create starts the file at path, and makes its directory if needed. The hidden
// name is always the same, so a retry overwrites what a crash left behind.
func Create(path string, mode fs.FileMode) (*File, error) {
	dir, name := filepath.Split(path)
	if err := MkdirAll(filepath.Clean(dir)); err != nil {
		return nil, err
	}
	f, hidden := &File{path: path}, filepath.Join(dir, "."+name+TempSuffix)
	err := Do(Creating, hidden, func() (err error) {
		f.File, err = os.OpenFile(hidden, os.O_RDWR|os.O_CREATE|os.O_TRUNC, mode)
		return err
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (f *File) Write(p []byte) (int, error) { return Write(f.File, p) }

// Commit gives the file its final name, replacing any file that has it.
func (f *File) Commit() error {
	if err := errors.Join(Sync(f.File), f.Close()); err != nil {
		return err
	}
	return Rename(f.Name(), f.path)
}

// CommitAs is Commit under another name in the same directory.
func (f *File) CommitAs(path string) error {
	f.path = path
	return f.Commit()
}

// Discard removes the file unless it was committed. It is meant to be deferred.
func (f *File) Discard() {
	_ = f.Close()
	_ = Remove(f.Name())
}

// WriteFile replaces the file at path with data.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	file, err := Create(path, mode)
	if err != nil {
		return err
	}
	defer file.Discard()
	if _, err := file.Write(data); err != nil {
		return err
	}
	return file.Commit()
}

// Rename renames a synced file or directory, and syncs the directory that it enters.
func Rename(from, to string) error {
	if err := Move(from, to); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(to))
}

// MkdirAll makes a directory and its parents, and syncs each new entry.
func MkdirAll(dir string) error {
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return nil
	}
	parent := filepath.Dir(dir)
	if parent != dir {
		if err := MkdirAll(parent); err != nil {
			return err
		}
	}
	if err := Do(Creating, dir, func() error { return os.MkdirAll(dir, 0o755) }); err != nil {
		return err
	}
	return SyncDir(parent)
}

// SyncDir makes a directory's entries durable.
func SyncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	// Some network and FUSE filesystems cannot sync a directory.
	if err := Sync(file); err != nil && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
