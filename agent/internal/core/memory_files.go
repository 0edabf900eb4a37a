package core

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/crocoedge/crocoedge/ivm"
)

// spillHeader names the format of a spill file.
const spillHeader = "CRSPILL1"

var errNoRoomToSpill = errors.New("the store has no room for it: raise store.max_size or memory.state")

// spillFiles is the folder of spilled states. Checkpoints hold those too, so
// nothing here is synced, and what an earlier run left is deleted.
type spillFiles struct {
	dir   string
	made  int
	bytes int64
	// writer is the job that is spilling, if one is.
	writer *job
}

func (f *spillFiles) open(data string) {
	f.dir = filepath.Join(data, "spill")
	_ = os.RemoveAll(f.dir) // What stays is overwritten or ignored.
}

func (c *Core) closeSpillFiles() {
	if f := &c.memory.files; f.made > 0 {
		for _, v := range c.views {
			for _, s := range v.resting.states {
				s.Release()
			}
		}
		_ = os.RemoveAll(f.dir)
	}
}

// roomToSpill keeps spilled state to a quarter of the store, and from being the reason that rows are dropped.
func (c *Core) roomToSpill(more int64) bool {
	p := &c.storage.space
	return !p.diskFull && c.memory.files.bytes+more <= p.scale/4 && c.usedBytes()+more <= c.ceiling()-4*p.segment
}

type spillFile struct {
	*os.File
	core *Core
	size int64
}

func (c *Core) createSpillFile() (ivm.SpillFile, error) {
	files := &c.memory.files
	if !c.roomToSpill(0) {
		return nil, errNoRoomToSpill
	}
	if err := os.MkdirAll(files.dir, 0o700); err != nil {
		return nil, err
	}
	files.made++
	file, err := os.OpenFile(filepath.Join(files.dir, fmt.Sprint(files.made, ".spill")), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	f := &spillFile{File: file, core: c}
	if _, err := f.Append([]byte(spillHeader)); err != nil {
		f.Remove()
		return nil, err
	}
	return f, nil
}

func (f *spillFile) Append(data []byte) (int64, error) {
	c, at, size := f.core, f.size, int64(len(data))
	if at/(64<<10) != (at+size)/(64<<10) {
		c.memory.files.writer.pause()
	}
	if !c.roomToSpill(size) {
		return 0, errNoRoomToSpill
	}
	if _, err := f.WriteAt(data, at); err != nil {
		return 0, err
	}
	f.size, c.memory.files.bytes = at+size, c.memory.files.bytes+size
	return at, nil
}

func (f *spillFile) Remove() {
	_ = errors.Join(f.Close(), os.Remove(f.Name())) // The next start deletes what is left.
	f.core.memory.files.bytes -= f.size
}
