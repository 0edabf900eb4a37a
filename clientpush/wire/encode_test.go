package wire

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/fxamacker/cbor/v2"
)

func TestEncodeEqualsTheLibrary(t *testing.T) {
	library, err := cbor.EncOptions{ShortestFloat: cbor.ShortestFloat16}.EncMode()
	if err != nil {
		t.Fatal(err)
	}
	same := func(ours, theirs any) {
		if want, err := library.Marshal(theirs); err != nil || !bytes.Equal(Encode(ours), want) {
			t.Fatalf("%v gives %x, not %x: %v", ours, Encode(ours), want, err)
		}
	}
	r := rand.New(rand.NewPCG(1, 0))
	for range 3000 {
		bits := r.Uint64() >> r.IntN(64)
		items := []any{
			nil, bits&1 == 0, bits, uint8(bits), int64(bits), -int(bits >> 33), string(make([]byte, bits%300)), make([]byte, bits%30), []byte(nil), []any{},
			halfFloat(uint16(r.Uint32())), float64(math.Float32frombits(r.Uint32())), math.Float64frombits(r.Uint64()), math.Ldexp(float64(bits%4096), r.IntN(50)-40),
		}
		same(items, items)
	}
	for _, f := range []float64{math.Inf(1), math.Inf(-1), math.NaN(), math.Copysign(0, -1), 65504, 65536} {
		same(f, f)
	}
	same(Tagged{55799, Pairs{"hold", []any{Raw{1}, Raw(nil)}}}, cbor.Tag{Number: 55799, Content: map[string]any{"hold": []any{1, nil}}})
}
