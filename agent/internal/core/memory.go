package core

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/planner"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/ivm"
)

const (
	// leastStateBytes is the least state that takes less memory once it is spilled.
	leastStateBytes = 8 << 10
	// worthGivingBack is the least memory for which the collector is run, or pressure is read.
	worthGivingBack = 1 << 20
	// These pass before the next look, which waits for a round that happens anyway.
	pressureEvery, placeEvery = time.Minute, 6 * time.Hour
)

// memory keeps the views' operator state within memory.state between refreshes.
type memory struct {
	// budget is the setting, or less under pressure. held is the sum of the views' resting.bytes.
	budget, held int64
	// stirred lists the views whose state has changed since it was weighed.
	stirred []*view
	// weighed lists those that have a part in held.
	weighed []*view
	least   int64
	moving  bool
	// placeAbove is the size that calls for new placements.
	placeAbove          int64
	placeAt, pressureAt time.Duration
	// away is set once any state has left memory, and review when it is time to see whether some can return.
	away, review bool
	// freed is what has not been given back to the system yet.
	freed   int64
	files   spillFiles
	failure failure
}

// resting is a view's part in memory.
type resting struct {
	bytes            int64
	stirred, weighed bool
	// states are those last seen, so that their files go when the view is rebuilt.
	states []*ivm.State
	// keepsUntil bars dropping for a while after that proved wrong.
	keepsUntil time.Duration
	saved      *savedPlaces
}

// move is a state on its way out of memory.
type move struct {
	view  *view
	state *ivm.State
	to    ivm.Place
}

func (c *Core) openMemory() error {
	m := &c.memory
	m.budget, m.placeAbove, m.least = c.env.Config.Memory.State, c.env.Config.Memory.State, leastStateBytes
	if c.watchful() && c.predecessor == nil {
		m.files.open(c.env.Config.Data)
	}
	return nil
}

// noteState follows each change of a view's state. The eager baseline is never between refreshes.
func (c *Core) noteState(v *view) {
	if !v.resting.stirred && c.watchful() && !c.eager() {
		v.resting.stirred, c.memory.stirred = true, append(c.memory.stirred, v)
	}
}

// planMemory sets no timer, but to try again after a failure.
func (c *Core) planMemory() {
	m := &c.memory
	if m.moving {
		return
	}
	c.followPressure()
	var moves []move
	m.review = m.review || m.away && len(m.stirred) > 0 && c.now.Mono >= m.placeAt
	m.stirred = slices.DeleteFunc(m.stirred, func(v *view) bool {
		if v.locked || v.planned {
			return false
		}
		v.resting.stirred = false
		c.weigh(v)
		if errors.Is(v.state.Err(), ivm.ErrStateLost) {
			c.maintainAs(false, v, c.regain)
		} else if m.away && m.failure.count == 0 {
			moves = appendRespills(moves, v)
		}
		return true
	})
	retries := m.failure.count > 0 && c.mayRetry(&m.failure)
	if moves != nil {
		c.startMoves(moves, false)
	} else if moves = c.placeOwnStates(m.failure.count == 0); moves != nil {
		c.startMoves(moves, false)
	} else if m.held > m.placeAbove || retries || m.review {
		m.placeAt, m.review = c.now.Mono+placeEvery, false
		c.forgetRemovedViews()
		c.startMoves(c.placeStates(m.failure.count == 0 || retries), true)
	}
}

func (c *Core) followPressure() {
	m, limit := &c.memory, c.env.Config.Memory.State
	if c.yieldCache() {
		m.pressureAt = c.now.Mono + pressureEvery
	}
	if c.env.Pressure == nil || m.held < worthGivingBack && m.budget == limit || c.now.Mono < m.pressureAt {
		return
	}
	m.pressureAt = c.now.Mono + pressureEvery
	budget := c.env.Pressure().Budget(limit, m.budget, m.held)
	if budget == m.budget {
		return
	}
	if m.budget == limit {
		c.log.Warn("memory is short, so less operator state is kept", "budget", budget, "held", m.held)
	}
	m.budget, m.placeAbove, m.placeAt = budget, budget, c.now.Mono
}

func (c *Core) weigh(v *view) {
	r, bytes := &v.resting, v.state.StateBytes()
	if !r.weighed {
		r.weighed, c.memory.weighed = true, append(c.memory.weighed, v)
	}
	c.memory.held, r.bytes = c.memory.held+bytes-r.bytes, bytes
	if states := v.state.States(); !slices.Equal(states, r.states) {
		for _, old := range r.states {
			old.Release()
		}
		r.states = states
	}
}

