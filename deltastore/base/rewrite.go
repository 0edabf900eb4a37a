package base

import (
	"errors"
	"fmt"
	"slices"

	"github.com/crocoedge/crocoedge/internal/columnar"
	"github.com/crocoedge/crocoedge/internal/row"
)

// Keep says whether row i of b stays. b has a file's own columns, the position last.
type Keep func(columns row.Schema, b *row.Batch, i int) bool

// Rewrite replaces a file by one with only the rows that keep accepts, or removes it if
// there are none, and returns how many went. A crash leaves the old rows or the new.
// It calls pause, if set, between row groups, and stops at its error. Damage gives a *ScanError.
func (t *Tables) Rewrite(stream string, f File, keep Keep, pause func() error) (dropped int64, err error) {
	c := copier{tables: t, stream: stream, keep: keep, pause: pause}
	if err := c.replace(f); err != nil {
		return 0, err
	}
	return c.dropped, nil
}

// Verify reads all of a file and returns its damaged parts, which is f itself if the footer is among them.
func (t *Tables) Verify(stream string, f File, pause func() error) (damaged []File, err error) {
	c := copier{tables: t, stream: stream, pause: pause, salvages: true, dryRun: true}
	err = c.replace(f)
	return c.lost, err
}

// Salvage replaces a damaged file by one with its intact row groups, if it has any, moves
// it into dir as SetAside does, and returns the parts that are lost. An intact file stays.
func (t *Tables) Salvage(stream string, f File, dir string, pause func() error) (lost []File, err error) {
	c := copier{tables: t, stream: stream, pause: pause, salvages: true, asideDir: dir}
	err = c.replace(f)
	return c.lost, err
}

// Merge replaces neighbouring files that have the same columns by one.
func (t *Tables) Merge(stream string, files []File, pause func() error) error {
	c := copier{tables: t, stream: stream, pause: pause}
	return c.replace(files...)
}

// copier writes the rows of some files into one that takes their place.
type copier struct {
	tables           *Tables
	stream           string
	keep             Keep
	pause            func() error
	salvages, dryRun bool
	asideDir         string

	old     []*entry
	out     *Writer
	dropped int64
	lost    []File
}

func (c *copier) replace(files ...File) error {
	if err := c.findNeighbours(files); err != nil {
		return err
	}
	defer release(hold(c.old)...)
	defer func() {
		if c.out != nil {
			c.out.Discard()
		}
	}()
	for _, e := range c.old {
		if err := c.copyFile(e); err != nil {
			return err
		}
	}
	if c.dryRun || len(c.old) == 1 && c.dropped == 0 && len(c.lost) == 0 {
		return nil
	}
	if c.out == nil {
		return c.tables.SetAside(c.stream, files[0], c.asideDir)
	}
	return c.out.Commit()
}

func (c *copier) findNeighbours(files []File) error {
	if len(files) == 0 {
		return ErrNotListed
	}
	d := c.tables.folder(c.stream)
	for _, f := range files {
		e, err := d.find(f)
		if err != nil {
			return err
		}
		if len(c.old) > 0 && c.old[len(c.old)-1].To > e.From {
			return errors.New("the files to merge overlap")
		}
		c.old = append(c.old, e)
	}
	if len(files) > 1 && !slices.Equal(c.old, d.within(files[0].From, files[len(files)-1].To)) {
		return errors.New("the files to merge are not neighbours")
	}
	return nil
}

func (c *copier) copyFile(e *entry) error {
	file, err := openFile(c.tables.folder(c.stream).path(e))
	if err != nil {
		return c.lose(e, e.File, err)
	}
	defer file.close()
	rows := row.NewBatch(file.stored)
	for group := range file.Groups() {
		if c.pause != nil {
			if err := c.pause(); err != nil {
				return err
			}
		}
		if err = file.readGroup(group, rows); err != nil {
			err = c.lose(e, partOf(e.File, file.Reader, file.stored, group, c.tables.timeColumn(c.stream, e.From, file.stored)), err)
		} else if !c.dryRun {
			err = c.copyRows(file.stored, rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// lose passes over a damaged part, if that is the task.
func (c *copier) lose(e *entry, part File, cause error) error {
	err := c.tables.scanError(c.stream, e, part, cause)
	if !c.salvages || !err.Damaged() {
		return err
	}
	c.lost = append(c.lost, part)
	return nil
}

func (c *copier) copyRows(stored row.Schema, rows *row.Batch) error {
	if c.keep != nil {
		var picks []int32
		for i := range rows.Len() {
			if c.keep(stored, rows, i) {
				picks = append(picks, int32(i))
			}
		}
		c.dropped += int64(rows.Len() - len(picks))
		if len(picks) == 0 {
			return nil
		}
		kept := row.NewBatch(stored)
		kept.AppendPicked(rows, picks)
		rows = kept
	}
	last := len(stored) - 1
	if c.out == nil {
		c.out = c.tables.newWriter(c.stream, stored[:last], c.old[0].From, c.old[len(c.old)-1].To)
		c.out.replaces, c.out.asideDir = c.old, c.asideDir
	}
	if !slices.Equal(stored, c.out.schema) {
		return fmt.Errorf("the files of stream %q to merge have different columns", c.stream)
	}
	positions := make([]uint64, rows.Len())
	for i, position := range rows.Cols[last].Ints {
		positions[i] = uint64(position)
	}
	return c.out.Write(&row.Batch{Cols: rows.Cols[:last], Weights: rows.Weights}, positions)
}

func (f *openedFile) readGroup(group int, to *row.Batch) error {
	for i := range to.Cols {
		if err := f.Read(group, i, &to.Cols[i]); err != nil {
			return err
		}
	}
	to.Weights = to.Weights[:0]
	for range f.Rows(group) {
		to.Weights = append(to.Weights, 1)
	}
	return columnar.Check(to, f.stored)
}
