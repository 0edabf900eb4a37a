package exact

import (
	"encoding/binary"
	"math/big"
	"math/bits"
)

// long is a 384-bit two's complement number, least significant word first.
type long [6]uint64

const longBytes = 48

// addProduct adds a × b × 2^shift, where b is under 2^53 in size and shift under 256.
// The term is under 2^372, so l cannot overflow if it is emptied whenever it is full.
func (l *long) addProduct(a, b int64, shift uint) (full bool) {
	var p Int128
	p.Add(a, b)
	at, within := shift>>6&3, shift&63
	var carry uint64
	l[at], carry = bits.Add64(l[at], p.Low<<within, 0)
	l[at+1], carry = bits.Add64(l[at+1], p.High<<within|p.Low>>(64-within), carry)
	l[at+2], carry = bits.Add64(l[at+2], uint64(int64(p.High)>>(64-within)), carry)
	for i, sign := at+3, uint64(int64(p.High)>>63); i < uint(len(l)) && sign+carry != 0; i++ {
		l[i], carry = bits.Add64(l[i], sign, carry)
	}
	return (l[5]+1<<62)>>63 != 0
}

func (l long) setInto(z *big.Int) *big.Int {
	// Flipping the bits of a negative number gives its size less one.
	sign := uint64(int64(l[5]) >> 63)
	var packed [longBytes]byte
	for i, word := range l {
		binary.BigEndian.PutUint64(packed[longBytes-8-8*i:], word^sign)
	}
	if z.SetBytes(packed[:]); sign != 0 {
		z.Not(z)
	}
	return z
}
