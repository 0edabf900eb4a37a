package base

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/crocoedge/crocoedge/internal/durable"
)

// ErrNotListed means that a file was removed, set aside or replaced since Files gave it.
var ErrNotListed = errors.New("the base file is no longer in use")

// Remove deletes a file, even on a full disk. Scans in progress still read
// it, and its space is free once they have passed it.
func (t *Tables) Remove(stream string, f File) error { return t.SetAside(stream, f, "") }

// SetAside moves a file into dir, on the same filesystem, with its stream before its name.
// A file that has vanished just leaves the list.
func (t *Tables) SetAside(stream string, f File, dir string) error {
	d := t.folder(stream)
	e, err := d.find(f)
	if err == nil {
		err = d.retire(e, dir)
	}
	if err != nil {
		return fmt.Errorf("remove positions %d to %d of stream %q: %w", f.From, f.To, stream, err)
	}
	return nil
}

func (d *folder) find(f File) (*entry, error) {
	for _, e := range d.within(f.From, f.To) {
		if e.From == f.From && e.To == f.To && (e.Rows == f.Rows || e.short) {
			return e, nil
		}
	}
	return nil, ErrNotListed
}

func (d *folder) retire(e *entry, asideDir string) error {
	if e.To == d.through && d.marked < d.through {
		if err := d.mark(e, asideDir == "" && e.scans == 0); err != nil {
			return err
		}
	}
	if err := d.takeAway(e, asideDir); err != nil {
		return err
	}
	d.files = slices.DeleteFunc(d.files, func(other *entry) bool { return other == e })
	d.bytes = 0
	return durable.SyncDir(d.dir)
}

// mark records through in a name of its own, before the last file goes. Otherwise
// a restart could take that file's rows from the log again.
func (d *folder) mark(last *entry, expendable bool) error {
	marker := d.marker(d.through)
	err := durable.WriteFile(marker, nil, 0o644)
	if err != nil && expendable { // a full disk may have no room for even an empty file
		if err = durable.Rename(d.path(last), marker); err == nil {
			_ = os.Truncate(marker, 0)
		}
	}
	if err != nil {
		return err
	}
	if d.marked != 0 {
		_ = durable.Remove(d.marker(d.marked)) // else the next start does
	}
	d.marked = d.through
	return nil
}

// takeAway frees a file's name, and leaves its bytes for the scans that want them.
func (d *folder) takeAway(e *entry, asideDir string) error {
	from := d.path(e)
	if asideDir != "" {
		to := filepath.Join(asideDir, filepath.Base(d.dir)+"-"+e.name())
		if err := durable.MkdirAll(asideDir); err != nil {
			return err
		}
		if err := durable.Rename(from, to); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		e.movedTo = to
		return nil
	}
	hidden := filepath.Join(d.dir, "."+e.name()+".old"+durable.TempSuffix)
	if e.scans > 0 && durable.Move(from, hidden) == nil {
		e.movedTo, e.doomed = hidden, true
		return nil
	}
	if err := durable.Remove(from); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// hold keeps files readable until release has been called on each.
func hold(files []*entry) []*entry {
	for _, e := range files {
		e.scans++
	}
	return slices.Clone(files)
}

func release(files ...*entry) {
	for _, e := range files {
		if e.scans--; e.scans == 0 && e.doomed {
			_ = durable.Remove(e.movedTo) // else the next start does
		}
	}
}
