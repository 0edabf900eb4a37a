package ring

import "encoding/binary"

// AppendNumbers encodes numbers for ReadNumbers in the same process.
func AppendNumbers(to []byte, numbers []Number) []byte {
	put := func(words ...int64) {
		for _, word := range words {
			to = binary.AppendVarint(to, word)
		}
	}
	for i := range numbers {
		x := &numbers[i]
		switch put(int64(x.form)); x.form {
		case asInteger:
			put(x.terms[positive])
		case asFixed:
			put(x.terms[:]...)
			put(int64(x.exponent), int64(x.units.a), int64(x.units.b), int64(x.units.c), int64(x.units.d))
		case asWide:
			units := x.wide.units.Bytes()
			put(x.wide.terms[:]...)
			put(int64(x.wide.exponent), int64(x.wide.units.Sign()), int64(len(units)))
			to = append(to, units...)
		}
	}
	return to
}

// ReadNumbers overwrites numbers. It trusts its input.
func ReadNumbers(numbers []Number, from []byte) {
	next := func() int64 {
		x, n := binary.Varint(from)
		from = from[n:]
		return x
	}
	for i := range numbers {
		x := &numbers[i]
		switch x.form = form(next()); x.form {
		case asInteger:
			x.SetInt(next())
		case asFixed:
			x.terms, x.exponent = [finiteClasses]int64{next(), next(), next()}, int32(next())
			x.units = int256{uint64(next()), uint64(next()), uint64(next()), uint64(next())}
		case asWide:
			w := x.useWide()
			for class := range w.terms {
				w.terms[class] = next()
			}
			w.exponent = int32(next())
			sign, size := next(), next()
			if w.units.SetBytes(from[:size]); sign < 0 {
				w.units.Neg(&w.units)
			}
			from = from[size:]
		}
	}
}
