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

// form is how a Number is held. An operation takes the cheapest that is sure to be exact.
type form uint8

const (
	// asInteger has the value in terms[positive].
	asInteger form = iota
	// asFixed is units × 2^exponent, with finite terms only.
	asFixed
	// asWide has everything in wide.
	asWide
)

// Number is an exact sum; the zero Number is empty. An integer n stands for n terms of 1, so it
// may multiply a sum of DOUBLEs only as a count. A Number must not be copied.
type Number struct {
	form     form
	exponent int32
	terms    [finiteClasses]int64
	units    int256
	// wide keeps its memory in any form.
	wide *wide
}

// SetInt makes z an integer.
func (z *Number) SetInt(x int64) { z.form, z.terms[positive] = asInteger, x }

// SetFloat makes z so many terms of x.
func (z *Number) SetFloat(x float64, copies int64) {
	c := classOf(x)
	if c >= finiteClasses {
		w := z.useWide()
		w.setInt(0)
		w.terms[c] = copies
		return
	}
	z.form, z.terms = asFixed, [finiteClasses]int64{}
	if z.terms[c] = copies; c == zero {
		z.units, z.exponent = int256{}, 0
		return
	}
	word := math.Float64bits(x)
	mantissa, exponent := word&(1<<52-1), int(word>>52&0x7ff)
	if exponent != 0 {
		mantissa, exponent = mantissa|1<<52, exponent-1
	}
	spare := bits.TrailingZeros64(mantissa)
	units := int64(mantissa >> (spare & 63))
	if c == negative {
		units = -units
	}
	if z.exponent = int32(exponent - 1074 + spare); magnitude(copies) < 1<<10 {
		z.units = extend(units * copies)
	} else {
		z.units = extend(units).times(extend(copies))
	}
}

// Empty reports that every term has been retracted.
func (z *Number) Empty() bool {
	switch z.form {
	case asInteger:
		return z.terms[positive] == 0
	case asFixed:
		return z.terms[positive]|z.terms[negative]|z.terms[zero] == 0 && z.units.isZero()
	}
	return z.wide.empty()
}

// AllEmpty reports that every number is empty.
func AllEmpty(numbers []Number) bool {
	for i := range numbers {
		if !numbers[i].Empty() {
			return false
		}
	}
	return true
}

// Int64 returns a sum of integers, and whether it fits. If not, it is cut to 64 bits.
func (z *Number) Int64() (int64, bool) {
	if z.form == asWide {
		return z.wide.terms[positive], z.wide.units.IsInt64()
	}
	return z.terms[positive], z.form == asInteger || z.units.size() < 64
}

// fixed returns the parts of a number that is not wide.
func (z *Number) fixed() (units int256, exponent int32, positives, negatives, zeros int64) {
	if z.form == asInteger {
		return extend(z.terms[positive]), 0, z.terms[positive], 0, 0
	}
	return z.units, z.exponent, z.terms[positive], z.terms[negative], z.terms[zero]
}

// Calculator holds the scratch memory with which operations avoid allocating.
type Calculator struct {
	operands [2]wide
	units    big.Int
	float    big.Float
}

// Add adds x to z.
func (c *Calculator) Add(z, x *Number) {
	if z.form|x.form == asInteger {
		if sum, ok := added(z.terms[positive], x.terms[positive]); ok {
			z.terms[positive] = sum
			return
		}
	}
	if z.form == asWide || x.form == asWide || !z.addFixed(x) {
		c.addWide(z, x)
	}
}

func added(a, b int64) (sum int64, fits bool) {
	sum = a + b
	return sum, (a^sum)&(b^sum) >= 0
}

// addFixed changes nothing unless the sum is sure to fit.
func (z *Number) addFixed(x *Number) (fits bool) {
	sum, exponent, positives, negatives, zeros := z.fixed()
	term, termExponent, morePositives, moreNegatives, moreZeros := x.fixed()
	if sum.isZero() || exponent > termExponent && !term.isZero() {
		sum, term, exponent, termExponent = term, sum, termExponent, exponent
	}
	if !term.isZero() {
		gap := termExponent - exponent
		if sum.size() > sizeMax || term.size()+int(gap) > sizeMax {
			return false
		}
		sum = sum.plus(term.shifted(uint(gap)))
	}
	z.form, z.units, z.exponent = asFixed, sum, exponent
	z.terms[positive], z.terms[negative], z.terms[zero] = positives+morePositives, negatives+moreNegatives, zeros+moreZeros
	return true
}

// Multiply makes z the product of x and y, either of which it may be.
func (c *Calculator) Multiply(z, x, y *Number) {
	switch a, b := x.terms[positive], y.terms[positive]; {
	case x.form|y.form == asInteger && bits.Len64(magnitude(a))+bits.Len64(magnitude(b)) < 64:
		z.SetInt(a * b)
	case x.form == asWide || y.form == asWide || !z.multiplyFixed(x, y):
		c.multiplyWide(z, x, y)
	}
}

// multiplyFixed changes nothing unless the product is sure to fit.
func (z *Number) multiplyFixed(x, y *Number) (fits bool) {
	a, aExponent, aPositives, aNegatives, aZeros := x.fixed()
	b, bExponent, bPositives, bNegatives, bZeros := y.fixed()
	if a.size()+b.size() > sizeMax {
		return false
	}
	z.form, z.units, z.exponent = asFixed, a.times(b), aExponent+bExponent
	z.terms[positive] = aPositives*bPositives + aNegatives*bNegatives
	z.terms[negative] = aPositives*bNegatives + aNegatives*bPositives
	z.terms[zero] = aZeros*(bPositives+bNegatives+bZeros) + (aPositives+aNegatives)*bZeros
	return true
}

func magnitude(x int64) uint64 { return uint64((x ^ x>>63) - x>>63) }

// Float returns the DOUBLE nearest to x.
func (c *Calculator) Float(x *Number) float64 {
	switch {
	case x.form == asInteger:
		return float64(x.terms[positive])
	case x.form == asWide || x.exponent < subnormalRisk:
		return c.round(c.operand(0, x))
	case x.units.isZero():
		return 0
	}
	size := x.units.abs()
	if size.negative() { // -2^255 is its own opposite
		return c.round(c.operand(0, x))
	}
	spare := 255 - size.size()
	size = size.shifted(uint(spare))
	top := int64(size.d)
	if size.a|size.b|size.c != 0 {
		top |= 1 // what is cut off only ever breaks a tie
	}
	if x.units.negative() {
		top = -top
	}
	return math.Ldexp(float64(top), 192-spare+int(x.exponent))
}
