package payload

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"

	"github.com/crocoedge/crocoedge/clientpush/wire"
	"github.com/crocoedge/crocoedge/internal/row"
)

// label is a field of a SenML record (RFC 8428). Its number in CBOR is label − labelName.
type label int

const (
	labelBaseSum label = iota
	labelBaseValue
	labelBaseUnit
	labelBaseTime
	labelBaseName
	labelVersion
	labelName
	labelUnit
	labelValue
	labelString
	labelBool
	labelSum
	labelTime
	labelUpdateTime
	labelData
	labelCount
)

var labelNames = [labelCount]string{"bs", "bv", "bu", "bt", "bn", "bver", "n", "u", "v", "vs", "vb", "s", "t", "ut", "vd"}

const (
	senmlVersion = 10
	// secondaryUnits is the one feature bit that RFC 9100 adds to a version. It changes no rule here.
	secondaryUnits = 16
	// Times below relativeBelow are counted from arrival.
	relativeBelow = 1 << 28 * row.Second
	// maxBaseBytes keeps a small pack from repeating a huge name in every row.
	maxBaseBytes = 256
)

// senmlPack is the state of resolving a pack: the record in hand, and the base fields in force.
type senmlPack struct {
	record          node
	named, numbered [labelCount]*node
	fields          [labelCount]value

	name, unit []byte
	time       int64
	value, sum row.Value
}

func newSenMLPack() *senmlPack {
	p := &senmlPack{}
	for l, name := range labelNames {
		p.named[l] = p.record.descend([]step{{name, byKey}})
		p.numbered[l] = p.record.descend([]step{{strconv.Itoa(l - int(labelName)), byKey}})
	}
	p.record.underscored = p.record.descend([]step{{"_", byKey}})
	return p
}

// decodeSenML tells CBOR from JSON by the first byte: an array, a map or a tag.
func (d *Decoder) decodeSenML(data []byte) error {
	if d.senml == nil {
		d.senml = newSenMLPack()
	}
	if first := data[0]; first >= 0x80 && first < 0xe0 {
		end, err := d.senmlPack(cborSyntax{}, data, 0)
		if err == nil && end < len(data) {
			err = fmt.Errorf("unexpected data after the pack at byte %d", end)
		}
		if err != nil {
			return fmt.Errorf("SenML in CBOR: %w", err)
		}
		return nil
	}
	return d.jsonLines(data, (*Decoder).senmlPack)
}

func (d *Decoder) senmlPack(s syntax, data []byte, pos int) (int, error) {
	p := d.senml
	p.name, p.unit, p.time, p.value, p.sum = p.name[:0], p.unit[:0], 0, row.Value{}, row.Value{}
	if list, ok := s.open(data, pos); ok {
		return d.each(s, data, list, 1, (*Decoder).senmlRecord)
	}
	return d.senmlRecord(s, data, pos, 0)
}

func (d *Decoder) senmlRecord(s syntax, data []byte, pos, depth int) (int, error) {
	p := d.senml
	end, err := s.walk(data, pos, &p.record, depth)
	if err == nil {
		err = d.startRow(pos)
	}
	if err != nil {
		return 0, err
	}
	inCBOR := p.record.found.kind == cborItem
	switch {
	case inCBOR && data[pos]>>5 != 5, !inCBOR && (p.record.found.kind != nested || data[pos] != '{'):
		return 0, fmt.Errorf("invalid SenML: the record at byte %d is not an object", pos)
	case p.record.underscored.found.kind != missing:
		return 0, fmt.Errorf("the SenML record at byte %d has a field whose name ends in _, which a reader must understand", pos)
	}
	regular, known := false, false
	for l := range labelCount {
		found := &p.named[l].found
		if inCBOR && found.kind == missing {
			found = &p.numbered[l].found
		}
		p.fields[l] = d.flat.addFound(data, found)
		regular = regular || l >= labelName && found.kind != missing
		known = known || found.kind != missing
	}
	if err := d.senmlBases(p); err != nil {
		return 0, fmt.Errorf("invalid SenML: in the record at byte %d, %w", pos, err)
	}
	// Other JSON, or the drafts' {"bn":…,"e":[…]}, would otherwise vanish without a word.
	if !known || !regular && depth == 0 {
		return 0, fmt.Errorf("invalid SenML: the record at byte %d has no name or value, such as n or v", pos)
	}
	if regular {
		d.senmlResolve(p)
	}
	return end, nil
}

// addFound copies a value of JSON or CBOR into the row. Bytes are spelled as SenML's JSON has them.
func (f *flatRow) addFound(data []byte, found *value) value {
	v, start := *found, len(f.bytes)
	switch v.kind {
	case missing, null:
		return value{}
	case escaped:
		v.kind, f.bytes = text, unescape(f.bytes, data[v.start:v.end])
	case cborItem:
		v = f.addCBOR(data, v.start)
	default:
		f.bytes = append(f.bytes, data[v.start:v.end]...)
	}
	v.start, v.end = start, len(f.bytes)
	return v
}

