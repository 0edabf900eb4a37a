package exact

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestFloatsEqualRationalSums(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for trial := range 3000 {
		var sums Floats
		sums.Append()
		want, centre := new(big.Rat), []int{0, -44, 20, 83, -1050, 990}[trial%6]
		for range 12 {
			// Short mantissas make ties, and the largest weights overflow the fixed part.
			x := math.Ldexp(math.Round(math.Ldexp(rng.Float64()-0.2, 53-rng.IntN(2)*50)), centre-53+rng.IntN(4))
			weight := []int64{1, -1, 1023, 1023, 3, -1 << 40}[rng.IntN(5+trial%7/6)]
			sums.Add(0, x, weight)
			want.Add(want, new(big.Rat).Mul(new(big.Rat).SetFloat64(x), big.NewRat(weight, 1)))
			if rounded, _ := want.Float64(); sums.Float(0) != rounded {
				t.Fatalf("trial %d: got %v, want %v", trial, sums.Float(0), rounded)
			}
		}
	}
}

func TestInt128EqualsBigSums(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for trial := range 3000 {
		var sum Int128
		want := new(big.Int)
		for range 5 {
			x, weight := int64(rng.Uint64())>>rng.IntN(64), int64(rng.Uint64())>>(8+rng.IntN(56))
			sum.Add(x, weight)
			want.Add(want, new(big.Int).Mul(big.NewInt(x), big.NewInt(weight)))
			rounded, _ := want.Float64()
			if got, fits := sum.Int64(); fits != want.IsInt64() || fits && got != want.Int64() || sum.Float() != rounded {
				t.Fatalf("trial %d: got %v, want %v", trial, sum, want)
			}
		}
	}
}

func TestRunsEqualSingleTerms(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	var sums Floats
	for trial := range int32(200) {
		sums.Append()
		sums.Append()
		var whole, single Int128
		for range 4 {
			floats, ints := make([]float64, 1+rng.IntN(50)), make([]int64, rng.IntN(50))
			for i := range floats {
				floats[i] = math.Ldexp(rng.NormFloat64(), []int{0, -38, 54, 83}[trial%4])
				sums.Add(2*trial, floats[i], 1)
			}
			for i := range ints {
				ints[i] = int64(rng.Uint64())
				single.Add(ints[i], 1)
			}
			sums.AddRun(2*trial+1, floats)
			whole.AddRun(ints)
			rounded := sums.Float(2 * trial)
			if rounded != sums.Float(2*trial+1) || whole != single {
				t.Fatalf("trial %d: got %v and %v, want %v and %v", trial, sums.Float(2*trial+1), whole, rounded, single)
			}
			// Taking away the rounded sum lays bare the bits below it.
			sums.AddEach([]int32{2 * trial, 2*trial + 1}, []float64{rounded, rounded}, nil, []int64{-1, -1})
			if sums.Float(2*trial) != sums.Float(2*trial+1) {
				t.Fatalf("trial %d: the rests are %v and %v", trial, sums.Float(2*trial), sums.Float(2*trial+1))
			}
		}
	}
}
