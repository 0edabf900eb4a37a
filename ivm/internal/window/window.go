// Package window keeps the results of functions with OVER up to date.
//
// Each row holds its results. Each call can say which positions a row's result
// depends on, and that reach never moves back from one row to the next. So the rows
// that a change affects are found by walking outwards from it, and only those are
// computed again. An aggregate keeps one frame's state for each partition, and slides it.
package window

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/ranked"
)

// Sizes for the estimate of memory.
const (
	valueBytes     = 32
	rowBytes       = 56
	partitionBytes = 256
)

// failed is the type of a result that could not be computed. Its text is the cause.
const failed row.Type = 255

// Config describes a Window. Every argument and filter of Calls is a column of Input, or a constant.
type Config struct {
	Input row.Schema
	Codec *ranked.Codec
	Order []plan.SortKey
	Calls []plan.WindowCall
	// Once means that there is one flush, so a partition can go as soon as it is sent.
	Once bool
	// Send takes a change of the output. Fault takes its place for a row whose call failed.
	Send  func(input, results []row.Value, weight int64)
	Fault func(cause string, weight int64)
	// Visit is called for each row that is changed, computed or folded.
	Visit func()
}

// Window holds every partition.
type Window struct {
	Config
	calls []*call
	// countsGroups means that some call needs the groups of peers numbered.
	countsGroups bool
	forgets      bool

	pending    ranked.Tree[ranked.Parts]
	partitions ranked.Tree[*partition]
	// due lists partitions by the floor above which they may have more to forget.
	due       ranked.Tree[*partition]
	heldBytes int64
	// slots number the partitions for the aggregates' states.
	slots     int32
	freeSlots []int32

	changes                  []change
	values, sending, results []row.Value
}

type partition struct {
	key  string
	slot int32
	rows ranked.Tree[held]
	// groups has the start, through the order key, of each group of peers' keys.
	groups *ranked.Tree[struct{}]
	calls  []callState
	// Positions count from the first row that is still held. Those before settled have their final results.
	forgotten, forgottenGroups, settled int64
	dueKey                              string
	bytes                               int64
	// resultBytes is the size of the rows' results.
	resultBytes int64
}

type held struct {
	parts ranked.Parts
	// results has those of each copy that was sent, one after the other.
	results []row.Value
}

// change is the positions of inserted rows or, if they are equal, the gap that removed ones left.
type change struct{ from, to int64 }

// New returns an empty Window.
func New(config Config) (*Window, error) {
	w := &Window{Config: config, values: make([]row.Value, len(config.Input)), sending: make([]row.Value, len(config.Input))}
	for _, planned := range config.Calls {
		c, err := w.newCall(planned)
		if err != nil {
			return nil, err
		}
		w.calls = append(w.calls, c)
		w.countsGroups = w.countsGroups || c.Func == "dense_rank" || c.frame.unit == plan.GroupsFrame
	}
	return w, nil
}

// Push takes changes, which wait for Flush.
func (w *Window) Push(b *row.Batch) {
	for i, weight := range b.Weights {
		key, parts := w.Codec.Encode(b, i)
		w.pending.Add(key, weight, parts)
	}
}

// Flush sends the changes of the output, in order.
func (w *Window) Flush() {
	var p *partition
	for item := range w.pending.All() {
		if key := item.Key[:item.Value.Partition]; p == nil || p.key != key {
			w.refresh(p)
			p = w.partition(key)
		}
		w.apply(p, item)
	}
	w.refresh(p)
	w.pending.Clear()
}

// Bytes estimates the memory in use.
func (w *Window) Bytes() int64 {
	total := w.heldBytes + w.pending.Bytes(ranked.ItemBytes) + w.partitions.Bytes(ranked.ItemBytes) + w.due.Bytes(ranked.ItemBytes)
	for _, c := range w.calls {
		if c.state != nil {
			total += c.state.Bytes()
		}
	}
	return total
}

func (w *Window) partition(key string) *partition {
	if item := w.partitions.Find(key); item != nil {
		return item.Value
	}
	p := &partition{key: string([]byte(key)), slot: w.takeSlot(), calls: make([]callState, len(w.calls))}
	if w.countsGroups {
		p.groups = new(ranked.Tree[struct{}])
	}
	for i, c := range w.calls {
		if c.lists {
			p.calls[i].listed = new(ranked.Tree[ranked.Parts])
		}
	}
	w.partitions.Add(p.key, 1, p)
	return p
}

func (w *Window) takeSlot() (slot int32) {
	if last := len(w.freeSlots) - 1; last >= 0 {
		slot, w.freeSlots = w.freeSlots[last], w.freeSlots[:last]
		return slot
	}
	for _, c := range w.calls {
		if c.state != nil {
			c.state.Append()
		}
	}
	w.slots++
	return w.slots - 1
}

func (w *Window) drop(p *partition) {
	for _, c := range w.calls {
		if c.state != nil {
			c.state.Clear(p.slot)
		}
	}
	w.schedule(p, never)
	w.partitions.Add(p.key, -1, p)
	w.freeSlots, w.heldBytes = append(w.freeSlots, p.slot), w.heldBytes-p.bytes
}

