package operator

import (
	"maps"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

const (
	causesMax     = 16
	causeBytesMax = 300
)

// Faults is a multiset of the causes for which rows were left out. Retracting
// such a row takes its cause away again. Past causesMax, causes are only counted.
type Faults struct {
	named   map[string]int64
	unnamed int64
}

func (f *Faults) add(cause string, weight int64) {
	if len(cause) > causeBytesMax {
		cause = strings.ToValidUTF8(cause[:causeBytesMax], "") + "..."
	}
	// While some rows are unnamed, a cause that looks new may be one of theirs.
	if _, known := f.named[cause]; !known && (f.unnamed != 0 || len(f.named) >= causesMax) {
		f.unnamed += weight
		return
	}
	if f.named == nil {
		f.named = map[string]int64{}
	}
	if f.named[cause] += weight; f.named[cause] == 0 {
		delete(f.named, cause)
	}
}

// Summary returns the number of rows left out, and the commonest cause.
func (f *Faults) Summary() (rows int64, cause string) {
	rows = f.unnamed
	var most int64
	for c, n := range f.named {
		if rows += n; n > most || n == most && c < cause {
			most, cause = n, c
		}
	}
	switch {
	case rows <= 0:
		return 0, ""
	case cause == "":
		return rows, "an expression failed"
	}
	return rows, cause
}

func (f *Faults) save(to *saved.Writer) {
	for _, cause := range slices.Sorted(maps.Keys(f.named)) {
		to.Int(f.named[cause])
		to.Text(cause)
	}
	to.Int(0)
	to.Int(f.unnamed)
}

func (f *Faults) load(from *saved.Reader) {
	for n := from.Int(); n != 0; n = from.Int() {
		f.add(from.Text(), n)
	}
	f.unnamed += from.Int()
}

// failedRows marks rows of one batch. It is empty while none has failed.
type failedRows []bool

func (r failedRows) has(i int) bool { return len(r) > 0 && r[i] }

// mark counts each row once, under the first cause that it meets.
func (r *failedRows) mark(rowFaults []expr.Fault, weights []int64, faults *Faults) {
	if len(rowFaults) > 0 && len(*r) == 0 {
		*r = append(*r, make([]bool, len(weights))...)
	}
	for _, f := range rowFaults {
		if !(*r)[f.Row] {
			(*r)[f.Row] = true
			faults.add(f.Cause, weights[f.Row])
		}
	}
}
