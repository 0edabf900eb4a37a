package clientpush

import (
	"math"
	"math/bits"
	"slices"

	"github.com/crocoedge/crocoedge/clientpush/wire"
)

// packing is a column in one compact encoding, not yet written.
type packing struct {
	wire.Packed
	// numbers has an entry for each row that is not null.
	numbers []int64
}

// smallest returns the smallest compact encoding that holds the values, or nil if none does.
func smallest(values []any, textRoom int) (best *packing) {
	for _, p := range packings(values) {
		if wire.TextBytes(p.Count, p.Entries) <= textRoom && (best == nil || p.size() < best.size()) {
			best = &p
		}
	}
	return best
}

// packings returns the values in each compact encoding that holds them.
func packings(values []any) []packing {
	present, nullMap := make([]any, 0, len(values)), make([]byte, (len(values)+7)/8)
	for i, v := range values {
		if v == nil {
			nullMap[i/8] |= 1 << (i % 8)
		} else {
			present = append(present, v)
		}
	}
	if len(present) == len(values) {
		nullMap = nullMap[:0]
	}
	all := candidates(present)
	for i := range all {
		all[i].Count, all[i].NullMap = len(values), nullMap
		all[i].fit()
	}
	return all
}

func candidates(values []any) (found []packing) {
	offer := func(numbers []int64, scale int, encodings ...uint8) {
		for _, encoding := range encodings {
			found = append(found, packing{wire.Packed{Encoding: encoding, Scale: uint8(scale)}, numbers})
		}
	}
	if numbers, ok := convertAll(values, func(v any) (int64, bool) { n, ok := v.(int64); return n, ok }); ok {
		offer(numbers, 0, wire.Integer, wire.IntegerDelta)
		return found
	}
	if numbers, ok := convertAll(values, bit); ok {
		offer(numbers, 0, wire.Boolean)
		return found
	}
	floats, ok := convertAll(values, exactFloat)
	if !ok {
		return dictionaryOf(values)
	}
	for scale := range wire.MaxScale + 1 {
		if numbers, ok := convertAll(floats, decimalAt(scale)); ok {
			offer(numbers, scale, wire.Decimal, wire.DecimalDelta)
			break
		}
	}
	if numbers, ok := convertAll(floats, singleBits); ok {
		offer(numbers, 0, wire.Single)
	}
	numbers, _ := convertAll(floats, func(f float64) (int64, bool) { return int64(math.Float64bits(f)), true })
	offer(numbers, 0, wire.Double)
	return found
}

// convertAll converts every value, or reports that one does not convert.
func convertAll[From, To any](values []From, convert func(From) (To, bool)) (all []To, ok bool) {
	for _, v := range values {
		converted, ok := convert(v)
		if !ok {
			return nil, false
		}
		all = append(all, converted)
	}
	return all, true
}

func bit(v any) (int64, bool) {
	if v == true {
		return 1, true
	}
	return 0, v == false
}

func exactFloat(v any) (float64, bool) {
	if n, ok := v.(int64); ok {
		return float64(n), -1<<53 <= n && n <= 1<<53
	}
	f, ok := v.(float64)
	return f, ok
}

func decimalAt(scale int) func(float64) (int64, bool) {
	divisor := math.Pow10(scale)
	return func(f float64) (int64, bool) {
		scaled := math.Round(f * divisor)
		n := int64(scaled)
		// Bits are compared, since no decimal is -0.
		return n, math.Abs(scaled) <= 0x1p53 && math.Float64bits(float64(n)/divisor) == math.Float64bits(f)
	}
}

func singleBits(f float64) (int64, bool) {
	return int64(math.Float32bits(float32(f))), float64(float32(f)) == f
}

// dictionaryOf numbers strings in order of appearance. It returns nothing for other values, or past a limit.
func dictionaryOf(values []any) []packing {
	p, codes := packing{Packed: wire.Packed{Encoding: wire.Dictionary}}, map[string]int64{}
	for _, v := range values {
		s, ok := v.(string)
		code, seen := codes[s]
		if !ok || len(s) > wire.MaxEntryBytes || !seen && len(codes) == 1<<wire.MaxEntryWidth {
			return nil
		}
		if !seen {
			code = int64(len(codes))
			codes[s], p.Entries = code, append(append(p.Entries, byte(len(s))), s...)
		}
		p.numbers = append(p.numbers, code)
	}
	return []packing{p}
}

// fit picks the parameters that make the codes narrowest, and turns the numbers into those codes.
func (p *packing) fit() {
	if len(p.numbers) == 0 {
		return
	}
	codes := slices.Clone(p.numbers)
	offset := slices.Min(codes)
	p.Base = offset
	if p.IsDelta() && len(codes) > 1 {
		for i := 1; i < len(codes); i++ {
			codes[i] -= p.numbers[i-1]
		}
		offset = slices.Min(codes[1:])
		p.Base, p.Step, codes[0] = codes[0]-offset, offset, offset
	}
	for i := range codes {
		codes[i] -= offset
		p.Width = max(p.Width, uint8(bits.Len64(uint64(codes[i]))))
	}
	p.numbers = codes
}

func (p *packing) header() (data []byte) {
	items := []any{p.Count, p.Width, p.Base}
	if p.Encoding == wire.Dictionary {
		items[2] = p.Entries
	}
	if p.IsDelta() {
		items = append(items, p.Step)
	}
	if p.IsDecimal() {
		items = append(items, p.Scale)
	}
	// The items are a sequence: the array's one-byte head is left off.
	return wire.Encode(append(items, p.NullMap))[1:]
}

func (p *packing) size() int { return len(p.header()) + p.CodeBytes() }

func (p *packing) bytes() []byte {
	codes, rest, width := make([]byte, p.CodeBytes()), p.numbers, int(p.Width)
	for i := range p.Count {
		if p.IsNull(i) {
			continue
		}
		for code, at := uint64(rest[0]), i*width; code != 0; code, at = code>>(8-at%8), at+8-at%8 {
			codes[at/8] |= byte(code << (at % 8))
		}
		rest = rest[1:]
	}
	return append(p.header(), codes...)
}
