package aggfunc

import (
	"cmp"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// distinct gives another State each combination of arguments once, for as long as its weight is positive.
type distinct[T cmp.Ordered] struct {
	seen   values[T]
	inner  State
	encode func(args []row.Vector, i int) (x T, ok bool)
	decode func(x T, buf []row.Value) []row.Value

	groups  []int32
	changes *row.Batch
	buf     []row.Value
}

func newDistinct(call plan.Call, inner State) State {
	schema := argumentSchema(call)
	switch t := schema[0].Type; {
	case len(schema) > 1 || call.Func == "single" || call.Func == "first":
		return distinctRows(schema, inner)
	case isText(t):
		return distinctValues(textRanking(t), schema, inner)
	default:
		return distinctValues(wordRanking(t), schema, inner)
	}
}

func argumentSchema(call plan.Call) row.Schema {
	schema := make(row.Schema, len(call.Args))
	for i, arg := range call.Args {
		schema[i].Type = arg.Type
	}
	return schema
}

// distinctValues is for one argument, of a function that passes over NULLs.
func distinctValues[T cmp.Ordered](r ranking[T], schema row.Schema, inner State) State {
	return &distinct[T]{
		seen: values[T]{ranking: r}, inner: inner, changes: row.NewBatch(schema),
		encode: func(args []row.Vector, i int) (x T, ok bool) {
			if args[0].IsNull(i) {
				return x, false
			}
			return r.rank(&args[0], i), true
		},
		decode: func(x T, buf []row.Value) []row.Value { return append(buf, r.value(x)) },
	}
}

func distinctRows(schema row.Schema, inner State) State {
	var key []byte
	return &distinct[string]{
		seen: keyValues(), inner: inner, changes: row.NewBatch(schema),
		encode: func(args []row.Vector, i int) (string, bool) {
			key = keys.Append(key[:0], args, i)
			return string(key), true
		},
		decode: func(key string, buf []row.Value) []row.Value {
			buf, _, _ = keys.Decode(buf, key, schema)
			return buf
		},
	}
}

func (d *distinct[T]) Add(groups []int32, args []row.Vector, weights []int64) {
	d.groups = d.groups[:0]
	d.changes.Truncate(0)
	for i, g := range groups {
		x, ok := d.encode(args, i)
		if !ok {
			continue
		}
		if old, now := d.seen.add(g, x, weights[i]); old > 0 != (now > 0) {
			d.groups, d.buf = append(d.groups, g), d.decode(x, d.buf[:0])
			d.changes.AppendRow(d.buf, int64(cmp.Compare(now, old)))
		}
	}
	d.inner.Add(d.groups, d.changes.Cols, d.changes.Weights)
}

func (d *distinct[T]) Result(g int32) (row.Value, error) { return d.inner.Result(g) }
func (d *distinct[T]) Bytes() int64                      { return d.seen.Bytes() + d.inner.Bytes() }

func (d *distinct[T]) Append() {
	d.seen.Append()
	d.inner.Append()
}

func (d *distinct[T]) Clear(g int32) {
	d.seen.Clear(g)
	d.inner.Clear(g)
}

func (d *distinct[T]) Save(to *saved.Writer, g int32) {
	d.seen.Save(to, g)
	d.inner.Save(to, g)
}

func (d *distinct[T]) Load(from *saved.Reader, g int32) {
	d.seen.Load(from, g)
	d.inner.Load(from, g)
}
