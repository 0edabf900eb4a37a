package operator

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
	"github.com/crocoedge/crocoedge/ivm/internal/spill"
)

// Place is where a state is between flushes.
type Place uint8

const (
	// Kept is in memory.
	Kept Place = iota
	// Spilled is in a file.
	Spilled
	// Dropped is nowhere. A flush that needs it fails with spill.ErrLost.
	Dropped
)

func (p Place) String() string { return [...]string{"kept", "spilled", "dropped"}[p] }

// slackBytes is how far a log may outgrow its rows, or be scanned, before that is worth mending.
const slackBytes = 64 << 10

// rowsPerFrame is about what a frame of an image holds.
const rowsPerFrame = 64

// State is operator state that can leave memory: one side of a join, or a whole operator.
// Aggregates, rolling windows and the result have none, since reads and bounds need them at any time.
type State struct {
	Name string
	Step *Step
	// WrittenBy and ReadBy list the step's inputs whose changes do that to it.
	WrittenBy, ReadBy []int
	// MayDrop is false if more than those inputs' changes can need it.
	MayDrop bool
	// Returns makes it come back into memory for good when it is next read.
	Returns bool
	// ReadBytes is the recent mean of what a flush has read, of those that read any.
	ReadBytes float64

	graph *Graph
	place Place
	// keptBytes is its size when it left, and leftAt that of its log.
	keptBytes, leftAt int64

	side summed
	log  *spill.Log
	// rewriteAt is the size at which the log is netted, and scanned its count at the last flush.
	rewriteAt, scanned int64

	whole stateful
	// empty frees the state of whole, which calls Graph.wake before it touches it again.
	empty func()
	image *spill.Image
}

// summed is state that is a sum of changes. While it is away, the operator
// adds changes to the log, and fetches from there the rows that a flush needs.
type summed interface {
	bytes() int64
	// leave moves the rows to a new log, and forget frees them.
	leave() *spill.Log
	forget()
	// fetchAll adds the log's rows to those in memory.
	fetchAll()
	// repeats reports whether insertions alone are likely to fall on the same rows.
	repeats() bool
}

// noteStates follows the building of a node.
func (g *Graph) noteStates(node plan.Node) {
	switch n := node.(type) {
	case *plan.Scan:
		g.step.Relation = n.Relation
	case *plan.Rolling, *plan.Clock:
		g.step.Timed = true
	}
	for ; g.mode == Maintained && g.noted < len(g.stateful); g.noted++ {
		if s, ok := g.stateful[g.noted].(interface{ addStates() }); ok {
			s.addStates()
		}
	}
}

func (g *Graph) addState(s *State) *State {
	s.graph, s.Step, g.States = g, g.step, append(g.States, s)
	return s
}

func (g *Graph) addWhole(operator stateful, empty func()) *State {
	inputs := markedColumns(slices.Repeat([]bool{true}, len(g.step.Inputs)))
	return g.addState(&State{Name: "rows", WrittenBy: inputs, ReadBy: inputs, MayDrop: true, whole: operator, empty: empty})
}

// Place says where the state is now.
func (s *State) Place() Place { return s.place }

// Whole reports whether a flush that needs any of it loads all.
func (s *State) Whole() bool { return s.whole != nil }

func (s *State) away() bool { return s != nil && s.place != Kept }

// Bytes estimates the memory that it takes now.
func (s *State) Bytes() int64 {
	if s.whole != nil {
		return s.whole.bytes() + s.directoryBytes()
	}
	return s.side.bytes() + s.directoryBytes()
}

func (s *State) directoryBytes() int64 {
	switch {
	case s.log != nil:
		return s.log.Bytes()
	case s.image != nil:
		return s.image.Bytes()
	}
	return 0
}

// KeptBytes estimates the memory that it would take if it were kept. That is 0 if it was loaded as dropped.
func (s *State) KeptBytes() int64 {
	switch {
	case s.place == Kept:
		return s.Bytes()
	case s.log != nil && !s.log.Retracts && s.leftAt > 0:
		return int64(float64(s.keptBytes) * float64(s.log.Size) / float64(s.leftAt))
	case s.log != nil:
		return max(s.keptBytes, s.log.Size)
	}
	return s.keptBytes
}

// FileBytes is the size of its file.
func (s *State) FileBytes() int64 {
	switch {
	case s.log != nil:
		return s.log.Written
	case s.image != nil:
		return s.image.Written
	}
	return 0
}

// Unwritten reports whether a spilled state has gathered enough for Spill to be called again.
func (s *State) Unwritten() bool { return s.log != nil && s.log.Unwritten() }

