package core

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm"
	"github.com/crocoedge/crocoedge/sync/spool"
)

// partitions knows which of a view's upstream files are out of date. A view
// that is one file has the single day 0.
type partitions struct {
	dirty map[int64]bool
	// mark notes the days of changed rows. It is nil if the view is not synced.
	mark func(*row.Batch)
	// exported gives the cut at which each day was last written out. A view that is
	// rebuilt, or falls back to an earlier checkpoint, must write those days again,
	// even if it now has no rows for them.
	exported map[int64]uint64
	// daily says whether those files are one a day, and shape what decided their contents.
	daily bool
	shape string
}

// shapeOf is all that a view's upstream files depend on, besides the rows.
func (c *Core) shapeOf(v *view) string {
	return fmt.Sprintf("%s %q %d %s", ivm.Fingerprint(v.def.Plan), v.def.Columns.Names(), v.def.TimeColumn, c.destination())
}

func (c *Core) restorePartitions(v *view) {
	p := &v.partitions
	if !v.def.Sync {
		p.dirty = nil // So that turning sync on later finds no list, and sends everything.
		return
	}
	p.mark = func(b *row.Batch) { p.markDays(b, v.def.TimeColumn) }
	defer v.spare(c.storage.lacks[v])
	p.daily = v.def.TimeColumn >= 0
	p.readExported(c.store.Get(keyOf(exportedPrefix, v.def.Name)))
	reshaped := p.shape != "" && c.env.Config.Upstream.URL != "" && p.shape != c.shapeOf(v)
	if p.dirty == nil || reshaped {
		p.dirty = map[int64]bool{}
		if v.def.TimeColumn < 0 {
			p.dirty[0] = true
		}
		for rows := range v.state.Rows() {
			p.mark(rows)
		}
	}
	for day, cut := range p.exported {
		// A day that the retention may have dropped keeps its history upstream.
		if !v.relaid() && (cut > v.cut || (reshaped && v.def.Retention == 0)) {
			p.dirty[day] = true
		}
	}
}

// relaid reports whether upstream has files of the view in the other layout, which would double its rows.
func (v *view) relaid() bool {
	return len(v.partitions.exported) > 0 && v.partitions.daily != (v.def.TimeColumn >= 0)
}

// emptyOldLayout replaces those files with empty ones.
func (c *Core) emptyOldLayout(v *view) error {
	days := slices.Sorted(maps.Keys(v.partitions.exported))
	err := c.spool.StageEmpty(c.upstream.identity.prefix, v.def.Name, v.def.Columns, v.partitions.daily, days)
	if err == nil {
		err = c.emptyFormer(v.def.Name, v.def.Columns, v.partitions.daily, days)
	}
	if err == nil {
		clear(v.partitions.exported)
	}
	return err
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
	p.shape, p.daily = c.shapeOf(v), v.def.TimeColumn >= 0
	c.store.Set(keyOf(exportedPrefix, v.def.Name), p.appendExported(nil))
	return days
}

func (p *partitions) appendExported(to []byte) []byte {
	to = append(row.AppendString(to, p.shape), byte(row.BoolValue(p.daily).I))
	for _, day := range slices.Sorted(maps.Keys(p.exported)) {
		to = binary.AppendUvarint(binary.AppendVarint(to, day), p.exported[day])
	}
	return to
}

func (p *partitions) readExported(stored []byte) {
	p.exported = map[int64]uint64{}
	if r := (row.Reader{Rest: stored}); len(r.Rest) > 0 {
		for p.shape, p.daily = r.Text(), r.Byte() != 0; len(r.Rest) > 0 && r.Err == nil; {
			day := r.Varint()
			p.exported[day] = r.Uvarint()
		}
	}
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
