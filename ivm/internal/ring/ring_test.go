package ring

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

func TestAProductOfSumsIsTheSumOfExactProducts(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var c Calculator
	for trial := range 3000 {
		scales := [][]float64{{1}, {1, 1e100, 1e-100}, {1e-155, 1e-162}, {1e154, 5e-324}, {1, 1e-22}, {1, 1e60}}[trial%6]
		sums, terms := Payloads{Width: 1}, [2][]float64{}
		for side := range terms {
			for range 1 + rng.IntN(4) {
				x := rng.NormFloat64() * scales[rng.IntN(len(scales))]
				term := make([]Number, 1)
				term[0].SetFloat(x, 1)
				if sums.Add(&c, int32(side), term); rng.IntN(4) > 0 {
					terms[side] = append(terms[side], x)
					continue
				}
				c.Multiply(&term[0], &term[0], &integer(-1)[0])
				sums.Add(&c, int32(side), term)
			}
			if sums.Empty(int32(side)) != (len(terms[side]) == 0) {
				t.Fatalf("Empty is wrong for %v", terms[side])
			}
		}
		exact := new(big.Rat)
		for _, x := range terms[0] {
			for _, y := range terms[1] {
				exact.Add(exact, new(big.Rat).Mul(new(big.Rat).SetFloat64(x), new(big.Rat).SetFloat64(y)))
			}
		}
		var product Number
		c.Multiply(&product, reloaded(t, &c, &sums), &sums.At(1)[0])
		if want, _ := exact.Float64(); c.Float(&product) != want {
			t.Fatalf("%v: got %v, want %v", terms, c.Float(&product), want)
		}
	}
}

func integer(x int64) []Number {
	numbers := make([]Number, 1)
	numbers[0].SetInt(x)
	return numbers
}

func reloaded(t *testing.T, c *Calculator, p *Payloads) *Number {
	var state bytes.Buffer
	to, loaded := saved.NewWriter(&state), Payloads{Width: 1}
	p.Save(c, to, 0)
	if err := to.Close(); err != nil {
		t.Fatal(err)
	}
	loaded.Load(saved.NewReader(&state), 0)
	return &loaded.At(0)[0]
}

func TestClassesMultiplyAsFloatsDo(t *testing.T) {
	samples := []float64{2, -2, 0, math.Inf(1), math.Inf(-1), math.NaN()}
	for _, x := range samples {
		for _, y := range samples {
			if got := products[classOf(x)][classOf(y)]; got != classOf(x*y) {
				t.Errorf("%v × %v has class %d", x, y, got)
			}
		}
	}
}

func TestIntegersComeBackFromOverflow(t *testing.T) {
	var c Calculator
	sums, square := Payloads{Width: 1}, make([]Number, 1)
	c.Multiply(&square[0], &integer(math.MinInt64)[0], &integer(math.MinInt64)[0])
	sums.Add(&c, 0, square)
	sums.Add(&c, 0, integer(6))
	sum := reloaded(t, &c, &sums)
	if _, fits := sum.Int64(); fits {
		t.Error("2^126 fits a BIGINT")
	}
	c.Multiply(&square[0], &square[0], &integer(-1)[0])
	c.Add(sum, &square[0])
	if n, fits := sum.Int64(); n != 6 || !fits {
		t.Errorf("got %d, %t", n, fits)
	}
}
