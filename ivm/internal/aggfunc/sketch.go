package aggfunc

import (
	"math"
	"math/bits"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// A value's mark is cut from its hash: register (14 bits) | height (6 bits) | 12 more bits.
const (
	registerBits = 14
	heightBits   = 6
	spareBits    = 12
	registers    = 1 << registerBits
	// countedMarks is the most marks that are counted one by one.
	countedMarks = 512
)

// sketches is approx_count_distinct: the number of marks while they are few, and then
// a HyperLogLog estimate. If rows may be retracted the marks are kept, to lower a register again.
type sketches struct {
	appendOnly bool
	marks      values[int64]
	counts     []int64 // by group: its marks, which stop being kept and counted once it is append-only and dense
	dense      map[int32]*sketch
	key        []byte
}

type sketch struct {
	heights   [registers]uint8
	histogram [1 << heightBits]int32
}

func newSketches(call plan.Call, appendOnly bool) State {
	if len(call.Args) != 1 {
		return nil
	}
	return &sketches{appendOnly: appendOnly, marks: values[int64]{ranking: wordRanking(row.Int)}, dense: map[int32]*sketch{}}
}

// markOf is part of the saved state, so it must not change. It is FNV-1a, then SplitMix64's mixer.
func markOf(key []byte) int64 {
	h := uint64(0xcbf29ce484222325)
	for _, b := range key {
		h = (h ^ uint64(b)) * 0x100000001b3
	}
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	h ^= h >> 31
	height := uint64(bits.LeadingZeros64(h<<registerBits|1<<(registerBits+spareBits))) + 1
	return int64((h>>(64-registerBits)<<heightBits|height)<<spareBits | h&(1<<spareBits-1))
}

func splitMark(mark int64) (register int64, height uint8) {
	return mark >> (heightBits + spareBits) & (registers - 1), uint8(mark >> spareBits & (1<<heightBits - 1))
}

func (s *sketches) Add(groups []int32, args []row.Vector, weights []int64) {
	for i, g := range groups {
		if !args[0].IsNull(i) && weights[i] != 0 {
			s.key = keys.Append(s.key[:0], args, i)
			s.add(g, markOf(s.key), weights[i])
		}
	}
}

func (s *sketches) add(g int32, mark, weight int64) {
	if s.appendOnly && s.counts[g] > countedMarks {
		s.dense[g].raise(mark)
		return
	}
	switch old, now := s.marks.add(g, mark, weight); {
	case old == 0:
		s.gain(g, mark)
	case now == 0:
		s.lose(g, mark)
	}
}

func (s *sketches) gain(g int32, mark int64) {
	s.counts[g]++
	if d := s.dense[g]; d != nil {
		d.raise(mark)
	} else if s.counts[g] > countedMarks {
		d = s.newDense(g)
		for mark := range s.marks.sets[g].all {
			d.raise(mark)
		}
		if s.appendOnly {
			s.marks.Clear(g)
		}
	}
}

func (s *sketches) lose(g int32, mark int64) {
	if s.counts[g]--; s.counts[g] < countedMarks/2 {
		delete(s.dense, g)
	} else if d := s.dense[g]; d != nil {
		register, _ := splitMark(mark)
		d.set(register, 0)
		if highest, ok := s.marks.sets[g].atMost(mark | (1<<(heightBits+spareBits) - 1)); ok {
			d.raise(highest) // a lower register's mark changes nothing
		}
	}
}

func (s *sketches) newDense(g int32) *sketch {
	d := new(sketch)
	d.histogram[0], s.dense[g] = registers, d
	return d
}

func (d *sketch) raise(mark int64) {
	if register, height := splitMark(mark); height > d.heights[register] {
		d.set(register, height)
	}
}

func (d *sketch) set(register int64, height uint8) {
	d.histogram[d.heights[register]]--
	d.histogram[height]++
	d.heights[register] = height
}

// estimate is Ertl's improved estimator, m² / (2 ln 2 · (m·σ(C₀/m) + Σ Cₖ·2⁻ᵏ)), where Cₖ registers
// have height k and σ(x) = x + Σ x^(2ᵏ)·2ᵏ⁻¹. Its correction for full registers would matter only past 2^50 values.
func (d *sketch) estimate() int64 {
	var sum float64
	for height := len(d.histogram) - 1; height > 0; height-- {
		sum = float64((sum + float64(d.histogram[height])) / 2)
	}
	x := float64(d.histogram[0]) / registers
	sigma := x
	for scale := 1.0; x > 0 && x < 1; scale *= 2 {
		x = float64(x * x)
		sigma += float64(x * scale)
	}
	return int64(math.Round(registers * registers / (2 * math.Ln2) / (sum + float64(registers*sigma))))
}

func (s *sketches) Result(g int32) (row.Value, error) {
	if s.counts[g] <= countedMarks {
		return row.IntValue(s.counts[g]), nil
	}
	return row.IntValue(max(s.dense[g].estimate(), countedMarks+1)), nil
}

func (s *sketches) Append() {
	s.marks.Append()
	s.counts = append(s.counts, 0)
}

func (s *sketches) Clear(g int32) {
	s.marks.Clear(g)
	s.counts[g] = 0
	delete(s.dense, g)
}

func (s *sketches) Bytes() int64 {
	return s.marks.Bytes() + 8*int64(cap(s.counts)) + (registers+4<<heightBits)*int64(len(s.dense))
}

func (s *sketches) Save(to *saved.Writer, g int32) {
	registersOnly := s.appendOnly && s.counts[g] > countedMarks
	if to.Bool(registersOnly); registersOnly {
		to.Text(string(s.dense[g].heights[:]))
	} else {
		s.marks.Save(to, g)
	}
}

func (s *sketches) Load(from *saved.Reader, g int32) {
	if !from.Bool() {
		for weight := from.Int(); weight != 0; weight = from.Int() {
			s.add(g, from.Int(), weight)
		}
	} else if heights := from.Text(); from.Require(s.appendOnly && len(heights) == registers, "bad sketch") {
		d := s.newDense(g)
		for register := range registers {
			d.set(int64(register), heights[register]&(1<<heightBits-1))
		}
		s.counts[g] = countedMarks + 1
	}
}
