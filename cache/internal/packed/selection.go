package packed

import (
	"errors"
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
)

// mostWordsTested is the largest dictionary on which a test is worked out before any row is read.
const mostWordsTested = 4096

var errNotKept = errors.New("a column is not in the cache")

// Selection is rows of a table as of one moment. It has all that were asked for, and may have others.
type Selection struct {
	table    *Table
	chunks   []*chunk
	from, to int64
	tests    []wordTest
}

// wordTest says which words of a column's dictionary are wanted.
type wordTest struct {
	column int
	passes []bool
}

// Select returns the rows with a time in [from, to) that pass some tests, none of which can fail.
func (t *Table) Select(from, to int64, tests []*expr.Expr) *Selection {
	s := t.selection(nil, from, to)
	for _, k := range t.chunks {
		if s.allTimes() || k.last >= from && (k.first < to || to == math.MaxInt64) {
			s.chunks = append(s.chunks, k)
		}
	}
	for _, test := range tests {
		used := make([]bool, len(t.schema))
		test.MarkColumns(used)
		c := slices.Index(used, true)
		if c < 0 || slices.Contains(used[c+1:], true) || t.schema[c].Type != row.Text {
			continue
		}
		if texts := t.words[c].texts; len(texts) > 0 && len(texts) <= mostWordsTested {
			words := &row.Batch{Cols: make([]row.Vector, c+1), Weights: make([]int64, len(texts))}
			words.Cols[c] = row.Vector{Type: row.Text, Texts: texts}
			verdicts, _ := expr.Compile(test).Eval(words)
			passes := make([]bool, len(texts))
			for i := range passes {
				passes[i] = verdicts.True(i)
			}
			s.tests = append(s.tests, wordTest{c, passes})
		}
	}
	return s
}

func (t *Table) selection(chunks []*chunk, from, to int64) *Selection {
	return &Selection{table: t, chunks: chunks, from: from, to: to}
}

func (s *Selection) allTimes() bool { return s.from == math.MinInt64 && s.to == math.MaxInt64 }

// Read passes the rows to take in order, with the columns in needs.
func (s *Selection) Read(needs []bool, take func(*row.Batch) error) error {
	t := s.table
	for c, needed := range needs {
		if needed && !t.kept[c] {
			return errNotKept
		}
	}
	b := row.NewBatch(t.schema)
	var picks []int32
	var values []int64
	for _, k := range s.chunks {
		picks, values = s.pick(k, picks, values)
		if b.Len() > 0 && b.Len()+len(picks) > row.BatchRows {
			if err := take(b); err != nil {
				return err
			}
			b.Truncate(0)
		}
		for c, needed := range needs {
			if needed {
				values = t.appendValues(&b.Cols[c], c, &k.columns[c], picks, values)
			}
		}
		b.Weights = slices.Grow(b.Weights, len(picks))
		for range picks {
			b.Weights = append(b.Weights, 1)
		}
	}
	if b.Len() == 0 {
		return nil
	}
	return take(b)
}

// pick lists the rows of a chunk that may be wanted. It returns values for its memory.
func (s *Selection) pick(k *chunk, picks []int32, values []int64) ([]int32, []int64) {
	picks = everyRow(picks, k.rows)
	for _, test := range s.tests {
		if c := &k.columns[test.column]; c.nulls == nil {
			values = c.read(values[:0], picks)
			kept := 0
			for i, word := range values {
				if picks[kept] = picks[i]; test.passes[word] {
					kept++
				}
			}
			picks = picks[:kept]
		}
	}
	if time := s.table.time; time >= 0 && !s.allTimes() && (k.first < s.from || k.last >= s.to) {
		values = k.columns[time].read(values[:0], picks)
		kept := 0
		for i, at := range values {
			if picks[kept] = picks[i]; at >= s.from && (at < s.to || s.to == math.MaxInt64) {
				kept++
			}
		}
		picks = picks[:kept]
	}
	return picks, values
}

func (t *Table) appendValues(to *row.Vector, c int, from *column, picks []int32, values []int64) []int64 {
	to.Nulls = from.readNulls(to.Nulls, to.Len(), picks)
	switch {
	case to.Type == row.Float:
		values, to.Floats = from.read(values[:0], picks), slices.Grow(to.Floats, len(picks))
		for _, bits := range values {
			to.Floats = append(to.Floats, math.Float64frombits(uint64(bits)))
		}
	case isText(to.Type):
		values, to.Texts = from.read(values[:0], picks), slices.Grow(to.Texts, len(picks))
		for _, word := range values {
			to.Texts = append(to.Texts, t.words[c].texts[word])
		}
		if d := &t.words[c]; to.Type == row.Text && len(to.Nulls) == 0 && len(d.texts) <= row.MaxCodes {
			to.Codes, to.Dictionary = slices.Grow(to.Codes, len(picks)), d.id
			for _, word := range values {
				to.Codes = append(to.Codes, int32(word))
			}
		}
	default:
		to.Ints = from.read(to.Ints, picks)
	}
	return values
}
