package deltastore

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	reserveName = "reserve"
	// reserveUnit is the step in which the reserve grows and shrinks: a block of most filesystems.
	reserveUnit = 4096
)

// NoSpace reports whether err says that the disk, or the user's quota, is full.
func NoSpace(err error) bool {
	return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT)
}

// LimitSegments lowers the size at which a log file is sealed, and returns the size in force.
func (s *Store) LimitSegments(bytes int64) int64 {
	s.options.SegmentBytes = min(s.options.SegmentBytes, bytes)
	return s.options.SegmentBytes
}

// Seal commits into a new log file, so that all that was committed before can be trimmed.
func (s *Store) Seal() error {
	if s.lock == nil {
		return errClosed
	}
	_ = s.closeWriter() // All that it wrote is synced.
	return s.commit()
}

// ActiveBytes is how much has been committed to the active log file since its snapshot.
func (s *Store) ActiveBytes() int64 {
	if s.writer == nil {
		return 0
	}
	return s.writer.Used() - s.snapshotBytes
}

// CheckpointBytes is the size of the newest checkpoint.
func (s *Store) CheckpointBytes() int64 {
	if files := s.checkpoints.files; len(files) > 0 {
		return files[len(files)-1].bytes
	}
	return 0
}

// DiskBytes is the size of the filesystem, or 0 if it does not say.
func (s *Store) DiskBytes() int64 {
	var disk unix.Statfs_t
	if unix.Statfs(s.dir, &disk) != nil {
		return 0
	}
	return int64(disk.Blocks) * int64(disk.Bsize) //nolint:unconvert // The types differ by machine.
}

// Reserve is a file that only holds disk space, to be given up when the disk is full.
type Reserve struct {
	// path is empty for a throwaway store, whose reserve is only a number.
	path  string
	bytes int64
}

// Reserve returns the store's reserve as it was left.
func (s *Store) Reserve() *Reserve {
	if s.options.NoSync {
		return &Reserve{}
	}
	r := &Reserve{path: filepath.Join(s.dir, reserveName)}
	var stat unix.Stat_t
	if unix.Stat(r.path, &stat) == nil {
		// A copy of the directory may have made it sparse.
		if r.bytes = stat.Size; stat.Blocks*512 < stat.Size {
			r.Resize(0)
		}
	}
	return r
}

// Bytes is how much it holds.
func (r *Reserve) Bytes() int64 { return r.bytes }

// Resize makes it hold so much, or as near that as the disk allows, and reports whether it holds it all.
func (r *Reserve) Resize(bytes int64) bool {
	bytes = max(0, bytes) / reserveUnit * reserveUnit
	switch {
	case r.path == "":
		r.bytes = bytes
	case bytes > r.bytes:
		r.grow(bytes)
	case bytes < r.bytes:
		// A filesystem that copies on write may need room to shorten a file, but not to delete it.
		if os.Truncate(r.path, bytes) == nil {
			r.bytes = bytes
		} else if err := os.Remove(r.path); err == nil || errors.Is(err, fs.ErrNotExist) {
			r.bytes = 0
		}
	}
	return r.bytes >= bytes
}

func (r *Reserve) grow(bytes int64) {
	file, err := os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil {
		r.bytes = min(r.bytes, info.Size()) // Someone may have deleted it.
	}
	for step := bytes - r.bytes; r.bytes < bytes && step > 0; {
		step = min(step, bytes-r.bytes)
		if allocate(file, r.bytes, step) == nil {
			r.bytes += step
		} else {
			_ = file.Truncate(r.bytes)
			step = step / 2 / reserveUnit * reserveUnit
		}
	}
}

// fill takes space where it cannot be allocated outright. Noise takes it on a filesystem that compresses, too.
func fill(file *os.File, at, bytes int64) error {
	noise := make([]byte, min(bytes, 64<<10))
	for end := at + bytes; at < end; at += int64(len(noise)) {
		noise = noise[:min(int64(len(noise)), end-at)]
		_, _ = rand.Read(noise) // it cannot fail
		if _, err := file.WriteAt(noise, at); err != nil {
			return err
		}
	}
	return file.Sync()
}
