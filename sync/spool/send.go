package spool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"strings"

	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/sync/sink"
)

// ErrDamaged says that a waiting file is not as it was written, and so was not put.
var ErrDamaged = errors.New("it is damaged")

// File describes a waiting file.
type File struct {
	// Name is its name upstream.
	Name string
	Size int64
	// View is set for a file of a view or a table. Any other has the rows of one Day between two positions.
	View     bool
	Day      int64
	From, To uint64

	file *file
}

// Of reports whether the file belongs to a relation.
func (f File) Of(relation string) bool {
	return strings.EqualFold(f.file.lot.relation, relationFolder(relation))
}

// Empty reports whether the file is known to have no rows.
func (f File) Empty() bool { return f.file.sum != nil && f.file.sum.rows == 0 }

// Waits reports whether a file is neither sent nor superseded.
func (s *Spool) Waits(f File) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.waiting[f.Name] == f.file
}

// Queue lists the waiting files, views first and otherwise oldest first.
func (s *Spool) Queue() []File {
	s.mu.Lock()
	defer s.mu.Unlock()
	var queue []File
	for _, f := range order.Sorted(maps.Values(s.waiting), inTurn) {
		described := File{Name: f.upstreamName(), Size: f.size, View: f.lot.view, To: f.lot.to, file: f}
		if described.Day, _, _ = dayOfName(f.name); !f.lot.view {
			described.From = fromOfName(f.name)
		}
		queue = append(queue, described)
	}
	return queue
}

func inTurn(a, b *file) int {
	switch {
	case a.lot.view && !b.lot.view:
		return -1
	case b.lot.view && !a.lot.view:
		return 1
	}
	return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.name, b.name))
}

// Put checks a file, puts it and deletes it. If it has been superseded, the newer file goes.
// It returns the size of what was put, even with an error that came afterwards.
func (s *Spool) Put(ctx context.Context, to sink.Sink, name string) (sent int64, err error) {
	s.sending.Lock()
	defer s.sending.Unlock()
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if s.sizeOf != nil {
		return s.simulatePut(ctx, to, name)
	}
	f, body, err := s.take(name)
	if err == nil {
		defer body.Close()
		err = f.verify(body)
	}
	if err != nil {
		return 0, fmt.Errorf("send %s: %w", name, err)
	}
	if err := to.Put(ctx, name, body, f.size); err != nil {
		return 0, err
	}
	if err := s.finish(f); err != nil {
		return f.size, fmt.Errorf("delete %s after sending it: %w", name, err)
	}
	return f.size, nil
}

// Discard deletes a file without sending it.
func (s *Spool) Discard(f File) error { return s.finish(f.file) }

// take opens the file that now has the name. It stays readable if it is superseded.
func (s *Spool) take(name string) (*file, *os.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// An older file of this name must be gone for good before this one goes up.
	if err := s.purge(); err != nil {
		return nil, nil, err
	}
	f := s.waiting[name]
	if f == nil {
		return nil, nil, errors.New("no such file waits")
	}
	body, err := os.Open(s.path(f))
	if errors.Is(err, fs.ErrNotExist) {
		err = ErrDamaged
	}
	return f, body, err
}

func (f *file) verify(body io.ReaderAt) error {
	const magic = "PAR1"
	if !f.lot.summed {
		head, tail := make([]byte, len(magic)), make([]byte, len(magic))
		_, _ = body.ReadAt(head, 0)
		_, _ = body.ReadAt(tail, f.size-int64(len(magic)))
		if string(head) != magic || string(tail) != magic {
			return ErrDamaged
		}
		return nil
	}
	crc := crc32.NewIEEE()
	if n, err := io.Copy(crc, io.NewSectionReader(body, 0, f.size)); err != nil || n != f.size || f.sum == nil || crc.Sum32() != f.sum.crc {
		return ErrDamaged
	}
	return nil
}

func (s *Spool) finish(f *file) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting[f.upstreamName()] == f {
		s.retire(f)
	}
	return s.purge()
}
