package operator

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/index"
)

// joinSide computes and holds what a join needs of one input.
type joinSide struct {
	input output
	// tracked means that the output depends on whether each of this side's rows has a match.
	tracked bool

	filter *expr.Program
	keys   []*expr.Program
	// terms are the stored columns. bounds has the column of each bound's term.
	terms      []joinTerm
	programs   []*expr.Program
	schema     row.Schema
	bounds     []int
	searchable []bool
	// shown and checked say which stored columns go to the output and to the residual.
	shown, checked []joinColumn

	rows *index.Rows
	// matches is by row. It has the weight of the row's matches or, left of an ASOF join, the id of its match.
	matches []int64
	horizon *joinHorizon
	resting *restingSide

	// These describe the batch last evaluated.
	cols, keyCols, shifted []row.Vector
	excluded               []bool
	groups                 []int32
}

// joinColumn pairs a stored column with its place among the columns of both sides.
type joinColumn struct{ stored, joined int }

// column returns where a term is stored, adding it if it is new.
func (s *joinSide) column(t joinTerm) int {
	at := slices.IndexFunc(s.terms, func(have joinTerm) bool { return have.shift == t.shift && expr.Equal(have.expr, t.expr) })
	if at >= 0 {
		return at
	}
	s.terms, s.programs = append(s.terms, t), append(s.programs, expr.Compile(t.expr))
	s.schema = append(s.schema, row.Column{Type: t.expr.Type})
	s.cols, s.shifted = append(s.cols, row.Vector{}), append(s.shifted, row.Vector{})
	return len(s.terms) - 1
}

// columns stores the wanted columns of the input, whose first is at offset among those of both sides.
func (s *joinSide) columns(input row.Schema, wanted []bool, offset int) (columns []joinColumn) {
	for c, column := range input {
		if wanted[c] {
			columns = append(columns, joinColumn{s.column(joinTerm{expr: expr.Column(c, column.Type)}), offset + c})
		}
	}
	return columns
}

// compile prepares the side's part of the condition, and returns the input columns that the side reads.
func (s *joinSide) compile(c *joinCondition, side, width int) []bool {
	reads := make([]bool, width)
	if filter := conjunction(c.filters[side]); filter != nil {
		filter.MarkColumns(reads)
		s.filter = expr.Compile(filter)
	}
	for _, key := range c.keys {
		key.exprs[side].MarkColumns(reads)
		s.keys = append(s.keys, expr.Compile(key.exprs[side]))
	}
	for _, b := range c.bounds {
		s.bounds = append(s.bounds, s.column(b.terms[side]))
	}
	for _, t := range s.terms {
		t.expr.MarkColumns(reads)
	}
	s.keyCols, s.searchable = make([]row.Vector, len(c.keys)), c.searchable(side)
	return reads
}

// evaluate computes a batch's keys and terms, and excludes the rows that can match nothing.
// A row on which the side's own part of the condition fails is one fault, whatever the other side holds.
func (s *joinSide) evaluate(b *row.Batch, keys []joinKey, faults *Faults) {
	s.excluded = append(s.excluded[:0], make([]bool, b.Len())...)
	if s.filter != nil {
		verdicts := s.run(s.filter, b, faults)
		for i := range s.excluded {
			s.excluded[i] = !verdicts.True(i)
		}
	}
	for k, program := range s.keys {
		if s.keyCols[k] = *s.run(program, b, faults); !keys[k].nullsMatch {
			s.excludeNulls(&s.keyCols[k])
		}
	}
	for c, program := range s.programs {
		if s.cols[c] = *s.run(program, b, faults); !s.terms[c].shift.IsNull() {
			s.shift(c)
		}
	}
	for _, c := range s.bounds {
		s.excludeNulls(&s.cols[c])
	}
}

func (s *joinSide) run(program *expr.Program, b *row.Batch, faults *Faults) *row.Vector {
	values, rowFaults := program.Eval(b)
	for _, f := range rowFaults {
		if !s.excluded[f.Row] {
			s.excluded[f.Row] = true
			faults.add(f.Cause, b.Weights[f.Row])
		}
	}
	return values
}

func (s *joinSide) excludeNulls(v *row.Vector) {
	for i, null := range v.Nulls {
		s.excluded[i] = s.excluded[i] || null
	}
}

func (s *joinSide) shift(c int) {
	from, to, by := &s.cols[c], &s.shifted[c], s.terms[c].shift
	to.Ints, to.Floats = to.Ints[:0], to.Floats[:0]
	for _, x := range from.Ints {
		to.Ints = append(to.Ints, shiftedInt(x, by.I))
	}
	for _, x := range from.Floats {
		to.Floats = append(to.Floats, x+by.Float())
	}
	from.Ints, from.Floats = to.Ints, to.Floats
}

// compareBounds orders rows so that every searchable term rises.
func (s *joinSide) compareBounds(a, b int32) int {
	for k, c := range s.bounds {
		if s.searchable[k] {
			if order := index.Compare(&s.rows.Cols[c], a, &s.rows.Cols[c], b); order != 0 {
				return order
			}
		}
	}
	return 0
}

// compareShown gives 0 for rows that look the same in the output.
func (s *joinSide) compareShown(a, b int32) int {
	for _, c := range s.shown {
		if order := index.CompareSpellings(&s.rows.Cols[c.stored], a, b); order != 0 {
			return order
		}
	}
	return 0
}

// growMatches makes room in matches for every row.
func (s *joinSide) growMatches() {
	if ids := int(s.rows.IDs()); ids > len(s.matches) {
		s.matches = append(s.matches, make([]int64, ids-len(s.matches))...)
	}
}

func (s *joinSide) commit(id int32) {
	isNew := s.rows.Weight(id) <= 0 && s.rows.Change(id) > 0
	if s.rows.Commit(id); isNew && s.horizon != nil {
		for _, q := range s.horizon.queues {
			q.Push(id)
		}
	}
}

func (s *joinSide) commitAll(g *Graph) {
	for _, id := range s.rows.Pending() {
		g.work(1)
		s.commit(id)
	}
}
