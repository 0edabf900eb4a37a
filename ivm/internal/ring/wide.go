package ring

import (
	"math"
	"math/big"
)

// class is all that a product with a NaN or an infinity depends on.
type class uint8

const (
	positive class = iota
	negative
	zero
	plusInf
	minusInf
	nan
	classes
	finiteClasses = plusInf
)

var products = [classes][classes]class{
	positive: {positive, negative, zero, plusInf, minusInf, nan},
	negative: {negative, positive, zero, minusInf, plusInf, nan},
	zero:     {zero, zero, zero, nan, nan, nan},
	plusInf:  {plusInf, minusInf, nan, plusInf, minusInf, nan},
	minusInf: {minusInf, plusInf, nan, minusInf, plusInf, nan},
	nan:      {nan, nan, nan, nan, nan, nan},
}

func classOf(x float64) class {
	switch {
	case x > math.MaxFloat64:
		return plusInf
	case x < -math.MaxFloat64:
		return minusInf
	case x > 0:
		return positive
	case x < 0:
		return negative
	case x == 0:
		return zero
	}
	return nan
}

// wide is units × 2^exponent, of any size and with terms of any class.
type wide struct {
	exponent int32
	units    big.Int
	terms    [classes]int64
}

func (w *wide) empty() bool { return w.units.Sign() == 0 && w.terms == [classes]int64{} }

func (w *wide) setInt(x int64) {
	w.units.SetInt64(x)
	w.exponent, w.terms = 0, [classes]int64{positive: x}
}

// set takes a number that is not wide.
func (w *wide) set(x *Number) {
	if x.form == asInteger {
		w.setInt(x.terms[positive])
		return
	}
	x.units.setInto(&w.units)
	w.exponent, w.terms = x.exponent, [classes]int64{x.terms[positive], x.terms[negative], x.terms[zero]}
}

// useWide leaves z's value to the caller.
func (z *Number) useWide() *wide {
	if z.wide == nil {
		z.wide = new(wide)
	}
	z.form = asWide
	return z.wide
}

// narrow makes a wide number fixed, if it fits.
func (z *Number) narrow() {
	if w := z.wide; w.terms[plusInf]|w.terms[minusInf]|w.terms[nan] == 0 && w.units.BitLen() <= sizeMax {
		z.form, z.units, z.exponent, z.terms = asFixed, int256Of(&w.units), w.exponent, [finiteClasses]int64(w.terms[:])
	}
}

func (c *Calculator) operand(i int, x *Number) *wide {
	if x.form == asWide {
		return x.wide
	}
	c.operands[i].set(x)
	return &c.operands[i]
}

func (c *Calculator) addWide(z, x *Number) {
	if z.form != asWide {
		was := *z
		z.useWide().set(&was)
	}
	sum, term := z.wide, c.operand(0, x)
	for i, n := range &term.terms {
		sum.terms[i] += n
	}
	switch gap := term.exponent - sum.exponent; {
	case term.units.Sign() == 0:
	case sum.units.Sign() == 0:
		sum.units.Set(&term.units)
		sum.exponent = term.exponent
	case gap >= 0:
		sum.units.Add(&sum.units, c.units.Lsh(&term.units, uint(gap)))
	default:
		sum.units.Add(c.units.Lsh(&sum.units, uint(-gap)), &term.units)
		sum.exponent = term.exponent
	}
}

func (c *Calculator) multiplyWide(z, x, y *Number) {
	a, b := c.operand(0, x), c.operand(1, y)
	var terms [classes]int64
	for i, m := range &a.terms {
		if m != 0 {
			for j, n := range &b.terms {
				terms[products[i][j]] += m * n
			}
		}
	}
	c.units.Mul(&a.units, &b.units)
	w := z.useWide()
	w.terms, w.exponent = terms, a.exponent+b.exponent
	w.units, c.units = c.units, w.units
}

// Below 2^subnormalRisk, Ldexp might round a second time.
const subnormalRisk = -1000

func (c *Calculator) round(w *wide) float64 {
	length := w.units.BitLen()
	switch {
	case w.terms[nan] != 0 || w.terms[plusInf] != 0 && w.terms[minusInf] != 0:
		return math.NaN()
	case w.terms[plusInf] != 0:
		return math.Inf(1)
	case w.terms[minusInf] != 0:
		return math.Inf(-1)
	case length+int(w.exponent) < subnormalRisk:
		f, _ := c.float.SetMantExp(c.float.SetPrec(0).SetInt(&w.units), int(w.exponent)).Float64()
		return f
	}
	cut := uint(max(length-63, 0))
	top := c.units.Rsh(c.units.Abs(&w.units), cut).Int64()
	if cut > 0 && w.units.TrailingZeroBits() < cut {
		top |= 1 // what is cut off only ever breaks a tie
	}
	return math.Ldexp(float64(top*int64(w.units.Sign())), int(cut)+int(w.exponent))
}
