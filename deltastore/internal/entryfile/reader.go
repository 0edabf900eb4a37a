package entryfile

import (
	"errors"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// Reader reads a file as it was when opened. It must not outlive a write to that file.
type Reader struct {
	file *os.File // nil if the file is missing
	meta meta
	// readable is how many of the pages in use are really in the file.
	readable uint64
	metas    int
}

// meta is the root of one transaction's tree.
type meta struct{ root, freelist, pages, transaction uint64 }

// Open opens a file for reading. One that is missing or ruined has no entries
// and is not Current; an error means that a later try may do better.
func Open(path string) (*Reader, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) || isDamage(err) {
		return &Reader{}, nil
	} else if err != nil {
		return nil, err
	}
	r := &Reader{file: file}
	if err := r.readMetas(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// isDamage tells a fault of the medium from one of the moment, such as too many open files.
func isDamage(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.EIO) || errors.Is(err, syscall.EBADMSG)
}

func (r *Reader) readMetas() error {
	info, err := r.file.Stat()
	if err != nil {
		return err
	}
	var m [64]byte
	for i := range int64(2) {
		if _, err := r.file.ReadAt(m[:], i*pageBytes+pageHeaderBytes); isDamage(err) {
			continue
		} else if err != nil {
			return err
		}
		sum := fnv.New64a()
		sum.Write(m[:56])
		if native.Uint32(m[:]) != boltMagic || native.Uint32(m[8:]) != pageBytes || native.Uint64(m[56:]) != sum.Sum64() {
			continue
		}
		r.metas++
		if transaction := native.Uint64(m[48:]); transaction >= r.meta.transaction {
			r.meta = meta{native.Uint64(m[16:]), native.Uint64(m[32:]), native.Uint64(m[40:]), transaction}
		}
	}
	r.readable = min(r.meta.pages, uint64(info.Size()/pageBytes))
	return nil
}

// Current reports whether the reader is sure to show the last write. With one
// of the two meta pages damaged, it may show the one before.
func (r *Reader) Current() bool { return r.metas == 2 }

// Writes is the number of batches written to the file.
func (r *Reader) Writes() uint64 { return max(r.meta.transaction, 1) - 1 }

// Close releases the file.
func (r *Reader) Close() {
	if r.file != nil {
		_ = r.file.Close()
	}
}

// Each visits the intact entries from the key from on, in order, until visit
// returns false. It passes over damage silently: callers know what should be
// there. The slices are valid only during the visit.
func (r *Reader) Each(from []byte, visit func(key, body []byte) bool) error {
	w := r.newWalk(from, visit)
	defer w.release()
	w.run()
	return w.err
}

// Get returns the body of one entry, appended to to, or ErrDamaged.
func (r *Reader) Get(to, key []byte) ([]byte, error) {
	missing := ErrDamaged
	err := r.Each(key, func(found, body []byte) bool {
		if string(found) == string(key) {
			to, missing = append(to, body...), nil
		}
		return false
	})
	if err != nil {
		return to, err
	}
	return to, missing
}

// verify checks everything that bbolt would trust: the tree is sound, and each
// page is either in it or free, never both.
func (r *Reader) verify() error { return r.verifyWith(nil) }

// Check is ErrDamaged unless the structure and every entry are as they were written.
func (r *Reader) Check() error { return r.verifyWith(func(_, _ []byte) bool { return true }) }

func (r *Reader) verifyWith(visit func(key, body []byte) bool) error {
	if !r.Current() || r.readable != r.meta.pages {
		return ErrDamaged
	}
	w := r.newWalk(nil, visit)
	defer w.release()
	w.claimed = make([]bool, r.readable)
	w.run()
	for _, id := range w.freePages() {
		w.claim(id, 1)
	}
	for _, claimed := range w.claimed[2:] {
		w.damaged = w.damaged || !claimed
	}
	return w.verdict()
}

// verifyPath checks the pages that bbolt would touch to add key.
func (r *Reader) verifyPath(key []byte) error {
	w := r.newWalk(key, nil)
	defer w.release()
	w.pathOnly, w.damaged = true, !r.Current() || r.readable != r.meta.pages
	w.run()
	w.freePages()
	return w.verdict()
}
