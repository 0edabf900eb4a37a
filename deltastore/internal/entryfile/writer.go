package entryfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"
	"golang.org/x/sys/unix"

	"github.com/crocoedge/crocoedge/internal/durable"
)

const (
	// largeEntryBytes is the size above which an entry gets a bucket, and so
	// pages, of its own. bbolt keeps two to four values in a leaf whatever their
	// size, and would write each again along with its next neighbours.
	largeEntryBytes = 768
	growthBytes     = 128 << 10
	mappedBytes     = 8 << 20
	residentBytes   = 256 << 10
)

var bucketName = []byte("entries")

// Writer adds entries to a file.
type Writer struct {
	db        *bbolt.DB // nil once closed
	file      *os.File
	path      string
	noSync    bool
	published bool
	writes    uint64
	used      int64
	released  int64 // used, when the mapped pages were last given back
}

// Create starts a file under a hidden name. It appears at path on Publish.
func Create(path string, noSync bool) (*Writer, error) {
	w := &Writer{path: path, noSync: noSync}
	if err := durable.Remove(w.name()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err := durable.Do(durable.Creating, w.name(), w.open); err != nil {
		_ = durable.Remove(w.name())
		return nil, err
	}
	return w, nil
}

// Resume opens a published file to add to it, or gives ErrDamaged if that is not safe.
func Resume(path string, noSync bool) (*Writer, error) {
	r, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if err := r.verify(); err != nil {
		return nil, err
	}
	w := &Writer{path: path, noSync: noSync, published: true, writes: r.Writes(), used: int64(r.meta.pages) * pageBytes}
	if err := w.open(); err != nil {
		return nil, err
	}
	return w, nil
}

func (w *Writer) name() string {
	if w.published {
		return w.path
	}
	return filepath.Join(filepath.Dir(w.path), "."+filepath.Base(w.path)+durable.TempSuffix)
}

func (w *Writer) open() error {
	return w.guard(func() (err error) {
		w.db, err = bbolt.Open(w.name(), 0o600, &bbolt.Options{
			PageSize: pageBytes, InitialMmapSize: mappedBytes, NoStatistics: true, Timeout: time.Nanosecond,
			OpenFile: func(name string, flag int, mode os.FileMode) (file *os.File, err error) {
				w.file, err = os.OpenFile(name, flag, mode)
				return w.file, err
			},
		})
		if err == nil {
			w.db.AllocSize = growthBytes
		}
		return err
	})
}

// guard turns a panic in bbolt, or a fault in its mapping, into ErrDamaged. The
// database is then abandoned, not closed: it may still hold its own locks.
func (w *Writer) guard(call func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			_ = unix.Flock(int(w.file.Fd()), unix.LOCK_UN)
			_ = w.file.Close()
			w.db, err = nil, fmt.Errorf("%s is %w: %v", w.path, ErrDamaged, cause)
		}
	}()
	return call()
}

// Write adds a batch atomically, and durably if the file is published. After
// ErrDamaged the file takes no more; after another error the call may be repeated.
func (w *Writer) Write(b *Batch) error {
	if w.db == nil {
		return fmt.Errorf("%s is %w or closed", w.path, ErrDamaged)
	}
	if err := w.check(b); err != nil {
		return err
	}
	w.db.NoSync = w.noSync || !w.published
	w.db.NoGrowSync = w.db.NoSync
	kind := durable.Committing
	if w.db.NoSync {
		kind = durable.Writing
	}
	return w.guard(func() error {
		if err := durable.Do(kind, w.name(), func() error { return w.db.Update(b.put) }); err != nil {
			return err
		}
		w.writes++
		return w.db.View(w.measure)
	})
}

// check refuses a file that was damaged while open, or in which a write that
// was reported as failed has landed after all.
func (w *Writer) check(b *Batch) error {
	if !w.published {
		return nil
	}
	r, err := Open(w.path)
	if err != nil {
		return err
	}
	defer r.Close()
	if r.Writes() != w.writes {
		return ErrDamaged
	}
	for _, e := range b.entries {
		if err := r.verifyPath(b.data[e.key:e.value]); err != nil {
			return err
		}
	}
	return nil
}

func (b *Batch) put(tx *bbolt.Tx) error {
	entries, err := tx.CreateBucketIfNotExists(bucketName)
	if err != nil {
		return err
	}
	entries.FillPercent = 1
	for _, e := range b.entries {
		key, value, bucket := b.data[e.key:e.value], b.data[e.value:e.end], entries
		if len(value) > largeEntryBytes {
			if bucket, err = entries.CreateBucket(key); err != nil {
				return err
			}
		}
		if err := bucket.Put(key, value); err != nil {
			return err
		}
	}
	return nil
}

// measure notes the size in use, and now and then drops the mapped pages that
// bbolt has touched. The mapping always covers tx.Size.
func (w *Writer) measure(tx *bbolt.Tx) error {
	if w.used = tx.Size(); w.used-w.released >= residentBytes {
		w.released = w.used
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, w.db.Info().Data, uintptr(w.used), unix.MADV_DONTNEED)
	}
	return nil
}

// Publish gives the file its name, durably, replacing any file that has it.
func (w *Writer) Publish() error {
	rename := durable.Move
	if !w.noSync {
		if err := durable.Sync(w.file); err != nil {
			return err
		}
		rename = durable.Rename
	}
	err := rename(w.name(), w.path)
	w.published = err == nil
	return err
}

// Writes is the number of batches in the file.
func (w *Writer) Writes() uint64 { return w.writes }

// Used is the size of the file without the room allocated ahead.
func (w *Writer) Used() int64 { return w.used }

// Close closes the file, and removes it unless it was published.
func (w *Writer) Close() error {
	var err error
	if w.db != nil {
		err, w.db = w.db.Close(), nil
	}
	if !w.published {
		_ = durable.Remove(w.name())
	}
	return err
}
