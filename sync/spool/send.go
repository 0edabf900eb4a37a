package spool

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/crocoedge/crocoedge/sync/sink"
)

// Send puts the files that were waiting when it began, views first and otherwise
// oldest first, and deletes each after its put. For one that is superseded before
// its turn, it puts the newer file. It stops at the first error. Unless sent is
// nil, it is called with each file's size, on Send's goroutine.
func (s *Spool) Send(ctx context.Context, to sink.Sink, sent func(bytes int64)) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	for _, queued := range s.queue() {
		if err := ctx.Err(); err != nil {
			return err
		}
		name := queued.upstreamName()
		f, body, err := s.take(name)
		if err != nil {
			return fmt.Errorf("send %s: %w", name, err)
		}
		err = to.Put(ctx, name, body, f.size)
		_ = body.Close()
		if err != nil {
			return err
		}
		err = s.finish(f)
		if sent != nil {
			sent(f.size)
		}
		if err != nil {
			return fmt.Errorf("delete %s after sending it: %w", name, err)
		}
	}
	return nil
}

func (s *Spool) queue() []*file {
	s.mu.Lock()
	files := slices.Collect(maps.Values(s.waiting))
	s.mu.Unlock()
	slices.SortFunc(files, func(a, b *file) int {
		switch {
		case a.lot.view && !b.lot.view:
			return -1
		case b.lot.view && !a.lot.view:
			return 1
		}
		return cmp.Or(cmp.Compare(a.lot.number, b.lot.number), cmp.Compare(a.name, b.name))
	})
	return files
}

// take opens the file that now has the name. It stays readable if it is superseded.
func (s *Spool) take(name string) (*file, *os.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// An older file of this name must be gone for good before this one goes up.
	if err := s.purge(); err != nil {
		return nil, nil, err
	}
	f := s.waiting[name]
	body, err := os.Open(s.path(f))
	return f, body, err
}

func (s *Spool) finish(f *file) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting[f.upstreamName()] == f {
		s.retire(f)
	}
	return s.purge()
}
