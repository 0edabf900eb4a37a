package ring

import "encoding/binary"

// AppendNumbers encodes numbers for ReadNumbers in the same process.
func AppendNumbers(to []byte, numbers []Number) []byte {
	for i := range numbers {
		w := numbers[i].wide
		if w == nil || !w.used {
			to = binary.AppendVarint(append(to, 0), numbers[i].small)
			continue
		}
		to = append(to, byte(2+w.units.Sign()))
		for _, n := range w.terms {
			to = binary.AppendVarint(to, n)
		}
		units := w.units.Bytes()
		to = append(binary.AppendVarint(binary.AppendVarint(to, int64(w.exponent)), int64(len(units))), units...)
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
		form := from[0]
		if from = from[1:]; form == 0 {
			numbers[i].SetInt(next())
			continue
		}
		numbers[i].SetInt(0)
		w := numbers[i].useWide()
		for class := range w.terms {
			w.terms[class] = next()
		}
		w.exponent = int32(next())
		size := next()
		if w.units.SetBytes(from[:size]); form == 1 {
			w.units.Neg(&w.units)
		}
		from = from[size:]
	}
}
