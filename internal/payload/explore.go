package payload

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/clientpush/wire"
	"github.com/crocoedge/crocoedge/internal/row"
)

// Form is how a Part is written.
type Form uint8

// A Tagged part is a CBOR time, and Bytes are a CBOR byte string.
const (
	Null Form = iota
	Boolean
	Number
	String
	Tagged
	Bytes
	Object
	Array
)

// Part is a piece of a message whose stream is not known yet.
type Part struct {
	Form Form
	// Key is set in the Parts of an Object.
	Key   string
	Parts []Part
	// Text is a scalar as a TEXT column would hold it, or the delimiter of a line of csv.
	Text string
	// Fits has bit 1<<t set for each type t that takes the scalar, given decimal = ','.
	// It is 0 for what is NULL in every type but TEXT.
	Fits uint8
	// NeedsComma is set for a number that is ambiguous without decimal = ','.
	NeedsComma bool
	// Time is the scalar as a TIMESTAMP, if it fits one.
	Time int64
}

// maxParts bounds the memory for exploring one message. What comes after is left out.
const maxParts = 100_000

// Explorer shows what messages hold, by the rules of a Decoder. It is not safe for concurrent use.
type Explorer struct {
	decoders map[string]*Decoder
	scalars  *Decoder
	batch    row.Batch
	budget   int
}

// NewExplorer returns an Explorer.
func NewExplorer() *Explorer {
	e := &Explorer{decoders: map[string]*Decoder{}}
	for _, name := range Formats() {
		e.decoders[name], _ = NewDecoder(Spec{Format: name}, nil) // A known format alone is valid.
	}
	e.scalars = e.decoders["text"]
	return e
}

// Explore returns a Part for each top-level value, line or record, or the error that
// would reject the message. Each row of a block is an Object, whatever the format.
func (e *Explorer) Explore(format string, m Message) (parts []Part, err error) {
	if e.budget = maxParts; IsBlock(m.Payload) {
		return e.block(m)
	}
	d := e.decoders[format]
	d.flat.watch = func(key []byte, v value) {
		if e.budget <= 0 {
			return
		}
		for len(parts) <= d.rows {
			parts = append(parts, Part{Form: Array, Text: string(d.csv.used)})
		}
		last, field := &parts[d.rows], e.scalar(&v, d.flat.bytes[v.start:v.end])
		if key != nil {
			last.Form, field.Key = Object, string(key)
		}
		last.Parts = append(last.Parts, field)
	}
	e.batch.Truncate(0)
	if _, err := d.Decode(m, &e.batch); err != nil || len(m.Payload) == 0 {
		return nil, err
	}
	data, pos := trimPadding(m.Payload)
	switch {
	case format == "cbor":
		part, _ := e.cbor(m.Payload, 0)
		parts = append(parts, part)
	case format == "text" && pos < len(data):
		parts = append(parts, e.scalar(&value{kind: text}, data[pos:]))
	}
	for format == "json" && pos < len(data) && e.budget > 0 {
		part, end := e.json(data, pos)
		parts, pos = append(parts, part), skipSpace(data, end)
	}
	return parts, nil
}

var kindForms = [...]Form{boolean: Boolean, integer: Number, fixedPoint: Number, float: Number, numeral: Number, text: String, nested: Bytes}

func (e *Explorer) scalar(v *value, spelling []byte) Part {
	e.budget--
	d, p := e.scalars, Part{Form: kindForms[v.kind]}
	if p.Form == Null {
		return p
	}
	if v.seconds {
		p.Form = Tagged
	}
	p.Text = validString(v.appendSpelling(nil, spelling))
	if v.kind == float && !strings.ContainsAny(p.Text, ".e") {
		p.Text += ".0"
	}
	if v.kind == text && meansNull(bytes.TrimSpace(spelling)) {
		return p
	}
	d.decimalComma = false
	_, f := d.convert(row.Float, v, spelling)
	p.Fits, p.NeedsComma, d.decimalComma = 1<<row.Text, f == ambiguousComma, true
	for _, t := range []row.Type{row.Bool, row.Int, row.Float, row.Timestamp} {
		if x, f := d.convert(t, v, spelling); f == noFault {
			if p.Fits |= 1 << t; t == row.Timestamp {
				p.Time = x.I
			}
		}
	}
	return p
}

