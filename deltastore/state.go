package deltastore

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

// state is the keyed values, all in memory. The log holds a snapshot of them in
// each file, and the changes in each commit.
type state struct {
	cells   map[string]*cell
	changed []*cell
}

type cell struct {
	key     string
	value   []byte // nil if deleted since the last commit; replaced, never changed
	changed bool
}

func newState() state { return state{cells: map[string]*cell{}} }

// Set stores a copy of value with the next commit. Setting what is there is no change.
func (s *Store) Set(key string, value []byte) {
	c := s.state.cell(key)
	if c.value == nil || !bytes.Equal(c.value, value) {
		s.state.change(c, cloneValue(value))
	}
}

// Delete removes a key with the next commit.
func (s *Store) Delete(key string) {
	if c := s.state.cells[key]; c != nil && c.value != nil {
		s.state.change(c, nil)
	}
}

// Get returns the latest value of key, committed or not, or nil if there is
// none. The value may be kept, but not changed.
func (s *Store) Get(key string) []byte {
	if c := s.state.cells[key]; c != nil {
		return c.value
	}
	return nil
}

// Each yields the keys with the prefix, sorted. The loop may set and delete keys.
func (s *Store) Each(prefix string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for _, c := range s.state.sorted(prefix) {
			if value := s.Get(c.key); value != nil && !yield(c.key, value) {
				return
			}
		}
	}
}

// cloneValue never gives nil, nor spare capacity that two appends could share.
func cloneValue(value []byte) []byte { return append(make([]byte, 0, len(value)), value...) }

func (st *state) cell(key string) *cell {
	c := st.cells[key]
	if c == nil {
		c = &cell{key: strings.Clone(key)}
		st.cells[c.key] = c
	}
	return c
}

func (st *state) change(c *cell, value []byte) {
	if !c.changed {
		st.changed = append(st.changed, c)
	}
	c.value, c.changed = value, true
}

func (st *state) sorted(prefix string) []*cell {
	var cells []*cell
	for key, c := range st.cells {
		if c.value != nil && strings.HasPrefix(key, prefix) {
			cells = append(cells, c)
		}
	}
	slices.SortFunc(cells, byKey)
	return cells
}

func byKey(a, b *cell) int { return strings.Compare(a.key, b.key) }

func (st *state) appendAll(to []byte) []byte { return appendCells(to, st.sorted("")) }

func (st *state) appendChanges(to []byte) []byte {
	slices.SortFunc(st.changed, byKey)
	return appendCells(to, st.changed)
}

// appendCells stores each key as what it does not share with the one before.
func appendCells(to []byte, cells []*cell) []byte {
	to = binary.AppendUvarint(to, uint64(len(cells)))
	previous := ""
	for _, c := range cells {
		shared := 0
		for shared < min(len(previous), len(c.key)) && previous[shared] == c.key[shared] {
			shared++
		}
		to = row.AppendString(binary.AppendUvarint(to, uint64(shared)), c.key[shared:])
		if previous = c.key; c.value == nil {
			to = append(to, 0)
		} else {
			to = append(binary.AppendUvarint(to, uint64(len(c.value))+1), c.value...)
		}
	}
	return to
}

// apply reads what appendCells wrote.
func (st *state) apply(r *row.Reader) {
	var key []byte
	for range r.Count() {
		shared := min(r.Uvarint(), uint64(len(key)))
		key = append(key[:shared], r.Take(r.Uvarint())...)
		size := r.Uvarint()
		value := r.Take(max(size, 1) - 1)
		switch c := st.cells[string(key)]; {
		case r.Err != nil:
			return
		case size == 0:
			delete(st.cells, string(key))
		case c != nil:
			c.value = cloneValue(value)
		default:
			st.cell(string(key)).value = cloneValue(value)
		}
	}
}

func (st *state) markCommitted() {
	for _, c := range st.changed {
		if c.changed = false; c.value == nil {
			delete(st.cells, c.key)
		}
	}
	clear(st.changed)
	st.changed = st.changed[:0]
}
