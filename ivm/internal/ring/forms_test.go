package ring

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

func savedForm(t *testing.T, write func(*saved.Writer)) string {
	var state bytes.Buffer
	to := saved.NewWriter(&state)
	if write(to); to.Close() != nil {
		t.Fatal("cannot save")
	}
	return state.String()
}

// The oracle keeps every number wide. Sizes are drawn to lie on both sides of what fits the other forms.
func TestEveryFormGivesWhatWideNumbersDo(t *testing.T) {
	const ids, width = 3, 2
	rng := rand.New(rand.NewPCG(2, 2))
	var c Calculator
	draw := func(z *Number) {
		switch whole := rng.Int64() >> rng.IntN(64) * int64(1-2*rng.IntN(2)); rng.IntN(12) {
		case 0, 1, 2, 3:
			z.SetInt(whole)
		case 4:
			z.SetFloat([]float64{0, 0, 0, math.Inf(1), math.NaN(), 5e-324, -math.MaxFloat64}[rng.IntN(7)], 1)
		case 5:
			z.SetFloat(-math.Ldexp(1, rng.IntN(260)), whole)
		default:
			z.SetFloat(math.Ldexp(rng.NormFloat64(), rng.IntN(210)), int64(rng.IntN(5)-2))
		}
	}
	for trial := range 400 {
		sums, want := Payloads{Width: width}, [ids][width]Number{}
		for range 8 {
			id, change, spilled := int32(rng.IntN(ids)), make([]Number, width), make([]Number, width)
			for slot := range change {
				var factor, product Number
				draw(&change[slot])
				c.multiplyWide(&product, &change[slot], &integer(1)[0])
				for range rng.IntN(3) {
					draw(&factor)
					c.Multiply(&change[slot], &change[slot], &factor)
					c.multiplyWide(&product, &product, &factor)
				}
				c.addWide(&want[id][slot], &product)
			}
			ReadNumbers(spilled, AppendNumbers(nil, change))
			sums.Add(&c, id, spilled)
			if gone := int32(rng.IntN(4 * ids)); gone < ids {
				sums.Clear(gone)
				want[gone] = [width]Number{}
			}
			for id := range int32(ids) {
				requireSameNumbers(t, trial, &c, &sums, id, want[id][:])
			}
		}
	}
}

func requireSameNumbers(t *testing.T, trial int, c *Calculator, sums *Payloads, id int32, want []Number) {
	t.Helper()
	state := savedForm(t, func(to *saved.Writer) { sums.Save(c, to, id) })
	loaded := Payloads{Width: len(want)}
	loaded.Load(saved.NewReader(bytes.NewBufferString(state)), 0)
	if state != savedForm(t, func(to *saved.Writer) { loaded.Save(c, to, 0) }) || state != savedForm(t, func(to *saved.Writer) {
		for slot := range want {
			c.save(to, c.operand(0, &want[slot]))
		}
	}) {
		t.Fatalf("trial %d: id %d is saved wrongly", trial, id)
	}
	for slot := range want {
		if got, want := c.Float(&sums.At(id)[slot]), c.Float(&want[slot]); got != want && !(math.IsNaN(got) && math.IsNaN(want)) {
			t.Fatalf("trial %d: got %v, want %v", trial, got, want)
		}
	}
}

func TestCopiesOfAFloatAreItsProductWithACount(t *testing.T) {
	var c Calculator
	for _, x := range []float64{0.1, -3, 0, 5e-324, math.MaxFloat64, math.Inf(-1), math.NaN()} {
		for _, copies := range []int64{-1, 1023, -1024, math.MinInt64} {
			var got, want Number
			got.SetFloat(x, copies)
			want.SetFloat(x, 1)
			c.multiplyWide(&want, &want, &integer(copies)[0])
			if a, b := c.operand(0, &got), want.wide; a.terms != b.terms || a.exponent != b.exponent || a.units.Cmp(&b.units) != 0 {
				t.Errorf("%d × %v is wrong", copies, x)
			}
		}
	}
}
