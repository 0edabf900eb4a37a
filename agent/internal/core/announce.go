package core

import (
	"encoding/binary"
	"fmt"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/agent/internal/publish"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm"
)

// announcer tells the outside of a view's changes. Its cut is committed with the
// messages, so a view that falls back to a checkpoint can catch up in silence.
type announcer struct {
	changes *publish.Changes
	plan    string
	// cut and cutAt are how far changes have been announced.
	cut   uint64
	cutAt int64
	muted bool
}

func (c *Core) openAnnouncer(v *view) {
	if v.def.Publish == nil || c.env.Role == Scratch {
		return
	}
	a := &announcer{changes: publish.New(v.def), plan: ivm.Fingerprint(v.def.Plan)}
	if r := (row.Reader{Rest: c.store.Get(keyOf(announcedPrefix, v.def.Name))}); r.Text() == a.plan {
		a.cut, a.cutAt = min(r.Uvarint(), c.store.Head()), r.Varint()
	}
	v.announcer = a
}

// onChange takes the changes of a view's rows during a refresh.
func (v *view) onChange(b *row.Batch) {
	if v.partitions.mark != nil {
		v.partitions.mark(b)
	}
	if v.lookout != nil {
		v.lookout.alerts.Add(b)
	}
	if a := v.announcer; a != nil && !a.muted {
		a.changes.Add(b)
	}
}

// watcher returns onChange, or nil if no one needs the changes.
func (v *view) watcher() func(*row.Batch) {
	if v.partitions.mark == nil && v.announcer == nil && v.lookout == nil {
		return nil
	}
	return v.onChange
}

// behindAnnounced reports whether the view must catch up with what it has announced.
func (v *view) behindAnnounced() bool {
	a := v.announcer
	return a != nil && a.cut > 0 && (a.cut > v.cut || (a.cutAt > v.cutAt && a.cutAt >= v.changesAt))
}

func (c *Core) catchUpInSilence(j *job, v *view) error {
	a := v.announcer
	a.muted = true
	defer func() { a.muted = false }()
	return c.fold(j, v, &v.contents, contents{cut: max(a.cut, v.cut), cutAt: a.cutAt})
}

// announce publishes the changes up to the view's cut, or drops them if the view has lost its contents.
func (c *Core) announce(v *view, now int64) {
	a := v.announcer
	if a == nil {
		return
	}
	if v.cut < a.cut || v.cut == 0 {
		a.changes.Discard()
		return
	}
	if v.keptForParent() {
		c.sendStates(v)
	}
	for _, m := range a.changes.Take(c.env.Config.Gateway) {
		payload := fmt.Appendf(nil, `%s%d",%s`, alert.PayloadPrefix(c.store.ID()), c.store.NextSeq(), m.Rest)
		c.enqueueChange(v.def.Publish.Via, deltastore.Outgoing{Topic: m.Topic, Payload: payload, Retain: v.def.Publish.Retained}, c.now.Wall)
	}
	a.cut, a.cutAt = v.cut, now
	c.store.Set(keyOf(announcedPrefix, v.def.Name), binary.AppendVarint(binary.AppendUvarint(row.AppendString(nil, a.plan), a.cut), a.cutAt))
}
