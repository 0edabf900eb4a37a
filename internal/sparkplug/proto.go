package sparkplug

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers of Payload, Metric and Template.
const (
	payloadTime    = 1
	payloadMetrics = 2
	payloadSeq     = 3

	metricName       = 1
	metricAlias      = 2
	metricTime       = 3
	metricDatatype   = 4
	metricHistorical = 5
	metricNull       = 7
	intValue         = 10
	longValue        = 11
	floatValue       = 12
	doubleValue      = 13
	booleanValue     = 14
	stringValue      = 15
	bytesValue       = 16
	dataSetValue     = 17
	templateValue    = 18

	templateMetrics    = 2
	templateDefinition = 5
)

// A shape spells the wire type of each field from 1 on: v varint, b bytes, 4 and 8 fixed, ? any.
const (
	payloadShape  = "vbvbb"
	metricShape   = "bvvvvvvbbvv48vbbbbb"
	templateShape = "bbbbv"
)

// span is a part of a payload, and where that part starts.
type span struct {
	bytes []byte
	at    int
}

// field is one field of a protobuf message. A number of any width is in bits.
type field struct {
	number protowire.Number
	bits   uint64
	span
}

// eachField checks the fields of a message against a shape, and visits those that the shape has.
func eachField(s span, shape string, visit func(field) error) error {
	for pos := 0; pos < len(s.bytes); {
		number, kind, tagSize := protowire.ConsumeTag(s.bytes[pos:])
		if tagSize < 0 {
			return fmt.Errorf("no field starts at byte %d", s.at+pos)
		}
		f, size, letter := field{number: number}, 0, byte(0)
		switch rest := s.bytes[pos+tagSize:]; kind {
		case protowire.VarintType:
			f.bits, size = protowire.ConsumeVarint(rest)
			letter = 'v'
		case protowire.Fixed32Type:
			bits, n := protowire.ConsumeFixed32(rest)
			f.bits, size, letter = uint64(bits), n, '4'
		case protowire.Fixed64Type:
			f.bits, size = protowire.ConsumeFixed64(rest)
			letter = '8'
		case protowire.BytesType:
			f.bytes, size = protowire.ConsumeBytes(rest)
			f.at, letter = s.at+pos+tagSize+size-len(f.bytes), 'b'
		}
		known := int(number) <= len(shape)
		switch {
		case letter == 0, known && shape[number-1] != letter && shape[number-1] != '?':
			return fmt.Errorf("field %d at byte %d cannot have wire type %d", number, s.at+pos, kind)
		case size < 0:
			return fmt.Errorf("field %d at byte %d is cut short or too long", number, s.at+pos)
		case known:
			if err := visit(f); err != nil {
				return err
			}
		}
		pos += tagSize + size
	}
	return nil
}

// payload is a parsed message. It points into the message's bytes.
type payload struct {
	// time is in milliseconds, or 0 if there is none.
	time   uint64
	seq    uint8
	hasSeq bool
	// metrics has the members of each template right after it.
	metrics []metric
}

type metric struct {
	raw         span
	name        []byte
	alias, time uint64
	// value has the number 0 if there is none.
	value    field
	datatype datatype
	// members counts those of a template, at any depth.
	members                                int
	hasAlias, historical, null, definition bool
}

func (p *payload) parse(data []byte) error {
	*p = payload{metrics: p.metrics[:0]}
	err := eachField(span{bytes: data}, payloadShape, func(f field) error {
		switch f.number {
		case payloadTime:
			p.time = f.bits
		case payloadSeq:
			p.seq, p.hasSeq = uint8(f.bits), true
		case payloadMetrics:
			return p.parseMetric(f.span, 0)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("invalid Sparkplug payload: %w", err)
	}
	return nil
}

func (p *payload) parseMetric(s span, depth int) error {
	if len(p.metrics) == maxMetrics {
		return fmt.Errorf("there are more than %d metrics at byte %d", maxMetrics, s.at)
	}
	if depth > maxDepth {
		return fmt.Errorf("templates nest deeper than %d levels at byte %d", maxDepth, s.at)
	}
	m := metric{raw: s}
	if err := eachField(s, metricShape, m.set); err != nil {
		return err
	}
	if len(m.name) == 0 && !m.hasAlias {
		return fmt.Errorf("the metric at byte %d has neither a name nor an alias", s.at)
	}
	i := len(p.metrics)
	if p.metrics = append(p.metrics, m); m.value.number != templateValue {
		return nil
	}
	err := eachField(m.value.span, templateShape, func(f field) error {
		switch f.number {
		case templateDefinition:
			p.metrics[i].definition = f.bits != 0
		case templateMetrics:
			return p.parseMetric(f.span, depth+1)
		}
		return nil
	})
	p.metrics[i].members = len(p.metrics) - i - 1
	return err
}

func (m *metric) set(f field) error {
	switch f.number {
	case metricName:
		m.name = f.bytes
	case metricAlias:
		m.alias, m.hasAlias = f.bits, true
	case metricTime:
		m.time = f.bits
	case metricDatatype:
		m.datatype = datatype(min(f.bits, 255))
	case metricHistorical:
		m.historical = f.bits != 0
	case metricNull:
		m.null = f.bits != 0
	default:
		if f.number >= intValue {
			m.value = f
		}
	}
	return nil
}

// release lets go of the message's bytes, and of a large message's memory.
func (p *payload) release() {
	if clear(p.metrics); cap(p.metrics) > 256 {
		p.metrics = nil
	}
}

// countRows returns how many rows some metrics stand for.
func countRows(metrics []metric) (rows int) {
	for i := 0; i < len(metrics); i++ {
		if metrics[i].definition {
			i += metrics[i].members
		} else if metrics[i].members == 0 {
			rows++
		}
	}
	return rows
}

func appendNumber(to []byte, number protowire.Number, bits uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(to, number, protowire.VarintType), bits)
}

func appendBytes(to []byte, number protowire.Number, bytes []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(to, number, protowire.BytesType), bytes)
}

// rebirthRequest returns the payload of the NCMD that asks a node for its births.
func rebirthRequest(millis uint64) []byte {
	m := appendBytes(nil, metricName, []byte("Node Control/Rebirth"))
	m = appendNumber(appendNumber(m, metricTime, millis), metricDatatype, uint64(typeBoolean))
	return appendBytes(appendNumber(nil, payloadTime, millis), payloadMetrics, appendNumber(m, booleanValue, 1))
}
