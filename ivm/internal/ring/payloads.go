package ring

import (
	"math/big"

	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

const (
	numberBytes = 16
	// wideBytes suits sensor values. Terms of very different sizes take more.
	wideBytes = 144
	// exponentMax is far past what products of DOUBLEs reach, and keeps damaged state from asking for huge shifts.
	exponentMax = 1 << 24
)

// Payloads holds Width numbers for each id from 0 up.
type Payloads struct {
	Width   int
	numbers []Number
	wides   int64
}

// At returns an id's numbers, which only Payloads may change. They are valid until the next call.
func (p *Payloads) At(id int32) []Number {
	end := (int(id) + 1) * p.Width
	if end > len(p.numbers) {
		p.numbers = append(p.numbers, make([]Number, end-len(p.numbers))...)
	}
	return p.numbers[end-p.Width : end]
}

// Add adds a change to an id's numbers.
func (p *Payloads) Add(c *Calculator, id int32, change []Number) {
	numbers := p.At(id)
	for i := range numbers {
		had := numbers[i].wide
		if c.Add(&numbers[i], &change[i]); numbers[i].wide != had {
			p.wides++
		}
	}
}

// Empty reports that all of an id's numbers are empty.
func (p *Payloads) Empty(id int32) bool {
	numbers := p.At(id)
	for i := range numbers {
		if !numbers[i].Empty() {
			return false
		}
	}
	return true
}

// Clear empties an id's numbers and frees their memory.
func (p *Payloads) Clear(id int32) {
	numbers := p.At(id)
	for i := range numbers {
		if numbers[i].wide != nil {
			p.wides--
		}
	}
	clear(numbers)
}

// Bytes estimates the memory in use.
func (p *Payloads) Bytes() int64 { return numberBytes*int64(cap(p.numbers)) + wideBytes*p.wides }

// Save writes an id's numbers in a form that depends only on their values.
func (p *Payloads) Save(c *Calculator, to *saved.Writer, id int32) {
	numbers := p.At(id)
	for i := range numbers {
		w := c.operand(0, &numbers[i])
		spare := w.units.TrailingZeroBits()
		units, exponent := c.units.Rsh(&w.units, spare), int64(w.exponent)+int64(spare)
		if units.Sign() == 0 {
			exponent = 0
		}
		count := w.terms[positive]
		isInteger := w.terms == [classes]int64{positive: count} && exponent >= 0 && exponent < 64 &&
			new(big.Int).Lsh(units, uint(exponent)).Cmp(big.NewInt(count)) == 0
		to.Int(count)
		if to.Bool(isInteger); !isInteger {
			for _, n := range w.terms[positive+1:] {
				to.Int(n)
			}
			to.Int(exponent)
			to.Text(string(units.Bytes()))
			to.Bool(units.Sign() < 0)
		}
	}
}

// Load reads into an id that is empty.
func (p *Payloads) Load(from *saved.Reader, id int32) {
	numbers := p.At(id)
	for i := range numbers {
		count := from.Int()
		if numbers[i].SetInt(count); !from.Bool() {
			p.wides++
			numbers[i].useWide().load(from, count)
		}
	}
}

func (w *wide) load(from *saved.Reader, count int64) {
	w.terms[positive] = count
	for i := positive + 1; i < classes; i++ {
		w.terms[i] = from.Int()
	}
	exponent := from.Int()
	if w.units.SetBytes([]byte(from.Text())); from.Bool() {
		w.units.Neg(&w.units)
	}
	if from.Require(-exponentMax < exponent && exponent < exponentMax, "bad exponent") {
		// An integer has no exponent.
		w.units.Lsh(&w.units, uint(max(exponent, 0)))
		w.exponent = int32(min(exponent, 0))
	}
}