// forgetRemovedViews frees the share and the files of views that the core no longer has.
func (c *Core) forgetRemovedViews() {
	present := make(map[*view]bool, len(c.views))
	for _, v := range c.views {
		present[v] = true
	}
	c.memory.weighed = slices.DeleteFunc(c.memory.weighed, func(v *view) bool {
		if present[v] || v.locked {
			return false
		}
		for _, s := range v.resting.states {
			s.Release()
		}
		c.memory.held -= v.resting.bytes
		v.resting = resting{stirred: v.resting.stirred}
		return true
	})
}

// appendRespills adds the spilled states that a refresh has loaded or added to.
func appendRespills(moves []move, v *view) []move {
	for _, s := range v.state.States() {
		if s.Unwritten() || s.Place() == ivm.Kept && s.FileBytes() > 0 {
			moves = append(moves, move{v, s, ivm.Spilled})
		}
	}
	return moves
}

func (c *Core) startMoves(moves []move, placed bool) {
	m := &c.memory
	m.moving, m.away = true, m.away || len(moves) > 0
	retries := m.failure.count > 0 && c.now.Mono >= m.failure.retryAt
	c.start(func(j *job) (err error) {
		for _, next := range moves {
			if j.err() != nil {
				return j.err()
			}
			if failed := c.moveState(j, next); err == nil {
				err = failed
			}
		}
		return err
	}, func(err error) {
		if m.moving = false; err != nil || retries {
			c.noteUnlessStopping(&m.failure, "spilling", "operator state", err)
		}
		switch {
		case err != nil || m.held <= m.budget: // After a failure, dropping may still help.
			m.placeAbove = m.budget
		case placed: // What is left cannot go, until it has grown.
			m.placeAbove = m.held + max(m.held/16, m.least)
		}
		if m.freed >= worthGivingBack && c.env.GiveBack != nil && !c.stopping {
			c.env.GiveBack()
			m.freed = 0
		}
	})
}

func (c *Core) moveState(j *job, next move) error {
	v, s := next.view, next.state
	defer lock(j, v)()
	if v.gone || !v.state.Settled() || !slices.Contains(v.state.States(), s) {
		return nil
	}
	c.weigh(v)
	before := v.resting.bytes
	defer func() {
		c.weigh(v)
		c.memory.freed += max(0, before-v.resting.bytes)
	}()
	if v.pacing != nil {
		v.pacing.ahead = nil
	}
	if next.to == ivm.Dropped {
		if c.mayDrop(v) {
			s.Drop()
		}
		return nil
	}
	v.state.SetPause(func() error { j.pause(); return nil })
	defer v.state.SetPause(nil)
	c.memory.files.writer = j
	err := v.state.Spill(s, c.createSpillFile)
	c.memory.files.writer = nil
	if errors.Is(err, ivm.ErrStateLost) {
		c.noteState(v)
		return nil
	}
	return err
}

// roomForCopy reports whether the budget also holds a copy of a view, to run ahead on.
func (c *Core) roomForCopy(v *view) bool {
	needed := c.memory.held + v.state.StateBytes()
	for _, other := range c.paces.views {
		if other.isAhead() {
			needed += other.pacing.ahead.state.StateBytes()
		}
	}
	return needed <= c.memory.budget && v.state.InMemory()
}

func (c *Core) addMemoryStatus(status *report.Status) {
	m := &c.memory
	status.Memory = report.Memory{StateBudget: m.budget, LastError: m.failure.cause}
	status.Store.Bytes += m.files.bytes
	for _, v := range c.views {
		view := status.Views[v.def.Name]
		view.SpilledBytes, view.DroppedStates = spilledBytes(v.state), droppedStates(v.state)
		if saved := v.resting.saved; saved != nil && !c.watchful() { // A visitor loads all, but describes the agent.
			view.StateBytes, view.SpilledBytes = saved.stateBytes, saved.spilledBytes
		}
		status.Views[v.def.Name] = view
		status.Memory.StateBytes += view.StateBytes
		status.Memory.SpilledBytes += view.SpilledBytes
	}
}

func spilledBytes(state *ivm.View) (bytes int64) {
	for _, s := range state.States() {
		bytes += s.FileBytes()
	}
	return bytes
}

// explainStates says where each of a view's states is that can leave memory.
func (c *Core) explainStates(v *view) (lines []string) {
	for _, s := range v.state.States() {
		line := fmt.Sprintf("state %s: %s of %s", s.Place(), s.Name, s.Step.Title)
		switch s.Place() {
		case ivm.Kept:
			line += fmt.Sprintf(" (%d bytes)", s.Bytes())
		case ivm.Spilled:
			line += fmt.Sprintf(" (%d bytes in memory, %d on disk)", s.Bytes(), s.FileBytes())
		default:
			line += " (a refresh that needs them builds the view again)"
		}
		lines = append(lines, line)
	}
	return lines
}

// Pressure is how the machine stands for memory.
type Pressure = planner.Pressure
