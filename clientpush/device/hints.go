package device

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/fxamacker/cbor/v2"
)

// span is the numbers from low to high.
type span struct{ low, high float64 }

var (
	everything = span{math.Inf(-1), math.Inf(1)}
	nothing    = span{math.Inf(1), math.Inf(-1)}
)

func (s span) leaves(allowed span) bool { return s.low < allowed.low || s.high > allowed.high }

// hints watches readings against the ranges that the gateway has hinted.
type hints struct {
	fields []string
	// ranges has, by stream, an entry for each field.
	ranges map[string][]span
	// For each field: its latest number, and those in the block being gathered.
	latest, gathered []span
}

func newHints(fields []string) hints {
	h := hints{ranges: map[string][]span{}}
	for _, name := range fields {
		h.fields, h.latest, h.gathered = append(h.fields, dotted(name)), append(h.latest, nothing), append(h.gathered, nothing)
	}
	return h
}

// dotted spells acc[0] as acc.0.
func dotted(name string) string {
	return strings.TrimPrefix(strings.NewReplacer("[", ".", "]", "").Replace(name), ".")
}

// observe reports whether a reading is outside a range, or the first back inside.
func (h *hints) observe(values []any) (urgent bool) {
	for i, v := range values {
		if x, ok := number(v); ok {
			urgent = urgent || h.outside(i, span{x, x}) || h.outside(i, h.latest[i])
			h.latest[i], h.gathered[i] = span{x, x}, span{min(h.gathered[i].low, x), max(h.gathered[i].high, x)}
		}
	}
	return urgent
}

func (h *hints) outside(field int, s span) bool {
	for _, allowed := range h.ranges {
		if s.leaves(allowed[field]) {
			return true
		}
	}
	return false
}

func (h *hints) startBlock() {
	for i := range h.gathered {
		h.gathered[i] = nothing
	}
}

// set replaces a stream's ranges, and reports whether a reading that waits is now outside one.
func (h *hints) set(stream string, ranges map[string][2]any) (urgent bool) {
	allowed := slices.Repeat([]span{everything}, len(h.fields))
	for name, ends := range ranges {
		i := slices.Index(h.fields, dotted(name))
		if i < 0 {
			i = slices.IndexFunc(h.fields, func(field string) bool { return strings.EqualFold(field, dotted(name)) })
		}
		if low, ok := number(ends[0]); ok && i >= 0 {
			allowed[i].low = max(allowed[i].low, low)
		}
		if high, ok := number(ends[1]); ok && i >= 0 {
			allowed[i].high = min(allowed[i].high, high)
		}
	}
	h.ranges[stream] = allowed
	for i, s := range h.gathered {
		urgent = urgent || s.leaves(allowed[i])
	}
	return urgent
}

// number returns a finite number, or a bool as 0 or 1.
func number(v any) (float64, bool) {
	switch r := reflect.ValueOf(v); {
	case r.CanInt():
		return float64(r.Int()), true
	case r.CanUint():
		return float64(r.Uint()), true
	case r.CanFloat():
		return r.Float(), math.Abs(r.Float()) <= math.MaxFloat64
	case r.Kind() == reflect.Bool && r.Bool():
		return 1, true
	default:
		return 0, r.Kind() == reflect.Bool
	}
}

// hinted takes a stream's hints. An empty message withdraws them.
func (d *Device) hinted(stream string, payload []byte) {
	var hint struct {
		Ranges map[string][2]any `cbor:"ranges"`
	}
	if err := cbor.Unmarshal(payload, &hint); err != nil && len(payload) > 0 {
		d.config.OnError(fmt.Errorf("device: the hints of %q are unreadable, so the earlier ones stay: %w", stream, err))
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.hints.set(stream, hint.Ranges) {
		d.seal(true)
	}
}
