package expr

import "github.com/crocoedge/crocoedge/internal/row"

// What makes a form is marked noinline, or each function of SQL would get its own copy of the closures.

// carrier ties an SQL type to the Go type that holds it in vectors and values.
type carrier[T any] struct {
	sql    row.Type
	column func(*row.Vector) []T
	unbox  func(row.Value) T
	box    func(T) row.Value
}

var (
	boolean   = intCarrier(row.Bool)
	bigint    = intCarrier(row.Int)
	timestamp = intCarrier(row.Timestamp)
	date      = intCarrier(row.Date)
	text      = stringCarrier(row.Text)
	interval  = stringCarrier(row.Interval)
	double    = &carrier[float64]{row.Float, func(v *row.Vector) []float64 { return v.Floats }, row.Value.Float, row.FloatValue}
)

func intCarrier(t row.Type) *carrier[int64] {
	return &carrier[int64]{
		sql:    t,
		column: func(v *row.Vector) []int64 { return v.Ints },
		unbox:  func(v row.Value) int64 { return v.I },
		box:    func(i int64) row.Value { return row.Value{Type: t, I: i} },
	}
}

func stringCarrier(t row.Type) *carrier[string] {
	return &carrier[string]{
		sql:    t,
		column: func(v *row.Vector) []string { return v.Texts },
		unbox:  func(v row.Value) string { return v.S },
		box:    func(s string) row.Value { return row.Value{Type: t, S: s} },
	}
}

func unpack(packed string) row.Span { return row.Value{S: packed}.Span() }

func pack(s row.Span) string { return row.IntervalValue(s).S }

func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// total1 makes a form of a function that cannot fail.
//
//go:noinline
func total1[A, R any](a *carrier[A], r *carrier[R], f func(A) R) *form {
	return (&form{
		params: []row.Type{a.sql},
		result: r.sql,
		scalar: func(args []row.Value) (row.Value, error) { return r.box(f(a.unbox(args[0]))), nil },
		kernel: func(n *node) {
			xs, out := a.column(n.in[0]), r.column(&n.out)
			for i := range out {
				if !n.out.IsNull(i) {
					out[i] = f(xs[i])
				}
			}
		},
	}).safe()
}

func total2[A, B, R any](a *carrier[A], b *carrier[B], r *carrier[R], f func(A, B) R) *form {
	return (&form{
		params: []row.Type{a.sql, b.sql},
		result: r.sql,
		scalar: func(args []row.Value) (row.Value, error) { return r.box(f(a.unbox(args[0]), b.unbox(args[1]))), nil },
		kernel: func(n *node) {
			xs, ys, out := a.column(n.in[0]), b.column(n.in[1]), r.column(&n.out)
			for i := range out {
				if !n.out.IsNull(i) {
					out[i] = f(xs[i], ys[i])
				}
			}
		},
	}).safe()
}

// partial1 makes a form of a function that may fail, or give NULL by errNull.
//
//go:noinline
func partial1[A, R any](a *carrier[A], r *carrier[R], f func(A) (R, error)) *form {
	return &form{
		params: []row.Type{a.sql},
		result: r.sql,
		scalar: func(args []row.Value) (row.Value, error) {
			v, err := f(a.unbox(args[0]))
			return r.box(v), err
		},
		kernel: func(n *node) {
			xs, out := a.column(n.in[0]), r.column(&n.out)
			for i := range out {
				if n.out.IsNull(i) {
					continue
				}
				var err error
				if out[i], err = f(xs[i]); err != nil {
					n.fail(i, err)
				}
			}
		},
	}
}

//go:noinline
func partial2[A, B, R any](a *carrier[A], b *carrier[B], r *carrier[R], f func(A, B) (R, error)) *form {
	return &form{
		params: []row.Type{a.sql, b.sql},
		result: r.sql,
		scalar: func(args []row.Value) (row.Value, error) {
			v, err := f(a.unbox(args[0]), b.unbox(args[1]))
			return r.box(v), err
		},
		kernel: func(n *node) {
			xs, ys, out := a.column(n.in[0]), b.column(n.in[1]), r.column(&n.out)
			for i := range out {
				if n.out.IsNull(i) {
					continue
				}
				var err error
				if out[i], err = f(xs[i], ys[i]); err != nil {
					n.fail(i, err)
				}
			}
		},
	}
}

// boxed makes a form that works on row.Values: slower, but for any number of arguments.
func boxed(result row.Type, f func([]row.Value) (row.Value, error), params ...row.Type) *form {
	return &form{params: params, result: result, scalar: f, kernel: runBoxed}
}

func runBoxed(n *node) {
	for i := range n.rows {
		if n.out.IsNull(i) {
			continue
		}
		switch v, err := n.form.scalar(n.arguments(i)); {
		case err != nil:
			n.fail(i, err)
		case v.IsNull():
			n.setNull(i)
		default:
			n.set(i, v)
		}
	}
}

// hopeful puts a loop over whole columns before a function's own kernel, which
// runs only if the loop cannot vouch for every row, as when one may overflow.
//
//go:noinline
func hopeful(f *form, loop func(n *node) (sure bool)) *form {
	careful := f.kernel
	f.kernel = func(n *node) {
		if !loop(n) {
			careful(n)
		}
	}
	return f
}

// looping replaces the kernel of a function that cannot fail with a loop over whole columns.
func looping[T, R any](f *form, a *carrier[T], r *carrier[R], loop func(out []R, xs, ys []T)) *form {
	f.kernel = func(n *node) { loop(r.column(&n.out), a.column(n.in[0]), a.column(n.in[1])) }
	return f
}
