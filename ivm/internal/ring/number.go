// Package ring adds and multiplies sums of BIGINTs and DOUBLEs without rounding, so that
// Σa × Σc is exactly the sum of each a × c, in any order and after any retraction.
//
// NaN and the infinities follow IEEE 754 term by term. For that a sum also counts its terms
// of each class: whether ∞ × Σc is NaN depends on the signs of the c, and not on their total.
package ring

import (
	"math"
	"math/big"
	"math/bits"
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
)

var products = [classes][classes]class{
	positive: {positive, negative, zero, plusInf, minusInf, nan},
	negative: {negative, positive, zero, minusInf, plusInf, nan},
	zero:     {zero, zero, zero, nan, nan, nan},
	plusInf:  {plusInf, minusInf, nan, plusInf, minusInf, nan},
	minusInf: {minusInf, plusInf, nan, minusInf, plusInf, nan},
	nan:      {nan, nan, nan, nan, nan, nan},
}

// Number is an exact sum; the zero Number is empty. An integer n stands for n terms of 1, so it
// may multiply a sum of DOUBLEs only as a count. A Number must not be copied.
type Number struct {
	small int64
	wide  *wide
}

// wide is units × 2^exponent. While it is not used, it only keeps its memory.
type wide struct {
	used     bool
	exponent int32
	units    big.Int
	terms    [classes]int64
}

func (z *Number) isWide() bool { return z.wide != nil && z.wide.used }

func (z *Number) useWide() *wide {
	if z.wide == nil {
		z.wide = new(wide)
	}
	z.wide.used = true
	return z.wide
}

// SetInt makes z an integer.
func (z *Number) SetInt(x int64) {
	if z.small = x; z.wide != nil {
		z.wide.used = false
	}
}

// SetFloat makes z the one term x.
func (z *Number) SetFloat(x float64) {
	w := z.useWide()
	w.terms, w.exponent = [classes]int64{}, 0
	c := classOf(x)
	if w.terms[c] = 1; c != positive && c != negative {
		w.units.SetInt64(0)
		return
	}
	fraction, exponent := math.Frexp(x)
	units := int64(fraction * (1 << 53))
	spare := bits.TrailingZeros64(uint64(units))
	w.units.SetInt64(units >> spare)
	w.exponent = int32(exponent - 53 + spare)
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

// Empty reports that every term has been retracted.
func (z *Number) Empty() bool {
	if z.isWide() {
		return z.wide.units.Sign() == 0 && z.wide.terms == [classes]int64{}
	}
	return z.small == 0
}

// Int64 returns a sum of integers, and whether it fits. If not, it is cut to 64 bits.
func (z *Number) Int64() (int64, bool) {
	if z.isWide() {
		return z.wide.terms[positive], z.wide.units.IsInt64()
	}
	return z.small, true
}

// Calculator holds the scratch memory with which operations avoid allocating.
type Calculator struct {
	operands [2]wide
	units    big.Int
	float    big.Float
}

func (w *wide) setInt(x int64) *wide {
	w.units.SetInt64(x)
	w.exponent, w.terms = 0, [classes]int64{positive: x}
	return w
}

func (c *Calculator) operand(i int, x *Number) *wide {
	if x.isWide() {
		return x.wide
	}
	return c.operands[i].setInt(x.small)
}

// Add adds x to z.
func (c *Calculator) Add(z, x *Number) {
	if !z.isWide() {
		if sum := z.small + x.small; !x.isWide() && (z.small^sum)&(x.small^sum) >= 0 {
			z.small = sum
			return
		}
		z.useWide().setInt(z.small)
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

// Multiply makes z the product of x and y, either of which it may be.
func (c *Calculator) Multiply(z, x, y *Number) {
	if !x.isWide() && !y.isWide() && bits.Len64(magnitude(x.small))+bits.Len64(magnitude(y.small)) < 64 {
		z.SetInt(x.small * y.small)
		return
	}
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

func magnitude(x int64) uint64 { return uint64((x ^ x>>63) - x>>63) }

// Float returns the DOUBLE nearest to x.
func (c *Calculator) Float(x *Number) float64 {
	if !x.isWide() {
		return float64(x.small)
	}
	switch w := x.wide; {
	case w.terms[nan] != 0 || w.terms[plusInf] != 0 && w.terms[minusInf] != 0:
		return math.NaN()
	case w.terms[plusInf] != 0:
		return math.Inf(1)
	case w.terms[minusInf] != 0:
		return math.Inf(-1)
	}
	return c.round(x.wide)
}

func (c *Calculator) round(w *wide) float64 {
	length := w.units.BitLen()
	if length+int(w.exponent) < -1000 { // near the subnormals, where Ldexp would round again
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
