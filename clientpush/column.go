package clientpush

import (
	"math"
	"math/big"
	"time"

	"github.com/crocoedge/crocoedge/clientpush/wire"
)

// encode returns the column as the block holds it. textRoom is what is left of wire.MaxTextBytes.
func (c *pending) encode(plain bool, textRoom *int) []any {
	var least, greatest, sum any
	nulls := 0
	for _, v := range c.values {
		if v == nil {
			nulls++
			continue
		}
		if least == nil || less(v, least) {
			least = v
		}
		if greatest == nil || less(greatest, v) {
			greatest = v
		}
	}
	switch c.kind {
	case "number":
		sum = sumOf(c.values)
	case "time":
		epoch := epochFor(c.values)
		least, greatest = epoch(least.(time.Time)), epoch(greatest.(time.Time))
		for i, v := range c.values {
			if v != nil {
				c.values[i] = epoch(v.(time.Time))
			}
		}
	}
	encoding, data := uint8(wire.Plain), wire.Encode(c.values)
	if !plain {
		if p := smallest(c.values, *textRoom); p != nil && p.size() < len(data) {
			encoding, data = p.Encoding, p.bytes()
			*textRoom -= wire.TextBytes(p.Count, p.Entries)
		}
	}
	if encoding != wire.Plain && encoding != wire.Single {
		least, greatest = unrounded(least), unrounded(greatest)
	}
	return []any{c.name, least, greatest, nulls, sum, encoding, data}
}

// unrounded keeps a bound out of 4 bytes, in which the gateway would take it as rounded.
func unrounded(bound any) any {
	if f, ok := bound.(float64); ok && len(wire.Encode(f)) == 1+4 {
		return wire.Unshortened(f)
	}
	return bound
}

// less orders two values of one kind.
func less(a, b any) bool {
	switch a := a.(type) {
	case bool:
		return !a && b.(bool)
	case string:
		return a < b.(string)
	case time.Time:
		// Not Before, which would read the monotonic clock.
		return a.UnixMicro() < b.(time.Time).UnixMicro()
	case int64:
		if b, ok := b.(int64); ok {
			return a < b
		}
	}
	if x, y := asFloat(a), asFloat(b); x != y || math.Abs(x) < 0x1p53 {
		return x < y
	}
	return exactly(a).Cmp(exactly(b)) < 0
}

func asFloat(number any) float64 {
	if i, ok := number.(int64); ok {
		return float64(i)
	}
	return number.(float64)
}

func exactly(number any) *big.Float {
	if i, ok := number.(int64); ok {
		return new(big.Float).SetInt64(i)
	}
	return big.NewFloat(number.(float64))
}

// sumOf returns an integer if it can, and nil if the sum overflows a float.
func sumOf(numbers []any) any {
	whole, sum, isWhole := int64(0), 0.0, true
	for _, v := range numbers {
		if v != nil {
			i, isInt := v.(int64)
			isWhole = isWhole && isInt && (whole+i > whole) == (i > 0)
			whole, sum = whole+i, sum+asFloat(v)
		}
	}
	switch {
	case isWhole:
		return whole
	case math.IsInf(sum, 0):
		return nil
	}
	// Always 8 bytes: a shorter float says that it may have been added in single precision.
	return wire.Unshortened(sum)
}

// epochFor picks the coarsest unit that holds all the times. A reader tells the
// unit from the magnitude, which works from 1973 to 5138; for other years, such
// as an unset clock's, tag 1 says that they are seconds.
func epochFor(times []any) func(time.Time) any {
	unit := int64(1e6)
	for _, v := range times {
		if v == nil {
			continue
		}
		micros := v.(time.Time).UnixMicro()
		if micros < 1e14 || micros >= 1e17 {
			return taggedSeconds
		}
		for micros%unit != 0 {
			unit /= 1000
		}
	}
	return func(t time.Time) any { return t.UnixMicro() / unit }
}

func taggedSeconds(t time.Time) any {
	if t.Nanosecond() < 1000 {
		return wire.Tagged{Tag: 1, Item: t.Unix()}
	}
	return wire.Tagged{Tag: 1, Item: float64(t.UnixMicro()) / 1e6}
}
