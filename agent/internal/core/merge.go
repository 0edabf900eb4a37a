package core

import (
	"errors"
	"iter"

	"github.com/crocoedge/crocoedge/deltastore/base"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

const (
	// smallBaseFileBytes is the size from which a file is left as it is, which bounds how often a row is written again.
	smallBaseFileBytes = 128 << 10
	// filesPerMerge small files must have gathered, unless no more can join them.
	filesPerMerge = 8
	// mergedFileBytes bounds the room that a merge needs.
	mergedFileBytes = 2 << 20
)

// mergeSmallFiles follows a compaction. A merge that fails costs nothing but the space that it would have saved.
func (c *Core) mergeSmallFiles(j *job) {
	for _, s := range c.allSources() {
		for run := range mergeable(s, c.tables.Files(s.def.Name)) {
			if !c.Allows(powerpolicy.Compact) || j.err() != nil {
				return
			}
			err := c.passDamage(j, s, c.tables.Merge(s.def.Name, run, j.slice))
			if err != nil && j.err() == nil && !errors.Is(err, base.ErrNotListed) {
				c.warn("small base files stay unmerged", s.def.Name, func() []any { return []any{s.kind(), s.def.Name, "cause", err} })
			}
		}
	}
}

// mergeable yields runs of small files of one definition. A stream's must end on
// the same day, so that the merged file expires when each of them would have.
func mergeable(s *source, files []base.File) iter.Seq[[]base.File] {
	small := func(f base.File) bool {
		return f.Bytes < smallBaseFileBytes && f.Rows > 0 && (f.Dated() || s.isTable())
	}
	belong := func(a, b base.File) bool {
		return small(a) && small(b) && s.versionAt(a.From) == s.versionAt(b.From) && row.FloorDiv(a.Newest, row.Day) == row.FloorDiv(b.Newest, row.Day)
	}
	return func(yield func([]base.File) bool) {
		for len(files) > 0 {
			n, bytes := 1, files[0].Bytes
			for ; n < len(files) && bytes < mergedFileBytes && belong(files[n-1], files[n]); n++ {
				bytes += files[n].Bytes
			}
			if (n >= filesPerMerge || n > 1 && n < len(files)) && !yield(files[:n]) {
				return
			}
			files = files[n:]
		}
	}
}

// versionAt returns the definition that was in force at a position, or nil.
func (s *source) versionAt(position uint64) *version {
	for _, v := range s.versions {
		if v.from <= position && position < v.to {
			return v
		}
	}
	return nil
}
