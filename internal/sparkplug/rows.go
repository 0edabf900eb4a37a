package sparkplug

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"unicode/utf8"
)

// rowsVersion opens the CBOR array [version, [metric, time, value, text, is_historical], ...].
const rowsVersion = 1

const (
	cborNegative = 1 << 5
	cborText     = 3 << 5
	cborArray    = 4 << 5
	cborOpenList = 0x9f
	cborFalse    = 0xf4
	cborTrue     = 0xf5
	cborNull     = 0xf6
	cborDouble   = 0xfb
	cborBreak    = 0xff
)

var errNeedsBirth = errors.New("the metric needs a birth")

// translator turns the metrics of one payload into rows.
type translator struct {
	birth *birth
	// late means that the birth came after the payload, so an alias is believed only if its type fits.
	late bool

	rows  []byte
	count int
	// rest is a payload of the metrics that the birth does not explain, which stand for restCount rows.
	rest      []byte
	restCount int
	text      []byte
}

// translate fills rows and rest. b may be nil.
func (t *translator) translate(p *payload, b *birth) error {
	t.birth, t.count, t.restCount = b, 0, 0
	t.rows, t.rest = append(t.rows[:0], cborOpenList, rowsVersion), appendNumber(t.rest[:0], payloadTime, p.time)
	for metrics := p.metrics; len(metrics) > 0; {
		family, size := metrics[:1+metrics[0].members], len(t.rows)
		metrics = metrics[len(family):]
		switch err := t.add(family, &metric{time: p.time}); {
		case err == nil:
			t.count += countRows(family)
		case errors.Is(err, errNeedsBirth):
			t.rows, t.rest = t.rows[:size], appendBytes(t.rest, payloadMetrics, family[0].raw.bytes)
			t.restCount += countRows(family)
		default:
			return fmt.Errorf("invalid Sparkplug payload: %w", err)
		}
	}
	t.rows = append(t.rows, cborBreak)
	return nil
}

// add writes the row of a metric, or those of its members, which inherit what they do not say.
func (t *translator) add(family []metric, parent *metric) error {
	m := family[0]
	if m.definition {
		return nil
	}
	err := t.identify(&m, parent)
	if err != nil {
		return err
	}
	m.time, m.historical, m.null = cmp.Or(m.time, parent.time), m.historical || parent.historical, m.null || parent.null
	if m.members == 0 {
		return t.addRow(&m)
	}
	for members := family[1:]; len(members) > 0 && err == nil; members = members[1+members[0].members:] {
		err = t.add(members[:1+members[0].members], &m)
	}
	return err
}

// identify gives a metric its full name and its datatype.
func (t *translator) identify(m, parent *metric) (err error) {
	var known *definition
	if len(m.name) > 0 {
		if m.name, err = fullName(parent.name, m); err != nil {
			return err
		}
		if t.birth != nil {
			known = t.birth.names[string(m.name)]
		}
	} else {
		if t.birth != nil {
			known = t.birth.aliases[m.alias]
		}
		if known == nil || t.late && !known.fits(m) {
			return errNeedsBirth
		}
		m.name = known.name
	}
	if known != nil {
		m.datatype = cmp.Or(m.datatype, known.datatype)
	} else if n := m.value.number; m.datatype == typeUnknown && !m.null && (n == intValue || n == longValue || n == bytesValue) {
		return errNeedsBirth // Only the datatype tells the sign, or the kind of array.
	}
	return nil
}

func fullName(parent []byte, m *metric) ([]byte, error) {
	if len(parent)+min(len(parent), 1)+len(m.name) > maxNameBytes {
		return nil, fmt.Errorf("the name of the metric at byte %d is longer than %d bytes", m.raw.at, maxNameBytes)
	}
	if len(parent) == 0 {
		return m.name, nil
	}
	return append(append(bytes.Clone(parent), '/'), m.name...), nil
}

func (t *translator) addRow(m *metric) error {
	if m.null {
		m.value = field{}
	}
	text, hasText, err := appendText(t.text[:0], m.datatype, m.value)
	if t.text = text; err != nil {
		return err
	}
	to := appendString(append(t.rows, cborArray|5), m.name)
	if m.time == 0 {
		to = append(to, cborNull)
	} else {
		to = appendHead(to, 0, m.time)
	}
	if len(to)+len(text) > maxRowsBytes {
		return fmt.Errorf("the rows take more than %d MiB at byte %d", maxRowsBytes>>20, m.raw.at)
	}
	if to = appendValue(to, m.datatype, m.value); hasText {
		to = appendString(to, text)
	} else {
		to = append(to, cborNull)
	}
	if t.rows = append(to, cborFalse); m.historical {
		t.rows[len(to)] = cborTrue
	}
	return nil
}

// appendValue writes a boolean as 0 or 1, which a column of numbers can hold too.
func appendValue(to []byte, t datatype, f field) []byte {
	switch f.number {
	case intValue, longValue:
		i, signed := t.integer(f.bits)
		if signed && i < 0 {
			return appendHead(to, cborNegative, uint64(^i))
		}
		return appendHead(to, 0, uint64(i))
	case floatValue, doubleValue:
		return binary.BigEndian.AppendUint64(append(to, cborDouble), math.Float64bits(realOf(f)))
	case booleanValue:
		return append(to, byte(min(f.bits, 1)))
	}
	return append(to, cborNull)
}

func appendString(to, text []byte) []byte {
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	}
	return append(appendHead(to, cborText, uint64(len(text))), text...)
}

func appendHead(to []byte, major byte, n uint64) []byte {
	if n < 24 {
		return append(to, major|byte(n))
	}
	width := bits.Len(uint(bits.Len64(n)-1) / 8)
	var whole [8]byte
	binary.BigEndian.PutUint64(whole[:], n)
	return append(append(to, major|byte(24+width)), whole[8-1<<width:]...)
}

// trim gives a large message's memory back.
func (t *translator) trim() {
	if cap(t.rows)+cap(t.rest)+cap(t.text) > 64<<10 {
		*t = translator{}
	}
}
