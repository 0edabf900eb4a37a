package deltastore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/deltastore/internal/entryfile"
	"github.com/crocoedge/crocoedge/internal/durable"
)

const (
	logDir        = "log"
	outboxDir     = "outbox"
	checkpointDir = "checkpoints"
	spareName     = "state.spare"
)

// file is a bbolt file. Its name is made of numbers, which outlive any damage to its contents.
type file struct {
	path    string
	numbers []uint64
	bytes   int64
}

func (s *Store) newFile(dir string, numbers ...uint64) file {
	return file{path: filepath.Join(s.dir, dir, fileName(numbers)), numbers: numbers}
}

func fileName(numbers []uint64) string {
	parts := make([]string, len(numbers))
	for i, n := range numbers {
		parts[i] = fmt.Sprintf("%016x", n)
	}
	return strings.Join(parts, "-") + ".db"
}

// listFiles returns, in order, the files of dir that are named by count numbers.
func listFiles(dir string, count int) ([]file, error) {
	entries, err := os.ReadDir(dir)
	var files []file
	for _, entry := range entries {
		f := file{path: filepath.Join(dir, entry.Name())}
		for part := range strings.SplitSeq(strings.TrimSuffix(entry.Name(), ".db"), "-") {
			n, _ := strconv.ParseUint(part, 16, 64)
			f.numbers = append(f.numbers, n)
		}
		if len(f.numbers) == count && fileName(f.numbers) == entry.Name() {
			f.measure()
			files = append(files, f)
		}
	}
	return files, err
}

// prepareDir makes one of the store's directories, clears it of half-written files and lists it.
func (s *Store) prepareDir(name string, count int) ([]file, error) {
	dir := filepath.Join(s.dir, name)
	if s.options.ReadOnly {
		files, _ := listFiles(dir, count)
		return files, nil
	}
	if err := durable.MkdirAll(dir); err != nil {
		return nil, err
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".db"+durable.TempSuffix) {
			_ = durable.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	return listFiles(dir, count)
}

func (f *file) measure() {
	if info, err := os.Stat(f.path); err == nil {
		f.bytes = info.Size()
	}
}

func (f file) remove() error {
	if err := durable.Remove(f.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// name is the file's path within the data directory.
func (f file) name() string {
	return filepath.Join(filepath.Base(filepath.Dir(f.path)), filepath.Base(f.path))
}

// each visits the file's intact entries from a key on, and leaves nothing open.
func (f file) each(from []byte, visit func(key, body []byte) bool) error {
	r, err := entryfile.Open(f.path)
	if err != nil {
		return err
	}
	defer r.Close()
	if err := r.Each(from, visit); err != nil {
		return fmt.Errorf("%s: %w", f.name(), err)
	}
	return nil
}

// writeFile replaces a small file atomically.
func (s *Store) writeFile(name string, data []byte) error {
	if s.options.NoSync {
		_ = durable.Remove(filepath.Join(s.dir, name)) // a backup may be reading it
		return os.WriteFile(filepath.Join(s.dir, name), data, 0o600)
	}
	return durable.WriteFile(filepath.Join(s.dir, name), data, 0o600)
}

// recycle empties a buffer for reuse, unless it is large and was hardly used.
func recycle[T any](buffer []T, keptItems int) []T {
	if cap(buffer) > keptItems && len(buffer) < cap(buffer)/8 {
		return nil
	}
	return buffer[:0]
}
