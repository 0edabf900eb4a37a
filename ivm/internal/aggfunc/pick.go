package aggfunc

import (
	"bytes"
	"errors"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// newPick builds the functions that give the value of a group's first row, in the order that the call spells out.
func newPick(call plan.Call, appendOnly bool) State {
	var required []int
	switch call.Func {
	case "any_value":
		required = []int{0}
	case "arg_min", "arg_max":
		required = []int{0, 1}
	case "arg_min_null", "arg_max_null":
		required = []int{1}
	}
	switch s, ok := newSorter(call, required...); {
	case !ok:
		return nil
	case appendOnly:
		return &firstRow{sorter: s}
	default:
		return &sortedRows{keyValues(), s}
	}
}

// firstRow is sortedRows for rows that are never retracted.
type firstRow struct {
	sorter sorter
	first  [][]byte
	heap   int64
}

func (f *firstRow) Add(groups []int32, args []row.Vector, weights []int64) {
	for i, g := range groups {
		if weights[i] > 0 && f.sorter.encode(args, i) && (len(f.first[g]) == 0 || bytes.Compare(f.sorter.entry, f.first[g]) < 0) {
			f.set(g, append(f.first[g][:0], f.sorter.entry...))
		}
	}
}

func (f *firstRow) set(g int32, entry []byte) {
	f.heap += int64(cap(entry) - cap(f.first[g]))
	f.first[g] = entry
}

func (f *firstRow) Result(g int32) (row.Value, error) {
	return f.sorter.decode(string(f.first[g])), nil
}
func (f *firstRow) Append()                          { f.first = append(f.first, nil) }
func (f *firstRow) Clear(g int32)                    { f.set(g, nil) }
func (f *firstRow) Bytes() int64                     { return 24*int64(cap(f.first)) + f.heap }
func (f *firstRow) Save(to *saved.Writer, g int32)   { to.Text(string(f.first[g])) }
func (f *firstRow) Load(from *saved.Reader, g int32) { f.set(g, []byte(from.Text())) }

var errManyRows = errors.New("more than one row returned by a subquery used as an expression: scalar subqueries can only return a single row")

// single is the value of a scalar subquery.
type single struct{ sortedRows }

func newSingle(call plan.Call, _ bool) State {
	if s, ok := newSorter(call); ok && len(call.Args) == 1 {
		return &single{sortedRows{keyValues(), s}}
	}
	return nil
}

func (s *single) Result(g int32) (row.Value, error) {
	if s.sets[g].total() > 1 {
		return row.Value{}, errManyRows
	}
	return s.sortedRows.Result(g)
}
