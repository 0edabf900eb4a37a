package ring

import (
	"math/big"

	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// exponentMax is far past what products of DOUBLEs reach, and keeps damaged state from asking for huge shifts.
const exponentMax = 1 << 24

// Save writes an id's numbers in a form that depends only on their values.
func (p *Payloads) Save(c *Calculator, to *saved.Writer, id int32) {
	numbers := p.At(id)
	for i := range numbers {
		if x := &numbers[i]; x.form == asInteger {
			to.Int(x.terms[positive])
			to.Bool(true)
		} else {
			c.save(to, c.operand(0, x))
		}
	}
}

func (c *Calculator) save(to *saved.Writer, w *wide) {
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

// Load reads into an id that is empty.
func (p *Payloads) Load(from *saved.Reader, id int32) {
	for slot := range p.Width {
		var x Number
		count, held := from.Int(), p.slot(p.of(id), slot)
		if x.SetInt(count); !from.Bool() {
			x.useWide().load(from, count)
			if x.narrow(); len(held) < sumWords {
				held = p.enlarged(id, slot)
			}
		}
		p.pack(held, &x)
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
