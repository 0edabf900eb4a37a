package report

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

// Print writes the result a row at a time; now is in microseconds since 1970. It
// leaves Warnings to the caller, for standard error. CSV has no place for bounds.
func (r *Result) Print(w io.Writer, f Format, now int64) error {
	out := bufio.NewWriter(w) // It keeps the first error for Flush.
	switch f {
	case Table:
		r.printTable(out, now)
	case JSON:
		r.printJSON(out)
	case CSV:
		r.printCSV(out, true)
	default:
		return unknownFormat(f)
	}
	return out.Flush()
}

func (r *Result) rowCount() int {
	if r.Rows == nil {
		return 0
	}
	return r.Rows.Len()
}

// rows yields each row in the same memory.
func (r *Result) rows() iter.Seq2[int, []row.Value] {
	return func(yield func(int, []row.Value) bool) {
		var values []row.Value
		for i := range r.rowCount() {
			if values = r.Rows.Row(i, values); !yield(i, values) {
				return
			}
		}
	}
}

// boundAt returns bounds[i][k], with NULL for a side that is missing or not finite.
func boundAt(bounds [][]Bound, i, k int) Bound {
	if i >= len(bounds) || k >= len(bounds[i]) {
		return Bound{}
	}
	finite := func(v row.Value) row.Value {
		if f := v.Float(); math.IsInf(f, 0) || math.IsNaN(f) {
			return row.Value{}
		}
		return v
	}
	return Bound{Low: finite(bounds[i][k].Low), High: finite(bounds[i][k].High)}
}

// comma appends the separator that goes before item i of a list.
func comma(to []byte, i int) []byte {
	if i == 0 {
		return to
	}
	return append(to, ',')
}

func (r *Result) printJSON(out *bufio.Writer) {
	b := []byte(`{"columns":[`)
	for c, column := range r.Columns {
		b = row.AppendJSONString(comma(b, c), column.Name)
	}
	_, _ = out.Write(append(b, `],"rows":[`...))
	for i, values := range r.rows() {
		b = append(comma(b[:0], i), '[')
		for c, v := range values {
			b = row.AppendJSON(comma(b, c), v)
		}
		if _, err := out.Write(append(b, ']')); err != nil {
			return
		}
	}
	fmt.Fprintf(out, `],"exact":%t,"as_of":"%s"`, r.Exact, row.TimestampValue(r.AsOf))
	if !r.Exact {
		r.printJSONBounds(out, "bounds", r.Bounds)
	}
	if r.Unseen != nil {
		r.printJSONBounds(out, "unseen_bounds", r.Unseen)
	}
	fmt.Fprintf(out, `,"rows_may_change":%t}`+"\n", r.RowsMayChange)
}

func (r *Result) printJSONBounds(out *bufio.Writer, name string, bounds [][]Bound) {
	keys := r.boundKeys()
	fmt.Fprintf(out, `,"%s":[`, name)
	for i := range r.rowCount() {
		b := append(comma(out.AvailableBuffer(), i), '{')
		for k, key := range keys {
			bound := boundAt(bounds, i, k)
			b = append(row.AppendJSONString(comma(b, k), key), ":["...)
			b = append(row.AppendJSON(append(row.AppendJSON(b, bound.Low), ','), bound.High), ']')
		}
		if _, err := out.Write(append(b, '}')); err != nil {
			return
		}
	}
	fmt.Fprint(out, "]")
}

// boundKeys names the bounded columns. A repeated name gets a suffix, or a
// reader of the JSON would take one column's bounds for another's.
func (r *Result) boundKeys() []string {
	names := r.Columns.Names()
	keys := make([]string, len(r.Bounded))
	for k, c := range r.Bounded {
		key := names[c]
		if slices.Index(names, key) < c {
			for n := 1; slices.Contains(names, key) || slices.Contains(keys, key); n++ {
				key = names[c] + "_" + strconv.Itoa(n)
			}
		}
		keys[k] = key
	}
	return keys
}

func (r *Result) printCSV(out *bufio.Writer, header bool) {
	var b []byte
	for c, column := range r.Columns {
		b = appendCSV(comma(b, c), column.Name)
	}
	if header {
		_, _ = out.Write(append(b, '\n'))
	}
	for _, values := range r.rows() {
		b = b[:0]
		for c, v := range values {
			switch b = comma(b, c); {
			case v.Type == row.Text:
				b = appendCSV(b, v.S)
			case !v.IsNull():
				b = append(b, v.String()...)
			case len(values) == 1:
				b = append(b, `""`...) // Readers skip a blank line.
			}
		}
		if _, err := out.Write(append(b, '\n')); err != nil {
			return
		}
	}
}

func (r *Result) printTable(out *bufio.Writer, now int64) {
	right := make([]bool, len(r.Columns))
	for c, column := range r.Columns {
		right[c] = column.Type.Numeric() && (r.Exact && r.Unseen == nil || !slices.Contains(r.Bounded, c))
	}
	printGrid(out, "", r.Columns.Names(), right, r.cells)
	notes := plural(int64(r.rowCount()), "row")
	if !r.Exact {
		notes += "; not exact"
		if r.AsOf > 0 {
			notes += fmt.Sprintf(": %s old, as of %s", age(now-r.AsOf), row.TimestampValue(r.AsOf-r.AsOf%row.Second))
		}
		if r.RowsMayChange {
			notes += "; rows may change"
		}
	}
	fmt.Fprintf(out, "(%s)\n", notes)
}

func (r *Result) cells(yield func([]string) bool) {
	cells := make([]string, len(r.Columns))
	for i, values := range r.rows() {
		for c, v := range values {
			cells[c] = v.String()
		}
		for k, c := range r.Bounded {
			cells[c] += r.boundsBeside(values[c], i, k)
		}
		if !yield(cells) {
			return
		}
	}
}

// boundsBeside spells the bounds of a cell. Those for unseen rows show only where they add something.
func (r *Result) boundsBeside(v row.Value, i, k int) (text string) {
	if !r.Exact {
		text = boundAt(r.Bounds, i, k).beside(v)
	}
	if r.Unseen != nil {
		unseen := boundAt(r.Unseen, i, k)
		if wider := unseen.beside(v); wider != text && wider != "" {
			text += " unseen" + wider
		}
	}
	return text
}

// beside spells the bound as it follows a value, or not at all if a refresh cannot change that value.
func (b Bound) beside(v row.Value) string {
	if !v.IsNull() && row.Compare(b.Low, v) == 0 && row.Compare(b.High, v) == 0 {
		return ""
	}
	low, high := "-inf", "inf"
	if !b.Low.IsNull() {
		low = shorten(b.Low, -1)
	}
	if !b.High.IsNull() {
		high = shorten(b.High, +1)
	}
	return " [" + low + ", " + high + "]"
}

// shorten drops decimals past the sixth significant digit, rounding in the given direction.
func shorten(v row.Value, direction float64) string {
	const significant = 6
	full, f := v.String(), v.Float()
	point := strings.IndexByte(full, '.')
	if point < 0 || strings.Contains(full, "e") || math.Abs(f) >= 1e12 {
		return full
	}
	decimals := max(significant-1-int(math.Floor(math.Log10(math.Abs(f)))), 0)
	if len(full)-point-1 <= decimals {
		return full
	}
	short, _ := strconv.ParseFloat(full[:point+1+decimals], 64)
	if f*direction > 0 {
		short += direction * math.Pow10(-decimals)
	}
	text := strconv.FormatFloat(short, 'f', decimals, 64)
	if decimals > 0 {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}
