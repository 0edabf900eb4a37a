package spool

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/sync/sink"
)

// NewSimulated returns a spool that writes nothing. Its files have the usual names and order, and
// the size that sizeOf gives for a stream's rows, or for none if the file is a view's. A sink gets no body.
func NewSimulated(sizeOf func(rows int64) int64) *Spool {
	return &Spool{waiting: map[string]*file{}, sizeOf: sizeOf}
}

// Named gives a simulated spool the Prefix of its files, and returns it.
func (s *Spool) Named(prefix string) *Spool {
	s.prefix = prefix
	return s
}

func (s *Spool) simulateStream(name string, timeColumn int, p Piece, rows iter.Seq2[*row.Batch, error]) (Size, error) {
	days := map[int64]int64{}
	for b, err := range rows {
		if err != nil {
			return Size{}, err
		}
		for i := range b.Len() {
			days[DayOf(b.Cols[timeColumn].Value(i))]++
		}
	}
	l := &lot{to: p.To, relation: relationFolder(name)}
	return s.simulateLot(l, fmt.Sprintf("%s-%d-%d-%x", s.prefix, p.From, p.To, p.Tag), days), nil
}

func (s *Spool) simulateView(name string, partitions []int64) {
	days := map[int64]int64{}
	for _, day := range partitions {
		days[day] = 0
	}
	s.simulateLot(&lot{view: true, relation: relationFolder(name)}, s.prefix, days)
}

// simulateLot takes the rows of each day.
func (s *Spool) simulateLot(l *lot, name string, days map[int64]int64) (size Size) {
	s.lastLot++
	l.number = s.lastLot
	var files []*file
	for _, day := range slices.Sorted(maps.Keys(days)) {
		f := &file{lot: l, name: dayLevel(day) + name + extension, size: s.sizeOf(days[day]), rank: l.number}
		files, size = append(files, f), Size{size.Rows + days[day], size.Bytes + f.size}
	}
	s.admit(files)
	return size
}

func (s *Spool) simulatePut(ctx context.Context, to sink.Sink, name string) (sent int64, err error) {
	s.mu.Lock()
	f := s.waiting[name]
	s.mu.Unlock()
	if f == nil {
		return 0, fmt.Errorf("send %s: no such file waits", name)
	}
	if err := to.Put(ctx, name, nil, f.size); err != nil {
		return 0, err
	}
	return f.size, s.finish(f)
}
