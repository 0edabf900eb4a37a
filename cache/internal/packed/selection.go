package packed

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
)

// mostWordsTested is the largest dictionary on which a test is worked out before any row is read.
const mostWordsTested = 4096

var errNotKept = errors.New("a column is not in the cache")

// Selection is rows of a table as of one moment.
type Selection struct {
	// Untested lists the tests that it leaves to its reader.
	Untested []*expr.Expr

	table    *Table
	chunks   []*chunk
	from, to int64
	tests    []wordTest
}

// wordTest says which words of a column's dictionary are wanted.
type wordTest struct {
	column     int
	passes     []bool
	passesNull bool
}

// Select returns the rows with a time in [from, to) that pass some tests, none of which can fail.
// Unless that is all times, the table must have them, and a NULL is not among them.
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
		if c < 0 || slices.Contains(used[c+1:], true) || t.schema[c].Type != row.Text || len(t.words[c].texts) > mostWordsTested {
			s.Untested = append(s.Untested, test)
			continue
		}
		count := len(t.words[c].texts)
		words := &row.Batch{Cols: make([]row.Vector, c+1), Weights: make([]int64, count+1)}
		words.Cols[c] = row.Vector{Type: row.Text, Texts: slices.Clip(t.words[c].texts)}
		words.Cols[c].Append(row.Value{})
		verdicts, _ := expr.Compile(test).Eval(words)
		passes := make([]bool, count)
		for i := range passes {
			passes[i] = verdicts.True(i)
		}
		s.tests = append(s.tests, wordTest{c, passes, verdicts.True(count)})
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
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	b := w.batchOf(t.schema)
	for _, k := range s.chunks {
		w.picks, w.values = s.pick(k, w.picks, w.values)
		for left := w.picks; len(left) > 0; {
			picks := left[:min(len(left), batchRows-b.Len())]
			for c, needed := range needs {
				if needed {
					w.values = t.appendValues(&b.Cols[c], c, &k.columns[c], picks, w.values)
				}
			}
			if left, b.Weights = left[len(picks):], ones[:b.Len()+len(picks)]; b.Len() < batchRows {
				continue
			}
			if err := take(b); err != nil {
				return err
			}
			b.Truncate(0)
		}
	}
	if b.Len() == 0 {
		return nil
	}
	return take(b)
}

// batchRows is small because each operator of a query allocates for its longest batch, which is most of what a short query costs.
const batchRows = 256

var ones = slices.Repeat([]int64{1}, batchRows)

type workspace struct {
	batch  row.Batch
	picks  []int32
	values []int64
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (w *workspace) batchOf(schema row.Schema) *row.Batch {
	b := &w.batch
	b.Cols = slices.Grow(b.Cols[:0], len(schema))[:len(schema)]
	for c, column := range schema {
		b.Cols[c].Type = column.Type
	}
	b.Truncate(0)
	return b
}

// pick lists the wanted rows of a chunk. It returns values for its memory.
func (s *Selection) pick(k *chunk, picks []int32, values []int64) ([]int32, []int64) {
	picks = everyRow(picks, k.rows)
	if time := s.table.time; !s.allTimes() && (k.first < s.from || k.last >= s.to || k.columns[time].nulls != nil) {
		c, kept := &k.columns[time], 0
		values = c.read(values[:0], picks)
		for i, at := range values {
			if picks[kept] = picks[i]; at >= s.from && (at < s.to || s.to == math.MaxInt64) && (c.nulls == nil || !c.nulls[i]) {
				kept++
			}
		}
		picks = picks[:kept]
	}
	for _, test := range s.tests {
		c, kept := &k.columns[test.column], 0
		values = c.read(values[:0], picks)
		for i, word := range values {
			passes := test.passes[word]
			if c.nulls != nil && c.nulls[picks[i]] {
				passes = test.passesNull
			}
			if picks[kept] = picks[i]; passes {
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
