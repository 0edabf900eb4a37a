package core

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm"
	"github.com/crocoedge/crocoedge/sync/spool"
)

const lacksPrefix = "lacks/"

// lack describes a view that has not seen every row, as some had left before it could.
type lack struct {
	// before is the event time from which it has seen them all.
	before int64
	// spared are the days whose files upstream were written with more rows than it has, and are never replaced.
	spared map[int64]bool
}

// takeStock follows a view's being given other contents, and works out what they lack.
func (c *Core) takeStock(v *view) {
	if c.storage.lacks[v] == nil {
		c.loadLack(v)
	}
	c.noteLack(v)
	v.spare(c.storage.lacks[v])
	if v.cut == 0 {
		v.rowsAtCut = c.departedRows(v)
	}
}

func (c *Core) loadLack(v *view) {
	key := keyOf(lacksPrefix, v.def.Name)
	r := row.Reader{Rest: c.store.Get(key)}
	if len(r.Rest) == 0 {
		return
	}
	if r.Text() != ivm.Fingerprint(v.def.Plan) {
		c.store.Delete(key)
		return
	}
	stored := &lack{before: r.Varint(), spared: map[int64]bool{}}
	for len(r.Rest) > 0 && r.Err == nil {
		stored.spared[r.Varint()] = true
	}
	c.storage.lacks[v] = stored
}

// fallBack replaces contents that a failed refresh has spoilt. Once rows have left, only a checkpoint has what the view learned from them.
func (c *Core) fallBack(v *view, spoilt *contents) {
	*spoilt, _ = c.emptyContents(v.def) // It compiled when the view was opened.
	if spoilt != &v.contents || c.holdsAllRows(v) {
		return
	}
	if old := c.earlier(v, func(contents) bool { return true }); old != nil {
		*spoilt = old.contents
	}
}

// noteLack records that a view will never see the rows after its cut that are gone.
func (c *Core) noteLack(v *view) {
	before, known := c.completeBetween(v, v.cut, math.MaxUint64), c.storage.lacks[v]
	if before == timeBegins || (known != nil && known.before >= before) {
		return
	}
	found, p := &lack{before: before, spared: map[int64]bool{}}, &v.partitions
	if known != nil {
		found.spared = known.spared
	}
	for day, cut := range p.exported {
		// A file from this plan and no later cut has nothing that the view lacks.
		fuller := cut > v.cut || p.shape != c.shapeOf(v)
		if fuller && (!p.daily || v.relaid() || day == spool.NullDay || day*row.Day < before) {
			found.spared[day] = true
		}
	}
	stored := binary.AppendVarint(row.AppendString(nil, ivm.Fingerprint(v.def.Plan)), before)
	for _, day := range slices.Sorted(maps.Keys(found.spared)) {
		stored = binary.AppendVarint(stored, day)
	}
	if !v.transient {
		c.store.Set(keyOf(lacksPrefix, v.def.Name), stored)
	}
	c.storage.lacks[v] = found
	v.spare(found)
	c.spareParent(v)
	if c.watchful() {
		c.log.Warn("a view lacks rows that have left the store", "view", v.def.Name, "what", c.incompleteness(v))
	}
}

// spare keeps the spared days from ever being marked for upload.
func (v *view) spare(l *lack) {
	p := &v.partitions
	if l == nil || len(l.spared) == 0 || p.mark == nil {
		return
	}
	unmark := func() { maps.DeleteFunc(p.dirty, func(day int64, _ bool) bool { return l.spared[day] || v.relaid() }) }
	p.mark = func(b *row.Batch) {
		p.markDays(b, v.def.TimeColumn)
		unmark()
	}
	unmark()
}

// withheld reports whether none of a view may go upstream: its one file there has more history,
// or the files there have another layout and would have to be emptied.
func (c *Core) withheld(v *view) bool {
	l := c.storage.lacks[v]
	return l != nil && len(l.spared) > 0 && (v.def.TimeColumn < 0 || v.relaid())
}

// incompleteness says in words what a view lacks, or is empty.
func (c *Core) incompleteness(v *view) string {
	l := c.storage.lacks[v]
	if l == nil {
		return ""
	}
	text := fmt.Sprintf("view %s lacks rows that had left the store before it could read them", v.def.Name)
	if l.before != timeEnds {
		text = fmt.Sprintf("view %s is complete from %s: earlier rows had left the store before it could read them", v.def.Name, timeText(l.before))
	}
	if v.def.Sync && c.withheld(v) {
		text += "; it is not uploaded, as that would shrink its history upstream: give it a new name"
	}
	if c.sendsStates(v) && c.tree.up.sent.Views[v.def.Fleet.ID].Spared {
		text += "; groups that may lack rows are not sent to the parent, which keeps its fuller ones"
	}
	return text
}

// departedRows counts the rows that a view built from nothing need not wait for. Counts of damage may be estimates, so they stay out.
func (c *Core) departedRows(v *view) (rows int64) {
	for _, input := range v.inputs {
		for _, g := range c.goneOf(input.source) {
			if g.cause != goneByDamage {
				rows += g.rows
			}
		}
	}
	return rows
}

// recomputes reports whether the baseline that keeps no state can still give the right answer.
func (c *Core) recomputes(v *view) bool {
	if c.env.Config.Maintenance.Mode != "recompute" {
		return false
	}
	holds := c.holdsAllRows(v)
	if !holds && !c.storage.toldRecompute {
		c.storage.toldRecompute = true
		c.log.Warn("maintenance.mode is recompute, but a view whose rows have left the store cannot be built anew, and keeps its state", "view", v.def.Name)
	}
	return holds
}
