package alert

import (
	"cmp"
	"container/heap"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
)

// restartGrace gives the broker time to deliver what it queued, which may end a hold, before a restored timer does.
const restartGrace = 2 * time.Second

// Shape says what the alert's keys mean. Saved keys suit any alert of the same
// shape, so that editing a threshold does not forget what is firing.
func (a *Alert) Shape() string {
	shape := fmt.Sprintf("%s silent=%t", a.def.Stream.Name, a.def.When == nil)
	for _, column := range a.def.Per {
		c := a.def.Stream.Columns[column]
		shape += fmt.Sprintf(" %q %s", c.Name, c.Type)
	}
	return strings.ToLower(shape)
}

// Save passes each key that changed since the last Save to set, which must copy the state.
func (a *Alert) Save(now Moment, set func(id string, state []byte)) {
	for _, k := range a.dirty {
		state := row.AppendValues(append(a.id[:0], byte(k.phase)), k.values)
		state = binary.AppendVarint(state, k.newest)
		state = binary.AppendVarint(state, int64(k.heard))
		if k.phase == holding {
			for _, n := range []int64{k.since, k.lastTrue, k.due, now.Wall, int64(k.deadline - now.Mono)} {
				state = binary.AppendVarint(state, n)
			}
			state = row.AppendValues(row.AppendString(state, a.shownNames()), k.evidence)
		}
		set(k.id, state)
		a.id, k.dirty = state, false
	}
	a.dirty = a.dirty[:0]
}

// Restore takes back what Save gave out, and starts the timers. It must be called once, before any row.
func (a *Alert) Restore(saved iter.Seq2[string, []byte], now Moment) error {
	var heard []*key
	for id, state := range saved {
		r := row.Reader{Rest: state}
		k := &key{id: id, phase: phase(r.Byte()), values: r.Values(), newest: r.Varint(), heard: time.Duration(r.Varint())}
		if k.phase == holding {
			a.restoreHold(k, &r, now)
		}
		if r.Err != nil {
			return fmt.Errorf("alert %s: %w", a.def.Name, r.Err)
		}
		a.keys[id] = k
		if k.phase == firing {
			a.firing++
		} else if a.def.When == nil {
			heard = append(heard, k)
		}
	}
	slices.SortStableFunc(heard, func(x, y *key) int { return cmp.Compare(x.heard, y.heard) })
	for _, k := range heard {
		k.inOrder = a.byLastHeard.PushBack(k)
	}
	a.expectStream(now)
	return nil
}

func (a *Alert) restoreHold(k *key, r *row.Reader, now Moment) {
	k.since, k.lastTrue, k.due = r.Varint(), r.Varint(), r.Varint()
	savedAt, left := r.Varint(), time.Duration(r.Varint())
	names, evidence := r.Text(), r.Values()
	if names != a.shownNames() || len(evidence) != len(a.shown) {
		k.phase = quiet // The conditions now read other columns, so the hold proves nothing.
		return
	}
	away := time.Duration(max(0, min(now.Wall-savedAt, longestHold))) * time.Microsecond
	k.evidence, k.deadline = evidence, after(now.Mono, max(left-away, restartGrace))
	heap.Push(&a.timers, k)
}

func (a *Alert) shownNames() string {
	var names string
	for _, column := range a.shown {
		names += a.def.Stream.Columns[column].Name + "\x00"
	}
	return names
}
