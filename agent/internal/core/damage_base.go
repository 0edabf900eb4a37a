package core

import (
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/deltastore/base"
	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	// filedPrefix names the marks that list a source's base files, so that one that vanishes is missed.
	filedPrefix = "filed/"
	// maxFiledRuns bounds such a list. With more files, each line stands for several.
	maxFiledRuns = 16
)

// passDamage lets a scan go on past a damaged part of a base file, and returns any other error.
func (c *Core) passDamage(j *job, s *source, err error) error {
	failed, ok := errors.AsType[*base.ScanError](err)
	if !ok || !failed.Damaged() {
		return err
	}
	c.noteLostPart(s, failed.File, failed.Part)
	if err := c.salvageBase(j, s, failed.File); err != nil && j.err() == nil {
		c.warn("a damaged base file stays in place", s.def.Name, func() []any { return []any{"file", failed.Path, "cause", err} })
	}
	return nil
}

// salvageBase replaces a base file by its intact parts, if it has any others.
func (c *Core) salvageBase(j *job, s *source, f base.File) error {
	if c.env.Role == Peek {
		return nil
	}
	lost, err := c.tables.Salvage(s.def.Name, f, filepath.Join(c.env.Config.Data, deltastore.AsideDir), j.slice)
	for _, part := range lost {
		c.noteLostPart(s, f, part)
	}
	if c.store.TidyAside(); errors.Is(err, base.ErrNotListed) {
		return nil // Another reader was first.
	}
	return err
}

// slice ends a slice of a job, and says whether it should stop.
func (j *job) slice() error {
	j.pause()
	return j.err()
}

func lostPart(part base.File) goneRows {
	return goneRows{from: part.From, to: part.To, first: part.Oldest, last: part.Newest, rows: part.Rows, cause: goneByDamage}
}

func (c *Core) noteLostPart(s *source, file, part base.File) {
	g := lostPart(part)
	c.damage.found.Add(baseName(s, file), g.describe(s))
	if s.isTable() {
		c.damage.holes = append(c.damage.holes, hole{s, g.from, g.to})
		return
	}
	known := slices.ContainsFunc(c.goneOf(s), func(old goneRows) bool {
		return old.cause == goneByDamage && old.from <= g.from && g.to <= old.to && old.first <= g.first && g.last <= old.last
	})
	if !known {
		c.noteGone(s, g)
		if c.damage.opened {
			c.log.Warn("the store has lost data", "what", g.describe(s), "file", baseName(s, file))
		}
	}
}

func baseName(s *source, f base.File) string {
	return fmt.Sprintf("base/%s/%016x-%016x*.parquet", keyOf("", s.def.Name), f.From, f.To)
}

// markFiles lists the base files in the manifest, before the log lets go of their rows.
func (c *Core) markFiles() {
	for _, s := range c.allSources() {
		var stored []byte
		files := c.tables.Files(s.def.Name)
		for run := range slices.Chunk(files, 1+len(files)/maxFiledRuns) {
			all := run[0]
			for _, f := range run[1:] {
				all.To, all.Oldest, all.Newest, all.Rows = f.To, min(all.Oldest, f.Oldest), max(all.Newest, f.Newest), all.Rows+f.Rows
			}
			stored = binary.AppendUvarint(binary.AppendUvarint(stored, all.From), all.To)
			stored = binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(stored, all.Oldest), all.Newest), all.Rows)
		}
		if name := keyOf(filedPrefix, s.def.Name); stored != nil || c.store.Mark(name) != nil {
			c.store.SetMark(name, stored)
		}
	}
}

// noteMissingFiles compares that list with the files that are there, allowing for rows known to have gone since.
func (c *Core) noteMissingFiles(s *source) {
	files, through := c.tables.Files(s.def.Name), c.tables.Through(s.def.Name)
	for r := (row.Reader{Rest: c.store.Mark(keyOf(filedPrefix, s.def.Name))}); len(r.Rest) > 0 && r.Err == nil; {
		run := base.File{From: r.Uvarint(), To: r.Uvarint(), Oldest: r.Varint(), Newest: r.Varint(), Rows: r.Varint()}
		for _, f := range files {
			if f.From < run.To && run.From < f.To {
				run.Rows -= f.Rows
			}
		}
		explained := slices.ContainsFunc(c.goneOf(s), func(g goneRows) bool {
			// A hole in the log counts no rows, and explains none that were filed.
			return g.from < run.To && run.From < g.to && (g.cause != goneByDamage || g.rows > 0)
		})
		inLog := max(through, c.store.Tail())
		if run.Rows <= 0 || explained || run.From >= inLog || run.To <= c.historyOf(s).since {
			continue
		}
		if run.To > inLog {
			run.Rows = 0 // The log still has some of them.
		}
		c.noteLostPart(s, run, run)
	}
}
