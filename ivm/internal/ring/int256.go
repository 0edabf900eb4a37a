package ring

import (
	"encoding/binary"
	"math/big"
	"math/bits"
)

// int256 is a two's complement number, least significant word first. It is a struct so that it can stay in registers.
type int256 struct{ a, b, c, d uint64 }

// sizeMax is the greatest size of two int256 whose sum cannot overflow.
const sizeMax = 254

func extend(x int64) int256 {
	sign := uint64(x >> 63)
	return int256{uint64(x), sign, sign, sign}
}

func (x int256) isZero() bool   { return x.a|x.b|x.c|x.d == 0 }
func (x int256) negative() bool { return int64(x.d) < 0 }

// size returns the least n such that -2^n <= x < 2^n.
func (x int256) size() int {
	switch sign := uint64(int64(x.d) >> 63); {
	case x.d != sign:
		return 192 + bits.Len64(x.d^sign)
	case x.c != sign:
		return 128 + bits.Len64(x.c^sign)
	case x.b != sign:
		return 64 + bits.Len64(x.b^sign)
	default:
		return bits.Len64(x.a ^ sign)
	}
}

func (x int256) plus(y int256) int256 {
	a, carry := bits.Add64(x.a, y.a, 0)
	b, carry := bits.Add64(x.b, y.b, carry)
	c, carry := bits.Add64(x.c, y.c, carry)
	d, _ := bits.Add64(x.d, y.d, carry)
	return int256{a, b, c, d}
}

func (x int256) abs() int256 {
	if x.negative() {
		return int256{^x.a, ^x.b, ^x.c, ^x.d}.plus(int256{a: 1})
	}
	return x
}

func (x int256) shifted(n uint) int256 {
	for ; n >= 64; n -= 64 {
		x = int256{0, x.a, x.b, x.c}
	}
	back := (63 - n) & 63 // with the further shift by 1, so that it is never 64
	return int256{x.a << n, x.b<<n | x.a>>1>>back, x.c<<n | x.b>>1>>back, x.d<<n | x.c>>1>>back}
}

// times wraps, which gives the signed product if that fits.
func (x int256) times(y int256) int256 {
	aa1, aa0 := bits.Mul64(x.a, y.a)
	ab1, ab0 := bits.Mul64(x.a, y.b)
	ba1, ba0 := bits.Mul64(x.b, y.a)
	ac1, ac0 := bits.Mul64(x.a, y.c)
	bb1, bb0 := bits.Mul64(x.b, y.b)
	ca1, ca0 := bits.Mul64(x.c, y.a)
	top := x.a*y.d + x.b*y.c + x.c*y.b + x.d*y.a
	return int256{aa0, aa1, ac0, ac1}.plus(int256{0, ab0, ab1, top}).plus(int256{0, ba0, ba1, 0}).
		plus(int256{0, 0, bb0, bb1}).plus(int256{0, 0, ca0, ca1})
}

func (x int256) setInto(z *big.Int) {
	var packed [32]byte
	size := x.abs()
	for i, word := range [...]uint64{size.d, size.c, size.b, size.a} {
		binary.BigEndian.PutUint64(packed[8*i:], word)
	}
	if z.SetBytes(packed[:]); x.negative() {
		z.Neg(z)
	}
}

// int256Of takes a number that fits.
func int256Of(x *big.Int) int256 {
	var packed [32]byte
	x.FillBytes(packed[:])
	word := binary.BigEndian.Uint64
	return int256{word(packed[24:]), word(packed[16:]), word(packed[8:]), word(packed[:])}.times(extend(int64(x.Sign())))
}
