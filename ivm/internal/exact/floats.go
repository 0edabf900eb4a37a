// Package exact adds numbers without rounding, so that a sum does not depend on
// the order of its terms and a retraction leaves no trace. Reading rounds once.
package exact

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/crocoedge/crocoedge/ivm/internal/lanes"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

const (
	// A fixed counts units of 2^-fixedScale, which suits values from about 1e-13 to 1e25.
	fixedScale = 96
	// Every finite float is a whole number of units of 2^-wideScale.
	wideScale = 1074
	// A 53-bit mantissa times a weight below this fits an int64.
	smallWeight = 1 << 10
	// wideBytes is about the most that a wide takes.
	wideBytes = 400
)

// Floats is a column of sums of DOUBLEs. Each is a fixed plus, for the few that
// have met a term which does not fit one, a wide.
type Floats struct {
	fixed []fixed
	wide  map[int32]*wide
}

type wide struct {
	units                   big.Int
	nans, plusInf, minusInf int64
}

// Append adds an empty sum.
func (s *Floats) Append() { s.fixed = append(s.fixed, fixed{}) }

// Clear empties sum i.
func (s *Floats) Clear(i int32) {
	s.fixed[i] = fixed{}
	delete(s.wide, i)
}

// Bytes estimates the memory in use.
func (s *Floats) Bytes() int64 { return 24*int64(cap(s.fixed)) + wideBytes*int64(len(s.wide)) }

// split returns m and e such that a finite x is m × 2^e.
func split(x float64) (mantissa int64, exponent int) {
	b := math.Float64bits(x)
	mantissa, exponent = int64(b&(1<<52-1)), int(b>>52&0x7ff)
	if exponent != 0 {
		mantissa, exponent = mantissa|1<<52, exponent-1
	}
	if b>>63 != 0 {
		mantissa = -mantissa
	}
	return mantissa, exponent - wideScale
}

// Add adds x × weight to sum i.
func (s *Floats) Add(i int32, x float64, weight int64) {
	s.AddEach([]int32{i}, []float64{x}, nil, []int64{weight})
}

// AddEach adds xs[k] × weights[k] to sum groups[k], unless nulls has a k that is true.
func (s *Floats) AddEach(groups []int32, xs []float64, nulls []bool, weights []int64) {
	for k := 0; ; k++ {
		if k = addFitting(s.fixed, k, groups, xs, nulls, weights); k == len(groups) {
			return
		}
		s.widen(groups[k]).add(xs[k], weights[k])
		s.relieve(groups[k])
	}
}

// addFitting is AddEach from row k up to the first that needs a wide, which it returns. It calls nothing, and so keeps to registers.
func addFitting(sums []fixed, k int, groups []int32, xs []float64, nulls []bool, weights []int64) int {
	xs, weights = xs[:len(groups)], weights[:len(groups)]
	for ; uint(k) < uint(len(groups)); k++ {
		b, weight := math.Float64bits(xs[k]), weights[k]
		if b<<1 == 0 || k < len(nulls) && nulls[k] {
			continue
		}
		f, shift := &sums[groups[k]], uint(b>>52&0x7ff)-1-wideScale+fixedScale
		if shift >= 128 || uint64(weight+smallWeight-1) >= 2*smallWeight-1 || f.full() {
			break
		}
		sign := int64(b) >> 63
		f.add(shifted((int64(b&(1<<52-1)|1<<52)^sign-sign)*weight, shift))
	}
	return k
}

// AddRun adds at most lanes.MaxValues to sum i.
func (s *Floats) AddRun(i int32, xs []float64) {
	if parts, ok := lanes.FloatSum(xs); ok {
		s.relieve(i)
		for p, units := range parts { // Together they are under 2^170.
			s.fixed[i].add(shifted(units, uint(p*lanes.PartBits+lanes.LowestUnit+fixedScale)))
		}
		return
	}
	for _, x := range xs {
		s.Add(i, x, 1)
	}
}

// shifted returns the words of m × 2^shift, where shift is under 128.
func shifted(m int64, shift uint) (low, middle, high uint64) {
	low, middle = uint64(m)<<(shift&63), uint64(m>>1>>(^shift&63))
	if shift >= 64 {
		return 0, low, middle
	}
	return low, middle, uint64(m >> 63)
}

func (f *fixed) add(low, middle, high uint64) {
	var carry uint64
	f[0], carry = bits.Add64(f[0], low, 0)
	f[1], carry = bits.Add64(f[1], middle, carry)
	f[2], _ = bits.Add64(f[2], high, carry)
}

// full reports that f has reached 2^190. A term is under that, so until then it cannot make f overflow.
func (f *fixed) full() bool { return int64(f[2]+1<<62) < 0 }

// relieve moves a sum's fixed into its wide, if it is full.
func (s *Floats) relieve(i int32) {
	if f := &s.fixed[i]; f.full() {
		w := s.widen(i)
		w.units.Add(&w.units, f.units())
		*f = fixed{}
	}
}

// Float returns the float nearest to sum i.
func (s *Floats) Float(i int32) float64 {
	w := s.wide[i]
	switch {
	case w == nil:
		return s.fixed[i].round(-fixedScale)
	case w.nans > 0 || w.plusInf > 0 && w.minusInf > 0:
		return math.NaN()
	case w.plusInf > 0:
		return math.Inf(1)
	case w.minusInf > 0:
		return math.Inf(-1)
	}
	units := s.fixed[i].units()
	total := new(big.Float).SetInt(units.Add(units, &w.units))
	rounded, _ := total.SetMantExp(total, -wideScale).Float64()
	return rounded
}

func (s *Floats) widen(i int32) *wide {
	if s.wide == nil {
		s.wide = map[int32]*wide{}
	}
	if s.wide[i] == nil {
		s.wide[i] = new(wide)
	}
	return s.wide[i]
}

func (w *wide) add(x float64, weight int64) {
	switch {
	case math.IsNaN(x):
		w.nans += weight
	case math.IsInf(x, 1):
		w.plusInf += weight
	case math.IsInf(x, -1):
		w.minusInf += weight
	default:
		mantissa, exponent := split(x)
		term := big.NewInt(mantissa)
		term.Mul(term, big.NewInt(weight))
		w.units.Add(&w.units, term.Lsh(term, uint(exponent+wideScale)))
	}
}

// units returns f in the units of a wide.
func (f fixed) units() *big.Int {
	n := big.NewInt(int64(f[2]))
	n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(f[1]))
	n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(f[0]))
	return n.Lsh(n, wideScale-fixedScale)
}

// Save writes sum i.
func (s *Floats) Save(to *saved.Writer, i int32) {
	for _, word := range s.fixed[i] {
		to.Int(int64(word))
	}
	w := s.wide[i]
	if to.Bool(w != nil); w != nil {
		to.Int(w.nans)
		to.Int(w.plusInf)
		to.Int(w.minusInf)
		to.Text(string(w.units.Bytes()))
		to.Bool(w.units.Sign() < 0)
	}
}

// Load reads sum i.
func (s *Floats) Load(from *saved.Reader, i int32) {
	s.fixed[i] = fixed{uint64(from.Int()), uint64(from.Int()), uint64(from.Int())}
	if from.Bool() {
		w := s.widen(i)
		w.nans, w.plusInf, w.minusInf = from.Int(), from.Int(), from.Int()
		if w.units.SetBytes([]byte(from.Text())); from.Bool() {
			w.units.Neg(&w.units)
		}
	}
}
