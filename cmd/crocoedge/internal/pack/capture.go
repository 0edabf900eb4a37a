package pack

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/crocoedge/crocoedge/clientpush/wire"
	"github.com/crocoedge/crocoedge/internal/capture"
	"github.com/crocoedge/crocoedge/internal/tablefile"
	"github.com/crocoedge/crocoedge/mqtt"
)

// Capture is a capture to pack.
type Capture struct {
	Input io.Reader
	Name  string
	// Filter, unless "", chooses the topics to pack.
	Filter string
	// ArrivalField, unless "", is given the arrival time of a message that has no time.
	ArrivalField string
	// Skipped is told of each line that is left out.
	Skipped func(error)
}

const maxPayloadBytes = 16 << 20

// AddCapture packs the JSON objects, numbers and booleans of a capture, and copies its other messages.
func (p *Packer) AddCapture(ctx context.Context, c Capture) error {
	reader := capture.NewReader(c.Input, c.Name, maxPayloadBytes)
	for ctx.Err() == nil {
		m, err := reader.Next()
		_, badLine := errors.AsType[*capture.LineError](err)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case badLine:
			c.Skipped(err)
			continue
		case err != nil:
			return err
		case m.Oversize > 0:
			c.Skipped(fmt.Errorf("%s: a message on %.100q has %d bytes, over the limit of %d", c.Name, m.Topic, m.Oversize, maxPayloadBytes))
			continue
		}
		if err := p.addMessage(&c, m); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (p *Packer) addMessage(c *Capture, m *capture.Message) error {
	p.now = max(p.now, m.Arrival)
	// A block takes a few times a message's size at worst, and must fit even if it has only that one.
	const worstGrowth = 32
	if !m.Retain && len(m.Payload) <= p.options.Bytes/worstGrowth && (c.Filter == "" || mqtt.Match(c.Filter, m.Topic)) {
		if fields, ok := fieldsOf(m.Payload); ok {
			if c.ArrivalField != "" && !hasTime(fields, c.ArrivalField) {
				fields = append(fields, field{c.ArrivalField, time.UnixMicro(m.Arrival)})
			}
			return p.add(m.Topic, fields)
		}
	}
	p.Copied++
	return errors.Join(p.flush(m.Topic), p.out.Write(*m))
}

func hasTime(fields []field, name string) bool {
	return slices.ContainsFunc(fields, func(f field) bool { return strings.EqualFold(f.name, name) || namesTime(f.name) })
}

func namesTime(path string) bool {
	return tablefile.NamesTime(path[strings.LastIndexByte(path, '.')+1:])
}

// fieldsOf flattens a JSON message. It refuses one with an array, which a stream may take as rows.
func fieldsOf(payload []byte) (fields []field, ok bool) {
	if !utf8.Valid(payload) || !json.Valid(payload) {
		return nil, false
	}
	var document any
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	_ = decoder.Decode(&document) // It is valid.
	switch document := document.(type) {
	case map[string]any:
		fields, ok = flatten(nil, "", document, 1)
	case json.Number, bool:
		fields, ok = flatten(nil, "", map[string]any{"value": document}, 1)
	}
	_, repeated := repeatedName(fields)
	return fields, ok && !repeated && len(fields) > 0 && len(fields) < wire.MaxColumns
}

func flatten(to []field, prefix string, object map[string]any, depth int) (_ []field, ok bool) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if inner, nested := object[key].(map[string]any); nested && depth < wire.MaxDepth {
			to, ok = flatten(to, prefix+key+".", inner, depth+1)
		} else {
			f := field{name: prefix + key}
			f.value, ok = scalar(key, object[key])
			to = append(to, f)
		}
		if !ok {
			return nil, false
		}
	}
	return to, true
}

func scalar(key string, v any) (any, bool) {
	switch v := v.(type) {
	case json.Number:
		if !strings.ContainsAny(v.String(), ".eE") {
			n, err := v.Int64()
			return n, err == nil
		}
		f, err := v.Float64()
		return f, err == nil
	case string:
		// As numbers, times take a few bits each and have a summary that the gateway can use.
		if at, err := time.Parse(time.RFC3339, v); err == nil && tablefile.NamesTime(key) && at.Year() > 1973 && at.Year() < 5000 {
			return at, true
		}
		return v, true
	case nil, bool:
		return v, true
	}
	return nil, false
}
