package core

import (
	"bytes"
	"cmp"
	"container/list"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

const (
	remindPrefix = "remind/"
	// remindGrace lets what the broker queued resolve an alert before a restart reminds of it.
	remindGrace = 2 * time.Second
)

// reminders is the firing keys of one alert that has the option remind.
type reminders struct {
	def *catalog.Alert
	// queue holds each *reminder, soonest first. The interval is the same for all, so a new time goes at the back.
	queue list.List
	byKey map[string]*list.Element
}

type reminder struct {
	name string
	key  []row.Value
	due  time.Duration
}

// reminded is what the store keeps of a firing key.
type reminded struct {
	// At the wall time at, the count-th reminder, or the firing, went into the outbox with numbers up to seq.
	at         int64
	count, seq uint64
	// fields is the firing's payload between its id and its closing brace.
	fields []byte
}

func reminderName(def *catalog.Alert, key []row.Value) string {
	name := []byte(keyOf(remindPrefix, def.Name) + "\x00")
	for _, v := range key {
		name = row.AppendKey(name, v)
	}
	return string(name)
}

func (c *Core) loadReminded(name string) (last reminded, found bool) {
	r := row.Reader{Rest: c.store.Get(name)}
	last = reminded{at: r.Varint(), count: r.Uvarint(), seq: r.Uvarint()}
	last.fields = r.Rest
	return last, r.Err == nil && len(last.fields) > 0
}

func (c *Core) saveReminded(name string, count uint64, fields []byte) {
	stored := binary.AppendUvarint(binary.AppendUvarint(binary.AppendVarint(nil, c.now.Wall), count), c.store.NextSeq()-1)
	c.store.Set(name, append(stored, fields...))
}

func fieldsOf(payload []byte) []byte { return payload[bytes.IndexByte(payload, ',') : len(payload)-1] }

// openReminders goes by which keys are firing, since an alert may have been edited, or have gained or lost its option.
func (c *Core) openReminders() {
	if !c.watchful() {
		return
	}
	firing := map[string]bool{}
	restored := map[*catalog.Alert][]*reminder{}
	for a, key := range c.alerts.Reminding {
		def := a.Definition()
		r := &reminder{name: reminderName(def, key), key: key, due: c.now.Mono + def.Remind}
		if last, found := c.loadReminded(r.name); found {
			r.due = max(c.monoOf(last.at)+def.Remind, c.now.Mono+min(remindGrace, def.Remind))
		} else {
			c.saveReminded(r.name, 0, fieldsOf(a.Payload(alert.Change{Firing: true, Key: key, At: c.now.Wall}, c.env.Config.Gateway, c.store.ID(), 0)))
		}
		firing[r.name], restored[def] = true, append(restored[def], r)
	}
	for name := range c.store.Each(remindPrefix) {
		if !firing[name] {
			c.store.Delete(name)
		}
	}
	for _, def := range c.env.Catalog.Alerts {
		if def.Remind == 0 {
			continue
		}
		set := &reminders{def: def, byKey: map[string]*list.Element{}}
		order.Stable(restored[def], func(a, b *reminder) int { return cmp.Compare(a.due, b.due) })
		for _, r := range restored[def] {
			set.byKey[r.name] = set.queue.PushBack(r)
		}
		c.outputs.reminders = append(c.outputs.reminders, set)
	}
}

// remindOf starts or ends a key's reminders, after its change of state has gone into the outbox.
func (c *Core) remindOf(def *catalog.Alert, change alert.Change, payload []byte) {
	name := reminderName(def, change.Key)
	if change.Firing {
		c.saveReminded(name, 0, fieldsOf(payload))
	} else {
		c.store.Delete(name)
	}
	i := slices.IndexFunc(c.outputs.reminders, func(set *reminders) bool { return set.def == def })
	if i < 0 {
		return // The alerts are still being opened.
	}
	set := c.outputs.reminders[i]
	if old := set.byKey[name]; old != nil {
		set.queue.Remove(old)
		delete(set.byKey, name)
	}
	if change.Firing {
		set.byKey[name] = set.queue.PushBack(&reminder{name: name, key: change.Key, due: c.now.Mono + def.Remind})
		c.wakeAt(c.now.Mono + def.Remind)
	}
}

// tickReminders sends one reminder for each key that is due, however many intervals have passed.
func (c *Core) tickReminders() {
	for _, set := range c.outputs.reminders {
		var oldest map[string]uint64
		for first := set.queue.Front(); first != nil && c.reached(first.Value.(*reminder).due); first = set.queue.Front() {
			if oldest == nil {
				oldest = c.oldestWaiting(set.def.Via)
			}
			r := first.Value.(*reminder)
			c.remind(set.def, r, oldest)
			r.due = c.now.Mono + set.def.Remind
			set.queue.MoveToBack(first)
		}
	}
}

// oldestWaiting gives the number of the first alert that waits for each output that has one.
func (c *Core) oldestWaiting(via []string) map[string]uint64 {
	oldest := map[string]uint64{}
	for _, name := range orLocal(via) {
		if first, _ := c.store.Outbox(c.Output(name).alerts.queue, 0, 1); len(first) > 0 {
			oldest[name] = first[0].Seq
		}
	}
	return oldest
}

// remind leaves out each output that has yet to deliver the key's last message, so nothing piles up behind a dead link.
func (c *Core) remind(def *catalog.Alert, r *reminder, oldest map[string]uint64) {
	last, found := c.loadReminded(r.name)
	via := slices.DeleteFunc(slices.Clone(orLocal(def.Via)), func(name string) bool { return oldest[name] > 0 && oldest[name] <= last.seq })
	if !found || len(via) == 0 || c.commits.failure.count > 0 {
		return
	}
	payload := fmt.Appendf(nil, `%s%d"%s,"reminder":%d,"reminded_at":`, alert.PayloadPrefix(c.store.ID()), c.store.NextSeq(), last.fields, last.count+1)
	payload = append(row.AppendJSON(payload, row.TimestampValue(c.now.Wall)), '}')
	c.enqueue(via, deltastore.Outgoing{Topic: alert.FillTopic(def.Topic, r.key, c.env.Config.Gateway), Payload: payload, Retain: def.Retained}, c.now.Wall)
	c.saveReminded(r.name, last.count+1, last.fields)
}
