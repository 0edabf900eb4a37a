package payload

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/crocoedge/crocoedge/internal/order"
)

// A device sends the same keys in the same order, with values of much the same
// width. A template keeps, for each byte of such a JSON object, the range that the
// byte may take without changing the structure: keys and punctuation are fixed, a
// digit is any digit, and a string's byte is nearly anything. A message within the
// ranges is well formed and has its fields at known places. That is checked eight
// bytes at a time, so only the needed values are ever parsed. A value of another
// width or kind is scanned, and the comparison goes on after it.
type template struct {
	low, high []byte
	// values are the scalars in order, with their quotes.
	values []span
	// starts holds where each needed column's value starts, or is noValue.
	starts []int
	// enough is how much of a regular message must fit for the needed values to be known.
	enough int
	// repeats is set if some object has a key twice.
	repeats bool
	// strain counts the values that had to be scanned.
	strain int
}

type span struct{ start, end int }

// shift says that what is at or after a place in the template is further on in the message.
type shift struct{ from, by int }

const (
	noValue          = -1
	maxTemplates     = 4
	maxTemplateBytes = 4096
	// Learning costs more than parsing, so it is rationed, in misses and in scanned values.
	missesPerLesson = 64
	strainPerLesson = 1024
)

// templates holds a stream's layouts, the last used first.
type templates struct {
	known  []*template
	misses int
	shifts []shift
	// vouched is Message.Regular, and regular is what Regular reports.
	vouched, regular bool
}

// Regular reports whether the message just decoded is known to be one well-formed
// JSON object with no backslash and no repeated key. See Message.Regular.
func (d *Decoder) Regular() bool { return d.templates.regular }

// decodeByTemplate emits the row of an object that fits a template, or reports false.
func (d *Decoder) decodeByTemplate(data []byte) bool {
	ts := &d.templates
	for i, t := range ts.known {
		if !ts.fits(t, data) {
			continue
		}
		if i > 0 {
			ts.known[0], ts.known[i] = t, ts.known[0]
		}
		if t.strain > strainPerLesson {
			ts.known, ts.misses = slices.Delete(ts.known, 0, 1), 0
			return false
		}
		ts.regular = !t.repeats
		d.emitAt(t.starts, data)
		return true
	}
	return false
}

func (ts *templates) fits(t *template, data []byte) bool {
	ts.shifts = ts.shifts[:0]
	limit := len(t.low)
	if ts.vouched {
		limit = t.enough
	}
	for at, by, next := 0, 0, 0; ; next++ {
		if at += within(data[at+by:], t.low[at:limit], t.high[at:limit]); at == limit {
			return limit < len(t.low) || at+by == len(data)
		}
		// A value that has grown shows at the byte after its old end.
		for next < len(t.values) && t.values[next].end < at {
			next++
		}
		if next == len(t.values) || at < t.values[next].start {
			return false
		}
		var v value
		end, err := scanScalar(data, t.values[next].start+by, &v)
		if err != nil {
			return false
		}
		at = t.values[next].end
		by = end - at
		ts.shifts = append(ts.shifts, shift{at, by})
		t.strain++
	}
}

// within returns how many leading bytes of data lie in their ranges, each of which is at most 128 wide.
func within(data, low, high []byte) int {
	const highs = 0x8080808080808080
	n := min(len(data), len(low))
	data, low, high = data[:n:n], low[:n:n], high[:n:n]
	i := 0
	for ; i < n && n >= 32; i += 32 {
		i = min(i, n-32)
		d, l, h := (*[32]byte)(data[i:i+32]), (*[32]byte)(low[i:i+32]), (*[32]byte)(high[i:i+32])
		if (outside(d[0:], l[0:], h[0:])|outside(d[8:], l[8:], h[8:])|outside(d[16:], l[16:], h[16:])|outside(d[24:], l[24:], h[24:]))&highs != 0 {
			break
		}
	}
	for ; i < n && n >= 8; i += 8 {
		i = min(i, n-8)
		if bad := outside(data[i:i+8], low[i:i+8], high[i:i+8]) & highs; bad != 0 {
			return i + bits.TrailingZeros64(bad)/8
		}
	}
	for i < n && low[i] <= data[i] && data[i] <= high[i] {
		i++
	}
	return i
}

