package core

import (
	"encoding/binary"
	"errors"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm"
)

// savedInPart ends the name of a checkpoint's plan if states were dropped. Such a checkpoint lets no row leave.
const savedInPart = " in part"

// savedPlaces is where a view's states were at a checkpoint, if any was not in memory.
type savedPlaces struct {
	spilled                  []*ivm.State
	stateBytes, spilledBytes int64
}

// savedNow is savedAs for the checkpoint that is being written.
func (v *view) savedNow() string {
	if droppedStates(v.state) > 0 {
		return v.savedAs() + savedInPart
	}
	return v.savedAs()
}

// appendPlaces ends a checkpoint's header.
func appendPlaces(header []byte, state *ivm.View) []byte {
	if state.InMemory() {
		return header
	}
	for _, s := range state.States() {
		header = append(header, byte(s.Place()))
	}
	return binary.AppendVarint(binary.AppendVarint(header, state.StateBytes()), spilledBytes(state))
}

// restorePlaces drops again what was dropped, from a state that was just loaded.
func (c *Core) restorePlaces(v *view, state *ivm.View, header *row.Reader) error {
	if len(header.Rest) == 0 {
		return nil
	}
	saved := &savedPlaces{}
	for _, s := range state.States() {
		switch ivm.Place(header.Byte()) {
		case ivm.Spilled:
			saved.spilled = append(saved.spilled, s)
		case ivm.Dropped:
			s.Drop()
		}
	}
	if saved.stateBytes, saved.spilledBytes = header.Varint(), header.Varint(); header.Err != nil {
		return header.Err
	}
	if droppedStates(state) > 0 && !c.holdsAllRows(v) {
		return errors.New("it lacks states whose rows have left the store")
	}
	v.resting.saved = saved
	return nil
}

// spillAgain follows the loading of each view at the start, so that they are never all in memory at once.
func (c *Core) spillAgain(v *view) {
	saved := v.resting.saved
	if saved == nil || !c.watchful() || c.eager() {
		return
	}
	m := &c.memory
	if c.weigh(v); m.held > m.budget {
		for _, s := range saved.spilled {
			_ = v.state.Spill(s, c.createSpillFile) // It stays in memory, and the next try reports why.
		}
		c.weigh(v)
		m.freed += saved.spilledBytes
	}
	v.resting.saved, m.away = nil, true
}
