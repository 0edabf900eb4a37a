package spool

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/columnar"
	"github.com/crocoedge/crocoedge/internal/durable"
)

const sumsName = "sums"

// sum is what a file held when it was written.
type sum struct {
	crc  uint32
	rows int64
}

// draft is a lot that is being written.
type draft struct {
	dir     string
	options columnar.Options
	// maxBytes, unless 0, bounds all its files together.
	maxBytes int64
	files    []*appendingFile
}

func (d *draft) create(name string) *appendingFile {
	d.files = append(d.files, &appendingFile{path: filepath.Join(d.dir, name)})
	return d.files[len(d.files)-1]
}

func (d *draft) size() (total Size) {
	for _, f := range d.files {
		total.Rows, total.Bytes = total.Rows+f.rows, total.Bytes+f.bytes
	}
	return total
}

func (d *draft) checkSize() error {
	if d.maxBytes > 0 && d.size().Bytes > d.maxBytes {
		return ErrTooLarge
	}
	return nil
}

// seal adds the list of sums, and syncs every file.
func (d *draft) seal() error {
	var lines []byte
	for _, f := range d.files {
		lines = fmt.Appendf(lines, "%08x %d %s\n", f.crc, f.rows, filepath.Base(f.path))
	}
	list := &appendingFile{path: filepath.Join(d.dir, sumsName)}
	if _, err := list.Write(lines); err != nil {
		return err
	}
	for _, f := range append(d.files, list) {
		if err := f.use(durable.Sync); err != nil {
			return err
		}
	}
	return nil
}

// readSums leaves out lines that are damaged, so that their files count as damaged too.
func readSums(dir string) (sums map[string]*sum, found bool) {
	text, err := os.ReadFile(filepath.Join(dir, sumsName))
	sums = map[string]*sum{}
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) == 3 {
			crc, badCRC := strconv.ParseUint(words[0], 16, 32)
			rows, badRows := strconv.ParseInt(words[1], 10, 64)
			if badCRC == nil && badRows == nil {
				sums[words[2]] = &sum{uint32(crc), rows}
			}
		}
	}
	return sums, !errors.Is(err, os.ErrNotExist)
}

// appendingFile is a file that is open only during each write.
type appendingFile struct {
	path  string
	bytes int64
	sum
}

func (f *appendingFile) Write(p []byte) (n int, err error) {
	err = f.use(func(file *os.File) (err error) {
		n, err = durable.Write(file, p)
		return err
	})
	f.bytes, f.crc = f.bytes+int64(n), crc32.Update(f.crc, crc32.IEEETable, p[:n])
	return n, err
}

func (f *appendingFile) use(do func(*os.File) error) error {
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(do(file), file.Close())
}
