package core

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/newer"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// checkpointEvery weighs flash wear against the rows to fold in again after a crash.
const checkpointEvery = 15 * time.Minute

// maxFrameBytes is far more than any frame that is written.
const maxFrameBytes = 1 << 30

var errOtherPlan = errors.New("its definition has changed")

func (c *Core) stateChanged() bool {
	return slices.ContainsFunc(c.views, func(v *view) bool { return v.changed }) ||
		slices.ContainsFunc(c.sources, func(s *source) bool { return s.changed })
}

func (c *Core) planCheckpoint() {
	s := &c.storage
	if s.writing || !c.stateChanged() || !c.Allows(powerpolicy.Checkpoint) || c.storageAwaitsClock() || !c.reached(s.checkpointAt) {
		return
	}
	s.checkpointAt = c.now.Mono + checkpointEvery
	c.startWriting(c.checkpoint, func(err error) { c.noteUnlessStopping(&s.checkpoints, "checkpoint", "the views", err) })
}

// checkpoint saves every view and table with its cut.
func (c *Core) checkpoint(j *job) error {
	if c.skipsCheckpoint() {
		return nil
	}
	err := c.writeCheckpoint(j)
	for tries := len(c.views); tries > 0 && c.regainBroken(j, err); tries-- {
		err = c.writeCheckpoint(j)
	}
	return err
}

func (c *Core) writeCheckpoint(j *job) (err error) {
	defer func() {
		for _, v := range c.views {
			v.changed = v.changed || err != nil
		}
	}()
	file, err := c.store.NewCheckpoint()
	if err != nil {
		return err
	}
	defer file.Discard()
	head := c.store.Head()
	for _, v := range c.views {
		if err := saveView(j, v, head, file.Part(v.key)); err != nil {
			return fmt.Errorf("save view %s: %w", v.def.Name, err)
		}
	}
	for _, s := range c.sources {
		if s.table == nil {
			continue
		}
		if err := c.saveTable(s, pausingWriter{j, file.Part(s.key)}); err != nil {
			return fmt.Errorf("save table %s: %w", s.def.Name, err)
		}
	}
	// A checkpoint must never hold a row that the log could still lose.
	if err := c.Commit(); err != nil {
		return err
	}
	return file.Commit()
}

func saveView(j *job, v *view, head uint64, to io.Writer) error {
	defer lock(j, v)()
	v.passIdleRecords(head)
	header := row.AppendString(nil, v.savedNow())
	header = binary.AppendUvarint(header, v.cut)
	header = binary.AppendVarint(binary.AppendVarint(header, v.rowsAtCut), v.cutAt)
	header = appendPlaces(v.partitions.appendDirty(header), v.state)
	v.changed = false
	out := bufio.NewWriterSize(pausingWriter{j, to}, 64<<10)
	if err := writeFrame(out, header); err != nil {
		return err
	}
	return errors.Join(v.state.Save(out), out.Flush())
}

func writeFrame(to io.Writer, frame []byte) error {
	_, err := to.Write(append(binary.AppendUvarint(nil, uint64(len(frame))), frame...))
	return err
}

func readFrame(from *bufio.Reader) ([]byte, error) {
	size, err := binary.ReadUvarint(from)
	if err != nil || size > maxFrameBytes {
		return nil, cmp.Or(err, row.ErrEncoding)
	}
	frame := make([]byte, size)
	_, err = io.ReadFull(from, frame)
	return frame, err
}

// pausingWriter makes each write a slice of its job.
type pausingWriter struct {
	job *job
	to  io.Writer
}

func (w pausingWriter) Write(p []byte) (int, error) {
	w.job.pause()
	if err := w.job.err(); err != nil {
		return 0, err
	}
	return w.to.Write(p)
}

// restoreViews gives each view its newest usable checkpoint. One without is built again from the rows.
func (c *Core) restoreViews() (refusal error) {
	left := slices.DeleteFunc(slices.Clone(c.views), c.inherit)
	for _, checkpoint := range c.store.Checkpoints() {
		left = slices.DeleteFunc(left, func(v *view) bool {
			part, found := checkpoint.Part(v.key)
			if !found {
				return false
			}
			err := c.restoreView(v, bufio.NewReader(part))
			if err == nil {
				c.spillAgain(v)
			} else if newer.Is(err) {
				refusal = fmt.Errorf("the checkpoint of view %s: %w", v.def.Name, err)
			} else if c.watchful() {
				c.log.Info("a view's checkpoint is not used", "view", v.def.Name, "cause", err)
			}
			return err == nil
		})
		checkpoint.Close()
	}
	return refusal
}

func (c *Core) restoreView(v *view, from *bufio.Reader) error {
	stored, err := readFrame(from)
	if err != nil {
		return err
	}
	header := row.Reader{Rest: stored}
	if strings.TrimSuffix(header.Text(), savedInPart) != v.savedAs() {
		return errOtherPlan
	}
	saved, err := c.emptyContents(v.def)
	if err != nil {
		return err
	}
	saved.cut, saved.rowsAtCut, saved.cutAt = header.Uvarint(), header.Varint(), header.Varint()
	dirty := readDays(&header)
	if c.keepPending(v, &saved); saved.cut > c.store.Head() || saved.rowsAtCut > v.inputRows() {
		return errors.New("it is ahead of the log")
	}
	if c.foldedUnshifted(v, saved.cut) {
		return errors.New("the times of some of its rows have been corrected")
	}
	if err := errors.Join(header.Err, saved.state.Load(from)); err != nil {
		return err
	}
	if err := c.restorePlaces(v, saved.state, &header); err != nil {
		return err
	}
	v.contents, v.partitions.dirty = saved, dirty
	return nil
}
