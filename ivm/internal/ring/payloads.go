package ring

const (
	// A slot that has held only integers takes one word. Any other takes sumWords:
	//
	//	terms (3) | units (4), or for a wide its place | exponent × 256 + form
	sumWords, unitsWord, formWord = 8, 3, 7
	// wideBytes suits values of like size.
	wideBytes = 176
)

// Payloads holds Width numbers, its slots, for each id from 0 up. They are packed in
// one array without pointers, which a change need not allocate for, nor the collector visit.
type Payloads struct {
	Width int

	words []int64
	// starts has each slot's offset in an id's words, and then their number.
	starts []int
	wides  []*wide
	free   []int64 // places in wides
	read   []Number
}

// of returns an id's words.
func (p *Payloads) of(id int32) []int64 {
	for len(p.starts) <= p.Width {
		p.starts = append(p.starts, len(p.starts))
	}
	stride := p.starts[p.Width]
	end := (int(id) + 1) * stride
	if end > len(p.words) {
		p.words = append(p.words, make([]int64, end-len(p.words))...)
	}
	return p.words[end-stride : end]
}

func (p *Payloads) slot(words []int64, slot int) []int64 {
	return words[p.starts[slot]:p.starts[slot+1]]
}

// unpack lends z a wide number's memory.
func (p *Payloads) unpack(z *Number, from []int64) {
	z.form, z.terms[positive], z.wide = asInteger, from[0], nil
	if len(from) < sumWords {
		return
	}
	z.form, z.exponent, z.terms[negative], z.terms[zero] = form(from[formWord]), int32(from[formWord]>>8), from[1], from[2]
	if z.units = (int256{uint64(from[3]), uint64(from[4]), uint64(from[5]), uint64(from[6])}); z.form == asWide {
		z.wide = p.wides[from[unitsWord]]
	}
}

// pack takes over a wide number's memory. A slot that is wide stays so until it is cleared.
func (p *Payloads) pack(to []int64, x *Number) {
	if x.form == asInteger {
		to[0] = x.terms[positive]
		return
	}
	switch {
	case x.form == asFixed:
		to[0], to[1], to[2] = x.terms[positive], x.terms[negative], x.terms[zero]
		to[3], to[4], to[5], to[6] = int64(x.units.a), int64(x.units.b), int64(x.units.c), int64(x.units.d)
	case form(to[formWord]) != asWide:
		to[unitsWord] = p.keep(x.wide)
	}
	to[formWord] = int64(x.exponent)<<8 | int64(x.form)
}

func (p *Payloads) keep(w *wide) (place int64) {
	last := len(p.free) - 1
	if last < 0 {
		p.wides = append(p.wides, w)
		return int64(len(p.wides) - 1)
	}
	place, p.free = p.free[last], p.free[:last]
	p.wides[place] = w
	return place
}

// enlarged gives a slot sumWords for every id, and returns those of one.
func (p *Payloads) enlarged(id int32, slot int) []int64 {
	stride, end := p.starts[p.Width], p.starts[slot+1]
	words := make([]int64, 0, len(p.words)/stride*(stride+sumWords-1))
	for ; len(p.words) > 0; p.words = p.words[stride:] {
		words = append(append(append(words, p.words[:end]...), make([]int64, sumWords-1)...), p.words[end:stride]...)
	}
	p.words = words
	for later := slot + 1; later <= p.Width; later++ {
		p.starts[later] += sumWords - 1
	}
	return p.slot(p.of(id), slot)
}

// At returns an id's numbers, which must not be changed. They are valid until the next call of any method.
func (p *Payloads) At(id int32) []Number {
	if p.read == nil {
		p.read = make([]Number, p.Width)
	}
	words := p.of(id)
	for slot := range p.read {
		p.unpack(&p.read[slot], p.slot(words, slot))
	}
	return p.read
}

// Add adds a change to an id's numbers.
func (p *Payloads) Add(c *Calculator, id int32, change []Number) {
	words := p.of(id)
	for slot := range change {
		held, x := p.slot(words, slot), &change[slot]
		if total, fits := added(held[0], x.terms[positive]); fits && len(held) == 1 && x.form == asInteger {
			held[0] = total
			continue
		}
		var sum Number
		p.unpack(&sum, held)
		if c.Add(&sum, x); sum.form != asInteger && len(held) < sumWords {
			held, words = p.enlarged(id, slot), p.of(id)
		}
		p.pack(held, &sum)
	}
}

// Empty reports that all of an id's numbers are empty.
func (p *Payloads) Empty(id int32) bool {
	if words := p.of(id); p.starts[1] == 1 && words[0] != 0 { // The first is mostly a count, which settles it.
		return false
	}
	return AllEmpty(p.At(id))
}

// Clear empties an id's numbers and frees their memory.
func (p *Payloads) Clear(id int32) {
	words := p.of(id)
	for slot := 0; slot < p.Width && len(p.wides) > len(p.free); slot++ {
		if held := p.slot(words, slot); len(held) == sumWords && form(held[formWord]) == asWide {
			p.wides[held[unitsWord]], p.free = nil, append(p.free, held[unitsWord])
		}
	}
	clear(words)
}

// Bytes estimates the memory in use.
func (p *Payloads) Bytes() int64 {
	return 8*int64(cap(p.words)+cap(p.wides)+cap(p.free)) + wideBytes*int64(len(p.wides)-len(p.free))
}
