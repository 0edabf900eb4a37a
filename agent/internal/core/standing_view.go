package core

import (
	"errors"
	"fmt"
	"slices"

	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/ivm"
)

// bind binds the statement under today's schema. Its view keeps its state if the plan is the same.
func (s *Standing) bind() error {
	c := s.core
	command, err := sql.Prepare(c.env.Catalog, s.watch.Statement, c.now.Wall)
	if err != nil {
		return err
	}
	def, ok := command.(*catalog.Intermittent)
	if !ok {
		return sql.Refuse(s.watch.Statement, "it is no INTERMITTENT statement")
	}
	if s.def != nil && !slices.Equal(s.def.Query.Schema(), def.Query.Schema()) {
		return errors.New("a reload has changed the columns of the result: start the query again")
	}
	old := s.dropOwn()
	defer c.discard(old)
	s.def, s.schema = def, c.env.Catalog
	if def.Own != nil {
		return s.addOwn(old)
	}
	q, err := ivm.NewQuery(def.Query, 0)
	if err == nil {
		s.views, s.sources = c.readBy(nil, q.Inputs())
	}
	return err
}

func (s *Standing) addOwn(old *view) error {
	c := s.core
	empty, err := c.emptyContents(s.def.Own)
	if err != nil {
		return err
	}
	c.flushArrivals()
	v := &view{def: s.def.Own, contents: empty, pullingSince: Never, transient: true}
	s.own, s.views, s.sources = v, []*view{v}, nil
	for _, input := range empty.state.Inputs() {
		source := findSource(c.sources, input.Relation)
		v.inputs, s.sources = append(v.inputs, c.newReader(source, source.current(), input.Needs)), append(s.sources, source)
		source.views, source.loners = append(slices.Clip(source.views), v), append(slices.Clip(source.loners), v)
	}
	if old != nil && !old.busy() && old.state.Err() == nil && sameInputs(old, v) && old.savedAs() == v.savedAs() {
		v.refreshes, v.resting.states = old.refreshes, old.resting.states
		v.contents, old.contents, old.resting.states = old.contents, empty, nil
	}
	c.adopt(v, v.contents)
	return c.widenIntake()
}

// dropOwn replaces lists and does not change them, since a job that has paused may be going through one.
func (s *Standing) dropOwn() *view {
	c, v := s.core, s.own
	if s.own = nil; v == nil {
		return nil
	}
	c.flushArrivals()
	without := func(views []*view) []*view {
		return slices.DeleteFunc(slices.Clone(views), func(other *view) bool { return other == v })
	}
	for _, source := range c.sources {
		source.views, source.loners = without(source.views), without(source.loners)
	}
	delete(c.storage.lacks, v)
	if err := c.widenIntake(); err != nil {
		c.log.Error("the streams' decoders cannot be made again", "cause", err)
	}
	return v
}

// discard gives back a standing query's memory and spill files, once no job is at work on them.
func (c *Core) discard(v *view) {
	if v == nil {
		return
	}
	v.gone = true
	c.start(func(j *job) error {
		defer lock(j, v)()
		m := &c.memory
		m.stirred = slices.DeleteFunc(m.stirred, func(other *view) bool { return other == v })
		m.held -= v.resting.bytes
		m.freed, v.resting.bytes = m.freed+v.resting.bytes, 0
		releaseSpills(v)
		return nil
	}, func(error) {})
}

// placeOwnStates returns the moves that keep each standing query within its MEMORY.
func (c *Core) placeOwnStates(maySpill bool) (moves []move) {
	for _, s := range c.standing {
		if !s.unplaced || s.own == nil || s.def.Memory < 0 || s.own.busy() {
			continue
		}
		if s.unplaced = false; s.own.state.StateBytes() > s.def.Memory {
			moves = append(moves, c.placeWithin([]*view{s.own}, s.def.Memory-s.own.state.StateBytes(), maySpill)...)
		}
	}
	return moves
}

// sameInputs reports whether two views are given batches of the same shape.
func sameInputs(a, b *view) bool {
	return slices.EqualFunc(a.inputs, b.inputs, func(x, y *reader) bool {
		return x.source.key == y.source.key && slices.Equal(x.shape.def.Columns, y.shape.def.Columns)
	})
}

// everyView also lists those of standing queries.
func (c *Core) everyView() []*view {
	views := slices.Clip(c.views)
	for _, s := range c.standing {
		if s.own != nil {
			views = append(views, s.own)
		}
	}
	return views
}

// viewNamed is findView for a job, which may have a view of its own.
func (c *Core) viewNamed(j *job, name string) *view {
	if j != nil && j.own != nil && j.own.def.Name == name {
		return j.own
	}
	return c.findView(name)
}

// limitedInQuery makes a pause end the refresh of a standing query that is cancelled or outgrows memory.query.
func (c *Core) limitedInQuery(j *job, state *ivm.View, pause func() error) func() error {
	return func() error {
		if limit := c.env.Config.Memory.Query; limit > 0 && state.StateBytes() > limit {
			return fmt.Errorf("it needs more than memory.query (%d bytes): narrow it with WHERE, or use fewer groups", limit)
		}
		if err := pause(); err != nil {
			return err
		}
		if !errors.Is(j.err(), ErrStopping) { // A reload lets the step finish, to keep the state.
			return j.err()
		}
		return nil
	}
}
