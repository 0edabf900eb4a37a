package operator

import (
	"fmt"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// bytesPerKey is the mean length above which keys meet the limit by their size and not their number.
const bytesPerKey = 256

// keyLimit keeps a device that invents a new id for each message from filling the memory
// with groups. Keys are counted apart from their times, which a retention bounds.
type keyLimit struct {
	graph *Graph
	// known holds the keys. It is made only once there are nearly as many groups as the limit.
	known *keys.Table
	key   []byte
	picks []int32
	kept  *row.Batch
	cause string
}

func (l *keyLimit) keyOf(count int, value func(column int) row.Value, types row.Schema) []byte {
	l.key = l.key[:0]
	for c := range count {
		if t := types[c].Type; t != row.Timestamp && t != row.Date {
			l.key = row.AppendKey(l.key, value(c))
		}
	}
	return l.key
}

// KeysLeft returns how many more keys the aggregate takes, or at least enough if it takes more than that.
func (a *Aggregate) KeysLeft(enough int) int {
	l := a.limit
	if l == nil || l.graph.KeyLimit == 0 || (l.known == nil && l.room(a.Table) >= enough) {
		return enough
	}
	if l.known == nil {
		l.known = keys.NewTable()
		var values []row.Value
		for _, group := range a.Table.Sorted() {
			values, _, _ = keys.Decode(values[:0], a.Table.Key(group), a.node.Columns[:len(a.node.Keys)])
			l.known.Add(l.keyOf(len(values), func(c int) row.Value { return values[c] }, a.node.Columns))
		}
	}
	return l.room(l.known)
}

// admitKeys leaves out, as failed rows, those that would add a key past the limit.
func (a *Aggregate) admitKeys(b *row.Batch) *row.Batch {
	l := a.limit
	if a.KeysLeft(b.Len()); l == nil || l.known == nil {
		return b
	}
	return l.admit(b, b.Cols, a.node.Columns[:len(a.node.Keys)])
}

// admit takes the columns of b that make up its keys.
func (l *keyLimit) admit(b *row.Batch, cols []row.Vector, types row.Schema) *row.Batch {
	l.picks = l.picks[:0]
	for i, weight := range b.Weights {
		if l.take(l.keyOf(len(types), func(c int) row.Value { return cols[c].Value(i) }, types), weight) {
			l.picks = append(l.picks, int32(i))
		}
	}
	return picked(b, l.picks, l.kept)
}

// take admits a row's key, or counts the row as failed.
func (l *keyLimit) take(key []byte, weight int64) bool {
	if _, known := l.known.Find(key); known {
		return true
	}
	if l.graph.KeyLimit == 0 || l.room(l.known) > 0 {
		l.known.Add(key)
		return true
	}
	if l.cause == "" {
		l.cause = fmt.Sprintf("the view has reached its limit of %d distinct keys (memory.max_keys)", l.graph.KeyLimit)
	}
	l.graph.Faults.add(l.cause, weight)
	return false
}

// keyCount is a table of keys, as a limit sees it.
type keyCount interface {
	Len() int
	KeyBytes() int64
}

// room returns how many more keys a table may take. Long keys count as several.
func (l *keyLimit) room(t keyCount) int {
	return l.graph.KeyLimit - max(t.Len(), int(t.KeyBytes()/bytesPerKey))
}

// partitionLimit is the limit on a window's or a top-k's partitions. It saves its keys, which their state cannot list.
type partitionLimit struct {
	keyLimit
	columns []int
	types   row.Schema
	cols    []row.Vector
}

// limitPartitions returns push behind a limit, unless partitions can go away or have no key but times.
func (g *Graph) limitPartitions(input row.Schema, partition []int, below output, ends bool, push Sink) Sink {
	l := &partitionLimit{keyLimit: keyLimit{graph: g, known: keys.NewTable(), kept: row.NewBatch(input)}}
	for _, c := range partition {
		if t := input[c].Type; t != row.Timestamp && t != row.Date {
			l.columns, l.types = append(l.columns, c), append(l.types, input[c])
		}
	}
	if g.mode == Once || !below.appendOnly || !below.endless || ends || len(l.columns) == 0 {
		return push
	}
	g.stateful = append(g.stateful, l)
	return func(b *row.Batch) {
		l.cols = l.cols[:0]
		for _, c := range l.columns {
			l.cols = append(l.cols, b.Cols[c])
		}
		if b = l.admit(b, l.cols, l.types); b.Len() > 0 {
			push(b)
		}
	}
}

// TakesPartitions reports whether every window and top-k would admit that many new keys,
// and no join of a stream with tables is near the limit.
func (g *Graph) TakesPartitions(count int64) bool {
	for _, s := range g.stateful {
		if l, ok := s.(*partitionLimit); ok && g.KeyLimit > 0 && int64(l.room(l.known)) < count {
			return false
		}
		if t, ok := s.(*viewTree); ok && t.limit.nearlyFull() {
			return false
		}
	}
	return true
}

func (l *partitionLimit) flush(int64)  {}
func (l *partitionLimit) bytes() int64 { return l.known.Bytes() }

func (l *partitionLimit) save(to *saved.Writer) {
	for _, id := range l.known.Sorted() {
		to.Text(l.known.Key(id))
	}
	to.Text("")
}

func (l *partitionLimit) load(from *saved.Reader) {
	for key := from.Text(); key != ""; key = from.Text() {
		l.known.Add([]byte(key))
	}
}
