package lanes

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

// odd values do not fit the parts of a sum, and edges only just do.
var (
	odd   = []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0x1p57, -0x1p58, -0x1.8p59, 1e300, 0x1p-97, -0x1.0000000000001p-45, 5e-324}
	edges = []float64{0, math.Copysign(0, -1), 0x1p-96, -0x1p-96, 0x1.ffffp56, -0x1p57, 32, -32, 0x1p-46, 0x1.fffffffffffffp-44}
)

// someFloats returns a run that starts anywhere in memory, and whether an odd value is in it.
func someFloats(rng *rand.Rand) (xs []float64, isOdd bool) {
	xs = make([]float64, 4+rng.IntN(70))[rng.IntN(4):]
	for i := range xs {
		if xs[i] = math.Ldexp(1+rng.Float64(), rng.IntN(100)-44) * float64(1-2*rng.IntN(2)); rng.IntN(8) == 0 {
			xs[i] = edges[rng.IntN(len(edges))]
		}
	}
	if isOdd = rng.IntN(2) == 0; isOdd {
		xs[rng.IntN(len(xs))] = odd[rng.IntN(len(odd))]
	}
	return xs, isOdd
}

func checkFloats(t *testing.T, xs []float64, isOdd bool) {
	t.Helper()
	var plain, vector floatTotals
	plain.add(xs)
	if vector.add(vector.addWide(xs)); !isOdd && vector != plain {
		t.Fatalf("%x: the totals are %x, and in plain Go %x", xs, vector, plain)
	}
	parts, ok := FloatSum(xs)
	if ok == isOdd {
		t.Fatalf("%x: the sum fits: %v", xs, ok)
	}
	rest := new(big.Float).SetPrec(200)
	for i := 0; ok && i < len(xs); i++ {
		rest.Add(rest, big.NewFloat(xs[i]))
	}
	for i, part := range parts {
		rest.Sub(rest, new(big.Float).SetMantExp(new(big.Float).SetInt64(part), LowestUnit+i*PartBits))
	}
	if ok && rest.Sign() != 0 {
		t.Fatalf("%x: the sum is off by %v", xs, rest)
	}
	plainRange, want := FloatRange{Low: xs[0], High: xs[0]}, FloatRange{slices.Min(xs), slices.Max(xs), slices.ContainsFunc(xs, math.IsNaN)}
	plainRange.add(xs)
	for _, got := range []FloatRange{plainRange, RangeOfFloats(xs)} {
		if got.HasNaN != want.HasNaN || !want.HasNaN && got != want {
			t.Fatalf("%x: got %v, want %v", xs, got, want)
		}
	}
}

func TestFloatsEqualPlainGoAndBigNumbers(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 600 {
		xs, isOdd := someFloats(rng)
		checkFloats(t, xs, isOdd)
	}
	for _, edge := range []float64{0x1.ffffp56, -0x1p57, 32} {
		checkFloats(t, slices.Repeat([]float64{edge}, MaxValues), false)
	}
}

func checkInts(t *testing.T, xs []int64) {
	t.Helper()
	var plain, vector intTotals
	plain.add(xs)
	vector.add(vector.addWide(xs))
	high, low := IntSum(xs)
	rest := big.NewInt(high)
	rest.Lsh(rest, 32).Add(rest, big.NewInt(low))
	for _, x := range xs {
		rest.Sub(rest, big.NewInt(x))
	}
	if vector != plain || rest.Sign() != 0 {
		t.Fatalf("%v: the sum is off by %v; the totals are %x, and in plain Go %x", xs, rest, vector, plain)
	}
	plainRange, want := IntRange{xs[0], xs[0]}, IntRange{slices.Min(xs), slices.Max(xs)}
	if plainRange.add(xs); plainRange != want || RangeOfInts(xs) != want {
		t.Fatalf("%v: got %v and %v, want %v", xs, RangeOfInts(xs), plainRange, want)
	}
}

func TestIntsEqualPlainGoAndBigNumbers(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 600 {
		xs := make([]int64, 4+rng.IntN(70))[rng.IntN(4):]
		for i := range xs {
			xs[i] = int64(rng.Uint64()) >> rng.IntN(64)
		}
		checkInts(t, xs)
	}
	for _, edge := range []int64{math.MinInt64, math.MaxInt64, -1} {
		checkInts(t, slices.Repeat([]int64{edge}, MaxValues))
	}
}

// BenchmarkKernels sets each kernel against plain Go.
func BenchmarkKernels(b *testing.B) {
	rng, floats, ints := rand.New(rand.NewPCG(3, 3)), make([]float64, 256), make([]int64, 256)
	for i := range floats {
		floats[i], ints[i] = float64(rng.IntN(3000))/100, rng.Int64N(3000)
	}
	for _, k := range []struct {
		name          string
		vector, plain func()
	}{
		{"float sum", func() { FloatSum(floats) }, func() { plainSinks.floatTotals.add(floats) }},
		{"int sum", func() { IntSum(ints) }, func() { plainSinks.intTotals.add(ints) }},
		{"float range", func() { RangeOfFloats(floats) }, func() { plainSinks.FloatRange.add(floats) }},
		{"int range", func() { RangeOfInts(ints) }, func() { plainSinks.IntRange.add(ints) }},
	} {
		for i, run := range []func(){k.vector, k.plain} {
			b.Run(k.name+[]string{"/vector", "/plain"}[i], func(b *testing.B) {
				for b.Loop() {
					run()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(floats)), "ns/value")
			})
		}
	}
}

// plainSinks keeps the compiler from dropping the work.
var plainSinks struct {
	floatTotals
	intTotals
	FloatRange
	IntRange
}