// outside sets the top bit of the first of eight bytes that is out of its range, and of none before it.
func outside(data, low, high []byte) uint64 {
	w := binary.LittleEndian.Uint64(data)
	return (w - binary.LittleEndian.Uint64(low)) | (binary.LittleEndian.Uint64(high) - w)
}

// emitAt appends the row of a message that has just fitted.
func (d *Decoder) emitAt(starts []int, data []byte) {
	for i, start := range starts {
		c := &d.columns[i]
		var v value
		if start != noValue {
			pos := start
			for _, s := range d.templates.shifts {
				if s.from <= start {
					pos = start + s.by
				}
			}
			_, _ = scanScalar(data, pos, &v) // It has been checked.
		}
		d.appendValue(c, &v, data)
	}
	d.into.Weights = append(d.into.Weights, 1)
	d.rows++
}

// learnTemplate may make a template of the object whose one row the general parser has just emitted.
func (d *Decoder) learnTemplate(data []byte) {
	ts := &d.templates
	if ts.misses++; ts.misses > maxTemplates && ts.misses%missesPerLesson != 0 {
		return
	}
	for i := range d.columns {
		if c := &d.columns[i]; !c.shared && c.found().kind == nested {
			return
		}
	}
	t := &template{}
	if len(ts.known) == maxTemplates {
		t, ts.known = ts.known[maxTemplates-1], ts.known[:maxTemplates-1]
	}
	ts.known = order.Insert(ts.known, 0, t)
	t.learn(data)
	for i := range d.columns {
		start, enough := d.columns[i].place(len(data))
		t.starts, t.enough = append(t.starts, start), max(t.enough, enough)
	}
}

// place returns where the last walk found the column's value, and how many bytes prove it:
// as far as the one after it, or all size of them if a better match might come later.
func (c *column) place(size int) (start, enough int) {
	v := c.found()
	if c.shared {
		return noValue, 0
	}
	if start, enough = v.start, v.end+1; v.kind == text {
		start, enough = start-1, enough+1
	}
	switch {
	case v.kind == missing:
		return noValue, size
	case v != &c.exact.found:
		return start, size
	}
	return start, enough
}

// learn sets the ranges from well-formed JSON that has no backslash.
func (t *template) learn(data []byte) {
	*t = template{low: append(t.low[:0], data...), high: append(t.high[:0], data...), values: t.values[:0], starts: t.starts[:0]}
	type member struct {
		object int
		key    string
	}
	var objects []int
	members := map[member]bool{}
	for pos := 0; pos < len(data); {
		switch data[pos] {
		case '{':
			objects = append(objects, pos)
		case '}':
			objects = objects[:len(objects)-1]
		}
		if isSpace(data[pos]) || bytes.IndexByte([]byte("{}[],:"), data[pos]) >= 0 {
			pos++
			continue
		}
		var v value
		end, _ := scanScalar(data, pos, &v)
		if peek(data, skipSpace(data, end)) != ':' {
			t.values = append(t.values, span{pos, end})
			t.loosen(data, pos, end)
		} else {
			m := member{objects[len(objects)-1], string(data[v.start:v.end])}
			t.repeats, members[m] = t.repeats || members[m], true
		}
		pos = end
	}
}

// loosen widens the ranges of one scalar. Those of a string leave out the quote, but not the backslash.
func (t *template) loosen(data []byte, start, end int) {
	for i := start; i < end; i++ {
		switch c := data[i]; {
		case data[start] == '"' && c >= 0x80:
			t.low[i], t.high[i] = 0x80, 0xff
		case data[start] == '"' && c > '"':
			t.low[i], t.high[i] = '"'+1, 0x7f
		case c-'0' > 9:
		case (i == start || i == start+1 && data[start] == '-') && peek(data, i+1)-'0' <= 9:
			t.low[i], t.high[i] = '1', '9'
		default:
			t.low[i], t.high[i] = '0', '9'
		}
	}
}
