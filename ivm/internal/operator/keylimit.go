package operator

import (
	"fmt"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
)

// keyLimit keeps a device that invents a new id for each message from filling the memory
// with groups. Keys are counted apart from their times, which a retention bounds.
type keyLimit struct {
	graph *Graph
	// known holds the keys. It is made only once there are nearly as many groups as the limit.
	known *keys.Table
	key   []byte
	picks []int32
	kept  *row.Batch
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
	if l == nil || l.graph.KeyLimit == 0 || (l.known == nil && a.Table.Len()+enough <= l.graph.KeyLimit) {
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
	return l.graph.KeyLimit - l.known.Len()
}

// admitKeys leaves out, as failed rows, those that would add a key past the limit.
func (a *Aggregate) admitKeys(b *row.Batch) *row.Batch {
	l := a.limit
	if a.KeysLeft(b.Len()); l == nil || l.known == nil {
		return b
	}
	l.picks = l.picks[:0]
	var cause string
	for i, weight := range b.Weights {
		key := l.keyOf(len(a.node.Keys), func(c int) row.Value { return b.Cols[c].Value(i) }, a.node.Columns)
		if _, known := l.known.Find(key); known || l.known.Len() < l.graph.KeyLimit {
			l.known.Add(key)
			l.picks = append(l.picks, int32(i))
			continue
		}
		if cause == "" {
			cause = fmt.Sprintf("the view has reached its limit of %d distinct keys (memory.max_keys)", l.graph.KeyLimit)
		}
		a.faults.add(cause, weight)
	}
	return picked(b, l.picks, l.kept)
}
