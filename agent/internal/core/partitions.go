package core

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/sync/spool"
)

// partitions knows which of a view's upstream files are out of date. A view
// that is one file has the single day 0.
type partitions struct {
	dirty map[int64]bool
	// mark notes the days of changed rows. It is nil if the view is not synced.
	mark func(*row.Batch)
	// exported gives the cut at which each day was last written out. A view that
	// falls back to an earlier checkpoint must write those days again, even if
	// the rows since cancel out.
	exported map[int64]uint64
	// lastCheckpoint is the cut in the checkpoint that the next one will turn into the fallback.
	lastCheckpoint uint64
}

func (c *Core) restorePartitions(v *view) {
	p := &v.partitions
	p.exported = map[int64]uint64{}
	if !v.def.Sync {
		p.dirty = nil // So that turning sync on later finds no list, and sends everything.
		return
	}
	p.mark = func(b *row.Batch) { p.markDays(b, v.def.TimeColumn) }
	if p.dirty == nil {
		p.dirty = map[int64]bool{}
		if v.def.TimeColumn < 0 {
			p.dirty[0] = true
		}
		for rows := range v.state.Rows() {
			p.mark(rows)
		}
	}
	for r := (row.Reader{Rest: c.store.Get(keyOf(exportedPrefix, v.def.Name))}); len(r.Rest) > 0; {
		day, cut := r.Varint(), r.Uvarint()
		p.exported[day] = cut
		if cut > v.cut {
			p.dirty[day] = true
		}
	}
}

func (p *partitions) markDays(b *row.Batch, timeColumn int) {
	if timeColumn < 0 {
		p.dirty[0] = true
		return
	}
	for i := range b.Len() {
		p.dirty[spool.DayOf(b.Cols[timeColumn].Value(i))] = true
	}
}

// noteExport returns the dirty days, and records in the store that they are about to be written at the view's cut.
func (c *Core) noteExport(v *view) []int64 {
	p := &v.partitions
	days := slices.Sorted(maps.Keys(p.dirty))
	for _, day := range days {
		p.exported[day] = v.cut
	}
	var stored []byte
	for _, day := range slices.Sorted(maps.Keys(p.exported)) {
		stored = binary.AppendUvarint(binary.AppendVarint(stored, day), p.exported[day])
	}
	c.store.Set(keyOf(exportedPrefix, v.def.Name), stored)
	return days
}

// checkpointed forgets exports that both checkpoints now cover.
func (p *partitions) checkpointed(cut uint64) {
	maps.DeleteFunc(p.exported, func(_ int64, exportedAt uint64) bool { return exportedAt <= p.lastCheckpoint })
	p.lastCheckpoint = cut
}

func (p *partitions) appendDirty(to []byte) []byte {
	if p.dirty == nil {
		return append(to, 0)
	}
	to = binary.AppendUvarint(append(to, 1), uint64(len(p.dirty)))
	for _, day := range slices.Sorted(maps.Keys(p.dirty)) {
		to = binary.AppendVarint(to, day)
	}
	return to
}

func readDays(r *row.Reader) map[int64]bool {
	if r.Byte() == 0 {
		return nil
	}
	days := map[int64]bool{}
	for range r.Count() {
		days[r.Varint()] = true
	}
	return days
}
