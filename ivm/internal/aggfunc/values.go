package aggfunc

import (
	"cmp"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// values keeps every value of each group, in order. It is a State but for Result.
type values[T cmp.Ordered] struct {
	ranking[T]
	sets []tree[T]
	heap int64
}

// entryBytes allows for leaves that are partly full.
const entryBytes = 28

func (v *values[T]) Append()      { v.sets = append(v.sets, tree[T]{}) }
func (v *values[T]) Bytes() int64 { return 48*int64(cap(v.sets)) + v.heap }

func (v *values[T]) Add(groups []int32, args []row.Vector, weights []int64) {
	arg := &args[0]
	for i, g := range groups {
		if !arg.IsNull(i) {
			v.add(g, v.rank(arg, i), weights[i])
		}
	}
}

// add returns the weight that x had and the one that it has now. If weight is 0, so are they.
func (v *values[T]) add(g int32, x T, weight int64) (old, now int64) {
	if weight == 0 {
		return 0, 0
	}
	if old = v.sets[g].add(x, weight, v.keep); old == 0 {
		v.heap += entryBytes + v.heapBytes(x)
	} else if old+weight == 0 {
		v.heap -= entryBytes + v.heapBytes(x)
	}
	return old, old + weight
}

func (v *values[T]) Clear(g int32) {
	for x := range v.sets[g].all {
		v.heap -= entryBytes + v.heapBytes(x)
	}
	v.sets[g] = tree[T]{}
}

func (v *values[T]) Save(to *saved.Writer, g int32) {
	for x, weight := range v.sets[g].all {
		to.Int(weight)
		v.save(to, x)
	}
	to.Int(0)
}

func (v *values[T]) Load(from *saved.Reader, g int32) {
	for weight := from.Int(); weight != 0; weight = from.Int() {
		v.add(g, v.load(from), weight)
	}
}

// keyValues returns values for keys that the caller builds, and does not reuse.
func keyValues() values[string] {
	r := textRanking(row.Text)
	r.keep = func(key string) string { return key }
	return values[string]{ranking: r}
}

func isText(t row.Type) bool { return t == row.Text || t == row.Interval }
