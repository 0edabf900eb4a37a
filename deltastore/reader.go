package deltastore

import (
	"fmt"
	"sort"
)

// keptWindows is how many closed readers' windows wait for the next scans.
const keptWindows = 2

// Reader steps through records in order. It sees uncommitted ones too, stays
// valid whatever the store does between calls, and holds no file open.
type Reader struct {
	store    *Store // nil once closed
	next, to uint64
	window   *window
	record   Record
	err      error
}

// Scan reads the records held in [from, to). Positions that were trimmed
// before the call, or lost to damage, are passed over.
func (s *Store) Scan(from, to uint64) *Reader {
	return &Reader{store: s, next: max(from, s.Tail()), to: to}
}

// Next moves to the next record, and reports whether there is one.
func (r *Reader) Next() bool {
	s := r.store
	for s != nil && r.err == nil && r.next < min(r.to, s.Head()) {
		if r.window == nil {
			r.window = s.takeWindow()
		}
		switch w := r.window; {
		case r.next >= s.committed:
			s.buffered.load(int(r.next-s.committed), &r.record)
			// A commit would free the buffer while the caller still holds the record.
			w.payload = append(w.payload[:0], r.record.Payload...)
			r.record.Payload = w.payload
		case r.next >= w.first && r.next < w.end():
			w.load(int(r.next-w.first), &r.record)
		default:
			r.next, r.err = s.fill(w, r.next, r.to)
			continue
		}
		r.next++
		return true
	}
	return false
}

// Record returns the current record. It is valid until Next or Close; its Topic may be kept.
func (r *Reader) Record() *Record { return &r.record }

// Position returns the position of the current record.
func (r *Reader) Position() uint64 { return r.next - 1 }

// Err says why Next stopped early: a passing fault, or a Trim that overtook the reader.
func (r *Reader) Err() error { return r.err }

// Close hands the reader's memory to later scans.
func (r *Reader) Close() {
	if w := r.window; w != nil && len(r.store.windows) < keptWindows && cap(w.payloads)+cap(w.payload) <= 8*entryBytes {
		r.store.windows = append(r.store.windows, w)
	}
	r.store, r.window = nil, nil
}

// takeWindow returns a window with its records still in it: they never change,
// and the next scan often starts among them.
func (s *Store) takeWindow() *window {
	last := len(s.windows) - 1
	if last < 0 {
		return new(window)
	}
	w := s.windows[last]
	s.windows = s.windows[:last]
	return w
}

// fill decodes committed records from the position on, and returns the first
// position from there that is not lost.
func (s *Store) fill(w *window, from, to uint64) (uint64, error) {
	if s.lock == nil {
		return from, errClosed
	}
	i := sort.Search(len(s.segments), func(i int) bool { return s.segments[i].first() > from }) - 1
	if i < 0 {
		return from, fmt.Errorf("record %d was trimmed from the log while it was being read", from)
	}
	end, _ := s.ends(i)
	w.reset()
	err := s.segments[i].each(logKey(from+1, 0), func(key, body []byte) bool {
		e, ok := parseLogEntry(key, body)
		if !ok || e.first == e.end || e.end > end {
			return true
		}
		if len(w.slots) == 0 {
			w.first = e.first
		} else if e.first != w.end() {
			return false
		}
		return !w.add(e, &s.topics) || w.end() < min(to, end) && len(w.payloads)+len(w.slots)*slotBytes < entryBytes/2
	})
	if err != nil {
		return from, err
	}
	if len(w.slots) > 0 {
		end = max(from, w.first)
	}
	s.noteLostRecords(s.segments[i].file, from, end)
	s.saveLosses()
	return end, nil
}
