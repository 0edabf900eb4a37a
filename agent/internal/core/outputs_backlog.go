package core

import (
	"encoding/binary"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/row"
)

// workingAllowance is how many times its max_backlog may wait for an output that is not down, since one refresh can make much at once.
const workingAllowance = 4

func (o *Output) numbers() []*int64 {
	return []*int64{&o.alerts.bytes, &o.changes.bytes, &o.alerts.dropped, &o.changes.dropped, &o.refused}
}

func (o *Output) load() {
	stored := o.core.store.Get(outputPrefix + o.key)
	if stored == nil {
		return
	}
	r := row.Reader{Rest: stored}
	o.refusal = r.Text()
	for _, n := range o.numbers() {
		*n = r.Varint()
	}
}

// saveOutputs bounds each backlog, and stores the outputs' counters with the next commit.
func (c *Core) saveOutputs() {
	for _, o := range c.outputs.all {
		if !o.changed {
			continue
		}
		o.trim()
		if o.trouble() != "" {
			o.lagged = true
		} else if o.lagged && o.Pending() == 0 {
			o.lagged, c.outputs.prune = false, true
		}
		stored := row.AppendString(nil, o.refusal)
		for _, n := range o.numbers() {
			stored = binary.AppendVarint(stored, *n)
		}
		c.store.Set(outputPrefix+o.key, stored)
		o.changed = false
	}
}

// trim drops the oldest view changes, and only then the oldest alerts, from a backlog that is over its limit.
func (o *Output) trim() {
	limit := int64(config.DefaultBacklog)
	if o.settings != nil {
		limit = o.settings.MaxBacklog
	}
	if o.trouble() == "" {
		limit *= workingAllowance
	}
	if o.alerts.bytes+o.changes.bytes <= limit {
		return
	}
	slack := limit / 8 // so that the next message does not start it again
	changes := o.dropOldest(&o.changes, o.alerts.bytes+o.changes.bytes-limit+slack)
	var alerts int64
	if o.alerts.bytes > limit {
		alerts = o.dropOldest(&o.alerts, o.alerts.bytes-limit+slack)
	}
	if changes+alerts > 0 {
		o.core.outputs.prune = true
		o.core.warn("an output's backlog is over its limit, and its oldest messages are dropped", o.key, func() []any {
			return []any{"output", o.key, "view_changes", o.changes.dropped, "alerts", o.alerts.dropped}
		})
	}
}

// dropOldest drops committed messages of at least that size together, if there are enough, and returns how many.
func (o *Output) dropOldest(l *lane, size int64) int64 {
	var through uint64
	var freed int64
	for freed < size {
		oldest, _ := o.core.store.Outbox(l.queue, through, 64) // Waiting reports an outbox that cannot be read.
		if len(oldest) == 0 {
			break
		}
		for i := 0; i < len(oldest) && freed < size; i++ {
			through, freed = oldest[i].Seq, freed+sizeOf(oldest[i])
		}
	}
	before := l.bytes
	dropped := o.remove(l, through)
	if l.dropped += dropped; l.bytes > 0 {
		l.bytes = max(0, before-freed)
	}
	return dropped
}

// afterOutputsCommitted takes back the space of what is no longer in the outbox.
func (c *Core) afterOutputsCommitted() {
	c.forgetReplayed()
	if c.outputs.prune {
		c.outputs.prune = false
		if err := c.store.PruneOutbox(); err != nil {
			c.warn("the outbox keeps dropped messages on disk", "", func() []any { return []any{"cause", err} })
		}
	}
}

// Refused gives up a message that the destination will never take. The log gets it whole.
func (o *Output) Refused(m deltastore.Outgoing, why error) {
	o.refused, o.refusal, o.changed = o.refused+1, why.Error(), true
	o.problem = "a message was given up: " + o.refusal
	o.core.env.Log.Error("an output refuses a message, which is given up", "output", o.key, "cause", why, "topic", m.Topic, "message", string(m.Payload))
	o.Delivered(m.Seq)
}
