package operator

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/index"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
	"github.com/crocoedge/crocoedge/ivm/internal/ring"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
	"github.com/crocoedge/crocoedge/ivm/internal/spill"
)

// restingMap is a branch's map that can be away. It then holds only the entries of the join keys in fetched.
type restingMap struct {
	*State
	m       *payloadMap
	types   []row.Type // of the join key
	fetched *keys.Table

	marks        []int64
	ranges       []spill.Range
	key, encoded []byte
	change       []ring.Number
}

func (t *viewTree) addStates() {
	under := make([][]int, len(t.leaves))
	for i := range under {
		under[i] = []int{i}
	}
	for _, b := range t.branches {
		under = append(under, slices.Concat(under[b.Children[0]], under[b.Children[1]]))
		for side, m := range b.sides {
			r, own := &restingMap{m: m}, under[b.Children[side]]
			for _, v := range b.On {
				r.types = append(r.types, t.node.Variables[v].Type)
			}
			var numbers []string
			for _, leaf := range own {
				numbers = append(numbers, fmt.Sprint(leaf+1))
			}
			r.State = t.graph.addState(&State{
				Name: "sums of input " + strings.Join(numbers, " and "), WrittenBy: own, ReadBy: under[b.Children[1-side]],
				MayDrop: t.limit == nil || t.limit.entries != m, side: r,
			})
			if m.resting = r; b.padding != nil && side == 1 {
				r.ReadBy = under[len(under)-1]
			}
		}
	}
}

func (m *payloadMap) away() bool { return m.resting != nil && m.resting.away() }

func (r *restingMap) bytes() int64  { return r.m.bytes() }
func (r *restingMap) repeats() bool { return true }

func (r *restingMap) leave() *spill.Log {
	m, log := r.m, spill.NewLog(len(r.types))
	if l := m.tree.limit; l != nil && l.entries == m {
		l.prepare(math.MaxInt) // It can no longer count the entries.
	}
	for id := range int32(len(m.touched)) {
		if !m.payloads.Empty(id) {
			r.key = append(r.key[:0], m.table.Key(id)...)
			r.record(log, m.payloads.At(id))
		}
		m.tree.graph.work(1)
	}
	return log
}

func (r *restingMap) record(log *spill.Log, change []ring.Number) {
	r.marks, r.encoded = appendMarks(r.marks[:0], r.key, r.types), ring.AppendNumbers(r.encoded[:0], change)
	log.Add(1, r.key, r.encoded, r.marks)
}

// take logs a change for the variables' current values, and reports whether the map must get it too.
func (r *restingMap) take(on []byte, change []ring.Number) bool {
	if r.log != nil {
		r.key = r.m.tree.appendValues(r.key[:0], r.m.variables)
		r.record(r.log, change)
	}
	if r.fetched == nil {
		return false
	}
	_, has := r.fetched.Find(on)
	return has
}

func (r *restingMap) forget() {
	m := r.m
	m.table, m.payloads, m.touched, r.fetched = index.NewKeys(), ring.Payloads{Width: m.payloads.Width}, nil, nil
	if m.index != nil {
		m.index.clear()
	}
}

func (r *restingMap) fetchAll() {
	r.forget()
	r.restore(nil, nil)
}

// fetch makes sure that the map has the entries of a join key.
func (m *payloadMap) fetch(on []byte) {
	r := m.resting
	if !m.away() || !r.inPart() {
		return
	}
	if r.fetched == nil {
		r.fetched = keys.NewTable()
	}
	if _, added := r.fetched.Add(on); added {
		r.marks, r.ranges = appendMarks(r.marks[:0], on, r.types), r.ranges[:0]
		for _, mark := range r.marks {
			r.ranges = append(r.ranges, spill.Range{Low: mark, High: mark})
		}
		r.restore(r.ranges, on)
	}
}

// restore leaves the variables as they were.
func (r *restingMap) restore(ranges []spill.Range, prefix []byte) {
	m, t := r.m, r.m.tree
	climbing := make([][]byte, len(m.variables))
	for i, v := range m.variables {
		climbing[i], t.values[v] = t.values[v], nil
	}
	if r.change == nil {
		r.change = make([]ring.Number, m.payloads.Width)
	}
	r.log.Scan(ranges, func(_ int64, key, numbers []byte) {
		if bytes.HasPrefix(key, prefix) {
			m.setValues(string(key))
			ring.ReadNumbers(r.change, numbers)
			m.add(r.change)
			t.graph.work(1)
		}
	})
	for i, v := range m.variables {
		t.values[v] = climbing[i]
	}
}

func (t *viewTree) putBack() {
	for _, m := range t.maps {
		if m.away() && m.resting.fetched != nil {
			m.resting.forget()
		}
	}
}

// recallMaps brings every map into memory.
func (t *viewTree) recallMaps() {
	for _, m := range t.maps {
		if m.away() {
			m.resting.comeBack()
		}
	}
}

// saveAnywhere holds a spilled map in memory for as long as it takes.
func (m *payloadMap) saveAnywhere(to *saved.Writer) {
	if r := m.resting; m.away() && r.log != nil {
		r.fetchAll()
		r.scanned = r.log.Scanned
		defer r.forget()
	}
	m.save(to)
}
