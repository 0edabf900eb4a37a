package arrive

import (
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/pairing"
	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

const (
	// matchesMax is the most partners that a row is paired with one by one; scanMax is that for a box of several keys.
	matchesMax = 64
	scanMax    = 1024
)

// Join pairs each change with the other side as it stands, earlier changes included,
// so that the results add up to ΔA⋈B + A⋈ΔB + ΔA⋈ΔB. A side that is made of tables is
// copied. Of any other side nothing is known but what the condition says of it.
type Join struct {
	*pairing.Join
	// Copied means that out wants the join of the tables as they are loaded.
	Copied bool

	phase *Phase
	sides [2]joinSide
	pairs *row.Batch
	// checked is out, behind the part of the condition that is not keys.
	checked, out Sink
	key          []byte
	joined       []row.Value
	partner      []ranges.Range
}

type joinSide struct {
	join           *Join
	side           int
	needs          []bool
	programs       []*expr.Program
	copies, loaded bool
	rows           pairing.Index
	// hull holds every row that the side has had since it was loaded.
	hull   ranges.Box
	keys   []row.Vector
	values []row.Value
	cols   []ranges.Range
}

// NewJoin returns the operator of a node. For each side it takes the needed columns and whether it is made of tables.
func NewJoin(phase *Phase, n *plan.Join, needs [2][]bool, copies [2]bool, out Sink) *Join {
	j := &Join{Join: pairing.New(n), phase: phase, pairs: row.NewBatch(n.Schema()), checked: out, out: out, key: []byte{}}
	for _, condition := range j.Rest {
		j.checked = NewFilter(condition, n.Schema(), j.checked)
	}
	for side := range j.sides {
		s := &j.sides[side]
		*s = joinSide{join: j, side: side, needs: needs[side], copies: copies[side], keys: make([]row.Vector, len(j.Keys[side]))}
		for _, key := range j.Keys[side] {
			s.programs = append(s.programs, expr.Compile(key))
		}
	}
	return j
}

// Input returns the sink of a side.
func (j *Join) Input(side int) Sink { return &j.sides[side] }

// Unload comes before the tables are loaded.
func (j *Join) Unload() {
	for side := range j.sides {
		j.sides[side].lose()
		j.sides[side].loaded = j.sides[side].copies
	}
}

func (s *joinSide) lose() { s.loaded, s.rows, s.hull = false, pairing.Index{}, ranges.Box{} }

func (j *Join) quiet() bool { return j.phase.Loading && !j.Copied }

func (s *joinSide) Rows(b *row.Batch) {
	j := s.join
	for k, program := range s.programs {
		keys, _ := program.Eval(b)
		s.keys[k] = *keys
	}
	for i, weight := range b.Weights {
		s.values, j.key = pairing.Masked(b, i, s.needs, s.values), ivm.AppendKey(j.key[:0], s.keys, i)
		if s.loaded {
			s.rows.Add(j.key, s.values, weight)
			s.hull.AbsorbRow(s.values, max(weight, 0))
		}
		if !j.quiet() && !s.pairExactly(i, weight) {
			box := ranges.OfRow(s.values, max(weight, -weight), s.cols)
			s.cols = box.Cols
			s.pairBox(box, weight < 0)
		}
	}
	if j.flush(); len(s.rows.All) > TableRowsMax {
		s.lose()
	}
}

// pairExactly is the quick way for the row in s.values. It returns false if it does not apply.
func (s *joinSide) pairExactly(i int, weight int64) bool {
	j, other := s.join, &s.join.sides[1-s.side]
	if !other.loaded || j.Keeps(other.side) || j.Keeps(s.side) && len(j.Rest) > 0 {
		return false
	}
	partners := other.rows.With(j.key)
	if j.NeverMatches(s.keys, i) {
		partners = nil
	}
	if j.Pairs() && len(partners) > matchesMax {
		return false
	}
	for p := 0; p < len(partners) && j.Pairs(); p++ {
		left, right := s.values, partners[p].Values
		if s.side == 1 {
			left, right = right, left
		}
		j.add(left, right, weight*partners[p].Weight)
	}
	if j.Keeps(s.side) && (len(partners) > 0) == (j.Kind == plan.SemiJoin) {
		j.add(s.values, nil, weight)
	}
	return true
}

func (j *Join) add(left, right []row.Value, weight int64) {
	j.joined = append(append(j.joined[:0], left...), right...)
	j.joined = append(j.joined, make([]row.Value, len(j.pairs.Cols)-len(j.joined))...)
	if j.pairs.AppendRow(j.joined, weight); j.pairs.Len() == row.BatchRows {
		j.flush()
	}
}

func (j *Join) flush() {
	if j.pairs.Len() > 0 {
		j.checked.Rows(j.pairs)
		j.pairs.Truncate(0)
	}
}

func (s *joinSide) Box(box ranges.Box, goes bool) {
	if s.lose(); !s.join.quiet() {
		s.pairBox(box, goes)
	}
}

func (s *joinSide) pairBox(box ranges.Box, goes bool) {
	j, other := s.join, &s.join.sides[1-s.side]
	var matches pairing.Matches
	partners, limit := other.rows.All, scanMax
	key, single := j.Key(s.side, box.Cols, j.key)
	if j.key = key; single {
		partners, limit = other.rows.With(key), matchesMax
	}
	switch {
	case !other.loaded:
		s.meet(box, goes, j.Unknown(other.side), nil, &matches)
	case len(partners) > limit:
		s.meet(box, goes, ranges.Box{Rows: other.hull.Rows.Possibly(), Cols: other.hull.Cols}, nil, &matches)
	default:
		for _, e := range partners {
			partner := ranges.OfRow(e.Values, e.Weight, j.partner)
			j.partner = partner.Cols
			s.meet(box, goes, partner, e, &matches)
		}
	}
	if !j.Keeps(s.side) {
		return
	}
	if box.Rows = j.CountAlone(box.Rows, matches); box.Rows.High > 0 {
		j.out.Box(j.Alone(s.side, box), goes)
	}
}

// meet pairs a change with some rows of the other side, which are those of entry unless that is nil.
func (s *joinSide) meet(box ranges.Box, goes bool, partner ranges.Box, entry *pairing.Entry, matches *pairing.Matches) {
	j := s.join
	pairs := j.Matching(j.Beside(s.side, box, partner))
	if matches.Note(pairs.Rows); pairs.Rows.High == 0 {
		return
	}
	if j.Pairs() {
		j.out.Box(pairs, goes)
	}
	if !j.Keeps(1 - s.side) {
		return
	}
	// The partners may gain their first match, or lose their last. While matches only come, that happens once.
	if entry != nil && !goes && entry.Mark == j.phase.Epoch {
		return
	}
	if entry != nil {
		if entry.Mark = j.phase.Epoch; goes {
			entry.Mark = 0
		}
	}

	lone := ranges.Box{Rows: partner.Rows.Possibly(), Cols: slices.Clone(j.Side(1-s.side, pairs))}
	j.out.Box(j.Alone(1-s.side, lone), goes == (j.Kind == plan.SemiJoin))
}