func (f *flatRow) addCBOR(data []byte, pos int) value {
	const decimalFraction = 0xc4
	var it, exponent, mantissa wire.Item
	next, _ := it.Read(data, pos)
	if data[pos] == decimalFraction && it.Kind == wire.Array && it.Len == 2 {
		next, _ = exponent.ReadWhole(data, next, 0)
		if _, err := mantissa.Read(data, next); err == nil && exponent.Kind == wire.Int && mantissa.Kind == wire.Int {
			f.bytes = strconv.AppendInt(append(strconv.AppendInt(f.bytes, mantissa.Int, 10), 'e'), exponent.Int, 10)
			return value{kind: numeral}
		}
	}
	switch it.Kind {
	case wire.Bytes:
		f.bytes = base64.RawURLEncoding.AppendEncode(f.bytes, it.Data)
		return value{kind: text}
	case wire.Text:
		f.bytes = append(f.bytes, it.Data...)
	case wire.Array, wire.Map, wire.Big:
		f.bytes, _ = appendAsJSON(f.bytes, data, pos)
	}
	return itemValue(&it)
}

// senmlAs converts a field of the record in hand.
func (d *Decoder) senmlAs(t row.Type, l label) (row.Value, bool) {
	v := &d.senml.fields[l]
	x, f := d.convert(t, v, d.flat.bytes[v.start:v.end])
	return x, f == noFault && !x.IsNull()
}

// senmlNumber returns a BIGINT where it can, so that large counters add exactly.
func (d *Decoder) senmlNumber(l label) (row.Value, bool) {
	if x, ok := d.senmlAs(row.Int, l); ok {
		return x, true
	}
	return d.senmlAs(row.Float, l)
}

// senmlBases takes up the record's base fields, which hold until a later record has them.
func (d *Decoder) senmlBases(p *senmlPack) error {
	for l, v := range p.fields[:labelName] {
		if v.kind == missing {
			continue
		}
		spelling, ok := d.flat.bytes[v.start:v.end], v.kind == text
		var x row.Value
		switch label(l) {
		case labelBaseName:
			p.name = append(p.name[:0], spelling...)
		case labelBaseUnit:
			p.unit = append(p.unit[:0], spelling...)
		case labelBaseValue:
			p.value, ok = d.senmlNumber(labelBaseValue)
		case labelBaseSum:
			p.sum, ok = d.senmlNumber(labelBaseSum)
		case labelBaseTime:
			x, ok = d.senmlAs(row.Timestamp, labelBaseTime)
			p.time = x.I
		case labelVersion:
			if x, ok = d.senmlAs(row.Int, labelVersion); ok && x.I > senmlVersion && x.I != senmlVersion|secondaryUnits {
				return fmt.Errorf("the version is %d, and only versions up to %d are known", x.I, senmlVersion)
			}
		}
		if len(spelling) > maxBaseBytes {
			return fmt.Errorf("%s is longer than %d bytes", labelNames[l], maxBaseBytes)
		}
		if !ok {
			return fmt.Errorf("%s cannot be %q", labelNames[l], v.appendSpelling(nil, spelling))
		}
	}
	return nil
}

// senmlResolve emits the record in hand with the base fields applied.
func (d *Decoder) senmlResolve(p *senmlPack) {
	f, fields := &d.flat, &p.fields
	if name, start := &fields[labelName], len(f.bytes); len(p.name) > 0 {
		if f.bytes = append(f.bytes, p.name...); name.kind != missing {
			f.bytes = name.appendSpelling(f.bytes, f.bytes[name.start:name.end])
		}
		*name = f.spelled(text, start)
	}
	if fields[labelUnit].kind == missing && len(p.unit) > 0 {
		fields[labelUnit] = f.add(text, p.unit)
	}
	valueless := fields[labelValue].kind|fields[labelString].kind|fields[labelBool].kind|fields[labelData].kind|fields[labelSum].kind == missing
	d.senmlAdd(labelValue, p.value, valueless)
	d.senmlAdd(labelSum, p.sum, true)
	if t, ok := d.senmlAs(row.Timestamp, labelTime); ok || fields[labelTime].kind == missing {
		micros := p.time + t.I
		if micros < relativeBelow {
			micros += d.arrival
		}
		fields[labelTime] = value{kind: float, seconds: true, i: row.FloatValue(float64(micros) / 1e6).I}
	}
	for l := labelName; l < labelCount; l++ {
		if fields[l].kind != missing {
			f.key = append(f.key[:0], labelNames[l]...)
			d.setField(f.key, fields[l])
		}
	}
	d.endRow(nil)
}

// senmlAdd adds a base to a field, which counts as zero if it is missing and orZero is set.
func (d *Decoder) senmlAdd(l label, base row.Value, orZero bool) {
	if base.IsNull() {
		return
	}
	field := &d.senml.fields[l]
	x, ok := d.senmlNumber(l)
	if field.kind == missing && orZero {
		x, ok = row.IntValue(0), true
	}
	switch sum := base.Float() + x.Float(); {
	case !ok:
	case base.Type == row.Int && x.Type == row.Int && math.Abs(sum) < 0x1p62:
		*field = value{kind: integer, i: base.I + x.I}
	case isFinite(sum):
		*field = value{kind: float, i: row.FloatValue(sum).I}
	default:
		*field = value{kind: null}
	}
}