// measure brings a partition's share of heldBytes up to date.
func (w *Window) measure(p *partition) {
	size := partitionBytes + p.rows.Bytes(rowBytes) + p.resultBytes
	if p.groups != nil {
		size += p.groups.Bytes(ranked.ItemBytes)
	}
	for i := range p.calls {
		if size += valueBytes; p.calls[i].listed != nil {
			size += p.calls[i].listed.Bytes(ranked.ItemBytes)
		}
	}
	w.heldBytes, p.bytes = w.heldBytes+size-p.bytes, size
}

func sizeOf(results []row.Value) (size int64) {
	for _, v := range results {
		size += valueBytes + int64(len(v.S))
	}
	return size
}

// apply adds or removes the last copies of a row. Changes come in order, so none moves an earlier one's position.
func (w *Window) apply(p *partition, item *ranked.Item[ranked.Parts]) {
	w.Visit()
	at, weight := p.rows.End(item.Key), item.Weight
	if weight < 0 {
		weight = -w.withdraw(p, item.Key, -weight)
		at += weight
	}
	w.add(p, item.Key, item.Value, at, weight)
	next := change{at, at + max(weight, 0)}
	if last := len(w.changes) - 1; last >= 0 && weight > 0 && w.changes[last].to == at && w.changes[last].from < at {
		w.changes[last].to = next.to
	} else {
		w.changes = append(w.changes, next)
	}
}

// withdraw retracts the output of a row's last copies, and returns how many there were.
func (w *Window) withdraw(p *partition, key string, copies int64) (withdrawn int64) {
	item := p.rows.Find(key)
	for ; item != nil && withdrawn < min(copies, item.Weight); withdrawn++ {
		last := len(item.Value.results) - len(w.calls)
		w.send(item, item.Value.results[last:], -1)
		p.resultBytes -= sizeOf(item.Value.results[last:])
		item.Value.results = item.Value.results[:last]
	}
	return withdrawn
}

// add changes a row's weight in a partition and in all that follows its rows.
func (w *Window) add(p *partition, key string, parts ranked.Parts, at, weight int64) {
	p.rows.Add(key, weight, held{parts: parts})
	if p.groups != nil {
		peers := key[:parts.Order]
		switch listed, present := p.groups.Find(peers) != nil, p.rows.Start(peers) < p.rows.End(peers); {
		case present && !listed:
			p.groups.Add(peers, 1, struct{}{})
		case listed && !present:
			p.groups.Add(peers, -1, struct{}{})
		}
	}
	for i, c := range w.calls {
		c.follow(p, &p.calls[i], key, parts, at, weight)
	}
	w.measure(p)
}

// refresh computes the rows that the changes affect.
func (w *Window) refresh(p *partition) {
	if p == nil {
		return
	}
	done := p.settled
	for _, c := range w.changes {
		at := max(c.from, done)
		for at > done && w.affects(p, c, at-1) {
			at--
		}
		for ; at < c.to || at < p.rows.Len() && w.affects(p, c, at); at++ {
			w.compute(p, at)
		}
		done = at
	}
	if w.changes = w.changes[:0]; cap(w.changes) > row.BatchRows {
		w.changes = nil
	}
	switch {
	case w.Once || w.idle(p):
		w.drop(p)
	case w.forgets:
		w.scheduleAfterChange(p)
	}
}

// idle reports that a partition is no different from a new one.
func (w *Window) idle(p *partition) bool {
	return p.rows.Len() == 0 && !slices.ContainsFunc(p.calls, func(s callState) bool { return s.listed != nil && s.listed.Len() > 0 })
}

func (w *Window) affects(p *partition, c change, position int64) bool {
	if c.from == c.to { // a gap counts as the rows on both sides of it
		c = change{c.from - 1, c.to + 1}
	}
	at := p.place(position)
	for i, call := range w.calls {
		if from, to := call.reach(p, &p.calls[i], at); from < c.to && to > c.from {
			return true
		}
	}
	return false
}

func (w *Window) compute(p *partition, position int64) {
	w.Visit()
	at := p.place(position)
	w.results = w.results[:0]
	for i, c := range w.calls {
		w.results = append(w.results, c.result(p, &p.calls[i], at))
	}
	kept, grown := &at.item.Value.results, sizeOf(w.results)
	if at.nth*int64(len(w.calls)) == int64(len(*kept)) {
		*kept = append(*kept, w.results...)
	} else {
		old := w.resultsAt(at)
		if slices.Equal(old, w.results) {
			return
		}
		w.send(at.item, old, -1)
		grown -= sizeOf(old)
		copy(old, w.results)
	}
	p.resultBytes += grown
	w.measure(p)
	w.send(at.item, w.results, 1)
}

func (w *Window) resultsAt(at place) []row.Value {
	return at.item.Value.results[int(at.nth)*len(w.calls):][:len(w.calls)]
}

func (w *Window) send(item *ranked.Item[held], results []row.Value, weight int64) {
	for _, v := range results {
		if v.Type == failed {
			w.Fault(v.S, weight)
			return
		}
	}
	w.Codec.Decode(item.Key, item.Value.parts, w.sending)
	w.Send(w.sending, results, weight)
}