// json reads the checked value at pos, and also returns its end.
func (e *Explorer) json(data []byte, pos int) (Part, int) {
	open := data[pos]
	if open != '{' && open != '[' {
		var v value
		end, _ := scanScalar(data, pos, &v)
		if v.kind == escaped {
			return e.scalar(&value{kind: text}, unescape(nil, data[v.start:v.end])), end
		}
		return e.scalar(&v, data[v.start:v.end]), end
	}
	e.budget--
	p := Part{Form: Array}
	if open == '{' {
		p.Form = Object
	}
	for pos = skipSpace(data, pos+1); e.budget > 0 && data[pos] != '}' && data[pos] != ']'; {
		var key []byte
		if p.Form == Object {
			end, _, _ := scanString(data, pos)
			key, pos = unescape(nil, data[pos+1:end-1]), skipSpace(data, skipSpace(data, end)+1)
		}
		child, end := e.json(data, pos)
		child.Key = string(key)
		p.Parts = append(p.Parts, child)
		if pos = skipSpace(data, end); peek(data, pos) == ',' {
			pos = skipSpace(data, pos+1)
		}
	}
	return p, pos + 1
}

// cbor reads the checked item at pos, and also returns its end.
func (e *Explorer) cbor(data []byte, pos int) (Part, int) {
	var it, key wire.Item
	next, _ := it.Read(data, pos)
	if it.Kind != wire.Array && it.Kind != wire.Map {
		return e.item(&it), next
	}
	e.budget--
	p, list := Part{Form: Array}, wire.List{Pos: next, Left: it.Len}
	if it.Kind == wire.Map {
		p.Form = Object
	}
	for e.budget > 0 && list.More(data) {
		if p.Form == Object {
			list.Pos, _ = key.ReadWhole(data, list.Pos, 0)
		}
		var child Part
		child, list.Pos = e.cbor(data, list.Pos)
		switch {
		case key.Kind == wire.Int:
			child.Key = strconv.FormatInt(key.Int, 10)
		case key.Kind == wire.Text || key.Kind == wire.Bytes:
			child.Key = string(key.Data)
		case p.Form == Object:
			continue // No path leads to it.
		}
		p.Parts = append(p.Parts, child)
	}
	return p, list.Pos
}

func (e *Explorer) item(it *wire.Item) Part {
	v := itemValue(it)
	if it.Kind == wire.Big {
		return e.scalar(&v, strconv.AppendFloat(nil, it.Float, 'e', -1, 64))
	}
	return e.scalar(&v, it.Data)
}

// block gives a row of minima, one of maxima, and then those that it has data for.
func (e *Explorer) block(m Message) ([]Part, error) {
	var frame wire.Block
	if err := frame.Parse(m.Payload); err != nil {
		return nil, err
	}
	parts, spec, schema := []Part{{Form: Object}, {Form: Object}}, Spec{Format: "json"}, row.Schema{}
	for _, c := range frame.Columns {
		least, greatest, name := e.item(&c.Min), e.item(&c.Max), string(c.Name)
		least.Key, greatest.Key = name, name
		parts[0].Parts, parts[1].Parts = append(parts[0].Parts, least), append(parts[1].Parts, greatest)
		spec.Columns, schema = append(spec.Columns, Column{Name: name, Type: row.Text}), append(schema, row.Column{Name: name, Type: row.Text})
	}
	d, err := NewDecoder(spec, nil)
	if err != nil || frame.SummaryOnly || frame.Count > maxParts/max(1, len(schema)) {
		return parts, err
	}
	rows := row.NewBatch(schema)
	if _, err := d.Decode(m, rows); err != nil {
		return nil, err
	}
	for i := range rows.Len() {
		p := Part{Form: Object}
		for c, x := range rows.Row(i, nil) {
			if bound := parts[0].Parts[c]; !x.IsNull() {
				field := e.scalar(&value{kind: text}, []byte(x.S))
				if field.Key = bound.Key; bound.Form != Null {
					field.Form = bound.Form
				}
				p.Parts = append(p.Parts, field)
			}
		}
		parts = append(parts, p)
	}
	return parts, nil
}