// Spill moves to a file what is not there yet. After an error nothing is lost.
func (s *State) Spill(create spill.Create) error {
	switch {
	case s.place == Dropped || s.whole != nil && s.place == Spilled:
		return nil
	case s.whole != nil:
		if s.image == nil {
			s.image = &spill.Image{}
		}
		if err := s.image.Write(create, s.whole.save); err != nil {
			s.Release()
			return err
		}
		s.leave(Spilled)
		return nil
	}
	growth := int64(2)
	if s.log != nil && s.log.Size > s.rewriteAt && (s.log.Retracts || s.side.repeats()) {
		if s.comeBack(); s.Bytes() > s.keptBytes*3/2 { // it has grown, and netting gains little
			growth = 4
		}
	}
	if s.log == nil {
		s.log = s.side.leave()
		s.leftAt, s.rewriteAt, s.scanned = s.log.Size, growth*s.log.Size+slackBytes, 0
		s.leave(Spilled)
	}
	return s.log.Write(create)
}

// Drop forgets the state.
func (s *State) Drop() {
	s.leave(Dropped)
	s.Release()
}

func (s *State) leave(to Place) {
	if s.place != Kept {
		s.keptBytes, s.place = s.KeptBytes(), to
		return
	}
	if s.place = to; s.whole == nil {
		s.keptBytes = s.side.bytes()
		s.side.forget()
		return
	}
	if s.graph.asleep == nil {
		s.graph.asleep = map[stateful]*State{}
	}
	s.keptBytes, s.graph.asleep[s.whole] = s.whole.bytes(), s
	s.empty()
}

// Release deletes the file. A spilled state is then dropped.
func (s *State) Release() {
	if s.log != nil {
		s.log.Remove()
	} else if s.image != nil {
		s.image.Remove()
	}
	if s.log, s.image = nil, nil; s.place == Spilled {
		s.place = Dropped
	}
}

var errDropped = errors.New("it was dropped to save memory")

// comeBack brings a state that is away into memory.
func (s *State) comeBack() {
	switch {
	case s.place == Dropped:
		spill.Lose(errDropped)
	case s.whole != nil:
		s.image.Load(s.whole.load, func() { s.graph.work(rowsPerFrame) })
		s.ReadBytes = float64(s.image.Size)
		delete(s.graph.asleep, s.whole)
	default:
		s.side.fetchAll()
	}
	if s.place = Kept; s.whole == nil || s.Returns {
		s.Release()
	}
}

// inPart precedes a read of a side that is away. It reports whether the caller must fetch its rows;
// if not, all are in memory. A flush that has scanned the log many times over does better to load it.
func (s *State) inPart() bool {
	if s.place == Dropped || s.Returns || s.log.Scanned-s.scanned > 8*s.log.Size+16*slackBytes {
		s.comeBack()
	}
	return s.away()
}

// measure follows a flush.
func (s *State) measure() {
	if s.log == nil || s.log.Scanned == s.scanned {
		return
	}
	read := float64(s.log.Scanned - s.scanned)
	if s.scanned = s.log.Scanned; s.ReadBytes > 0 {
		read = 0.8*s.ReadBytes + 0.2*read
	}
	s.ReadBytes = read
}

// Succeed lets a graph stand in for another of an equal plan, by whose nodes readers ask.
func (g *Graph) Succeed(old *Graph) {
	g.Pause = old.Pause
	for i := range g.operators {
		g.operators[i].node = old.operators[i].node
	}
}

func (g *Graph) wake(operator stateful) {
	if s := g.sleeping(operator); s != nil {
		s.comeBack()
	}
}

func (g *Graph) sleeping(operator stateful) *State {
	if len(g.asleep) == 0 {
		return nil
	}
	return g.asleep[operator]
}

// saveOperator writes a dropped state as an empty one.
func (g *Graph) saveOperator(operator stateful, to *saved.Writer) {
	if s := g.sleeping(operator); s != nil && s.place == Spilled {
		s.image.CopyTo(to)
	} else {
		operator.save(to)
	}
}

// cutValue splits one value off a key, and gives it a mark. Equal values have equal marks, and so that
// a log's chunks have narrow ranges, those of times, numbers and texts that end in a count mostly rise with them.
func cutValue(key []byte, t row.Type) (value, rest []byte, mark int64) {
	const nullTag = 0xff
	size := 9
	switch {
	case key[0] == nullTag:
		return key[:1], key[1:], math.MaxInt64
	case t == row.Text:
		size = 1 + bytes.Index(key[1:], []byte{0, 0})
		for _, b := range key[max(1, size-7):size] {
			mark = mark<<8 | int64(b)
		}
		return key[:size+2], key[size+2:], mark
	case t == row.Interval:
		size = 17
	}
	return key[:size], key[size:], int64(binary.BigEndian.Uint64(key[1:]) ^ 1<<63)
}

// appendMarks appends those of the values at the start of a key.
func appendMarks(marks []int64, key []byte, types []row.Type) []int64 {
	for _, t := range types {
		var mark int64
		_, key, mark = cutValue(key, t)
		marks = append(marks, mark)
	}
	return marks
}
