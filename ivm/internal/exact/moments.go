package exact

import (
	"math"
	"math/big"

	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// Moments is a column of counts, sums and sums of products of some DOUBLE variables.
// A group's cells are each variable's sum, then the products of i and j for each j ≤ i.
// Sums count some unit u, and products u². As in Floats, a row goes to the fixed cells,
// where u is 2^-fixedScale, if it fits them, and otherwise to wide ones.
type Moments struct {
	variables, cells int
	counts           []int64
	fixed            []long
	wide             map[int32]*wideMoments
	factors          []factor
}

type wideMoments struct {
	cells []big.Int
	// odd counts each variable's NaNs, +Infs and -Infs, which the cells take as 0.
	odd [][3]int64
}

// factor is mantissa × 2^shift units.
type factor struct {
	mantissa int64
	shift    uint
}

// NewMoments returns a column without groups.
func NewMoments(variables int) *Moments {
	return &Moments{variables: variables, cells: variables * (variables + 3) / 2, factors: make([]factor, variables)}
}

// Append adds an empty group.
func (m *Moments) Append() {
	m.counts, m.fixed = append(m.counts, 0), append(m.fixed, make([]long, m.cells)...)
}

// Clear empties a group.
func (m *Moments) Clear(g int32) {
	m.counts[g] = 0
	clear(m.fixedCells(g))
	delete(m.wide, g)
}

// Bytes estimates the memory in use.
func (m *Moments) Bytes() int64 {
	return 8*int64(cap(m.counts)) + longBytes*int64(cap(m.fixed)) + wideBytes*int64(m.cells)*int64(len(m.wide))
}

// Count returns a group's number of rows.
func (m *Moments) Count(g int32) int64 { return m.counts[g] }

func (m *Moments) fixedCells(g int32) []long { return m.fixed[int(g)*m.cells:][:m.cells] }

// Add adds a row of one value for each variable.
func (m *Moments) Add(g int32, values []float64, weight int64) {
	m.counts[g] += weight
	fits := -smallWeight < weight && weight < smallWeight
	for i, x := range values {
		if m.factors[i] = (factor{}); x != 0 {
			mantissa, exponent := split(x)
			m.factors[i] = factor{mantissa, uint(exponent + fixedScale)}
			fits = fits && m.factors[i].shift < 128
		}
	}
	if !fits {
		m.addWide(m.widen(g), values, weight)
		return
	}
	cells, next, full := m.fixedCells(g), m.variables, false
	for i, x := range m.factors {
		weighted := x.mantissa * weight
		full = cells[i].addProduct(weighted, 1, x.shift) || full
		for _, y := range m.factors[:i+1] {
			full = cells[next].addProduct(weighted, y.mantissa, x.shift+y.shift) || full
			next++
		}
	}
	if full {
		m.spill(g)
	}
}

func (m *Moments) widen(g int32) *wideMoments {
	if m.wide == nil {
		m.wide = map[int32]*wideMoments{}
	}
	if m.wide[g] == nil {
		m.wide[g] = &wideMoments{make([]big.Int, m.cells), make([][3]int64, m.variables)}
	}
	return m.wide[g]
}

func (m *Moments) addWide(w *wideMoments, values []float64, weight int64) {
	for i, x := range values {
		switch m.factors[i] = (factor{}); {
		case math.IsNaN(x):
			w.odd[i][0] += weight
		case math.IsInf(x, 1):
			w.odd[i][1] += weight
		case math.IsInf(x, -1):
			w.odd[i][2] += weight
		default:
			mantissa, exponent := split(x)
			m.factors[i] = factor{mantissa, uint(exponent + wideScale)}
		}
	}
	var weighted, term big.Int
	next := m.variables
	for i, x := range m.factors {
		weighted.Mul(big.NewInt(x.mantissa), big.NewInt(weight))
		w.cells[i].Add(&w.cells[i], term.Lsh(&weighted, x.shift))
		for _, y := range m.factors[:i+1] {
			term.Mul(&weighted, big.NewInt(y.mantissa))
			w.cells[next].Add(&w.cells[next], term.Lsh(&term, x.shift+y.shift))
			next++
		}
	}
}

// spill moves a group's fixed cells into its wide ones.
func (m *Moments) spill(g int32) {
	var all Snapshot
	w := m.widen(g)
	m.Read(g, &all)
	w.cells = all.cells
	clear(m.fixedCells(g))
}

// Snapshot is one group's moments as whole numbers of the unit 2^Exponent.
type Snapshot struct {
	Count    big.Int
	Exponent int

	variables int
	cells     []big.Int
	odd       [][3]int64
	scratch   big.Int
}

// Read fills s, reusing its memory. It holds until the group changes.
func (m *Moments) Read(g int32, s *Snapshot) {
	if len(s.cells) != m.cells {
		s.cells = make([]big.Int, m.cells)
	}
	s.Count.SetInt64(m.counts[g])
	s.variables, s.Exponent, s.odd = m.variables, -fixedScale, nil
	w := m.wide[g]
	for c, cell := range m.fixedCells(g) {
		n := cell.setInto(&s.cells[c])
		if w != nil {
			shift := uint(wideScale - fixedScale)
			if c >= m.variables {
				shift *= 2
			}
			n.Lsh(n, shift).Add(n, &w.cells[c])
			s.Exponent, s.odd = -wideScale, w.odd
		}
	}
}

// Sum returns a variable's sum, in units. It must not be changed.
func (s *Snapshot) Sum(i int) *big.Int { return &s.cells[i] }

// Scatter sets z to n·Σxy − Σx·Σy for variables i and j: n² times their covariance, in square units.
func (s *Snapshot) Scatter(z *big.Int, i, j int) *big.Int {
	i, j = max(i, j), min(i, j)
	z.Mul(&s.Count, &s.cells[s.variables+i*(i+1)/2+j])
	return z.Sub(z, s.scratch.Mul(&s.cells[i], &s.cells[j]))
}

// Odd returns the sum of a variable's NaNs and infinities, which Sum and Scatter leave out, or 0 if it has none.
func (s *Snapshot) Odd(i int) (sum float64) {
	for kind, x := range [...]float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		if s.odd != nil && s.odd[i][kind] > 0 {
			sum += x
		}
	}
	return sum
}

// Ratio returns the float nearest to a / b × 2^exponent. b must not be 0.
func Ratio(a, b *big.Int, exponent int) float64 {
	var x, y, quotient big.Float
	quotient.SetPrec(53).Quo(x.SetInt(a), y.SetInt(b))
	rounded, _ := quotient.SetMantExp(&quotient, exponent).Float64()
	return rounded
}

// Save writes a group.
func (m *Moments) Save(to *saved.Writer, g int32) {
	to.Int(m.counts[g])
	for _, cell := range m.fixedCells(g) {
		for _, word := range cell {
			to.Int(int64(word))
		}
	}
	w := m.wide[g]
	if to.Bool(w != nil); w == nil {
		return
	}
	for c := range w.cells {
		to.Text(string(w.cells[c].Bytes()))
		to.Bool(w.cells[c].Sign() < 0)
	}
	for _, counts := range w.odd {
		for _, n := range counts {
			to.Int(n)
		}
	}
}

// Load reads a group.
func (m *Moments) Load(from *saved.Reader, g int32) {
	m.counts[g] = from.Int()
	cells := m.fixedCells(g)
	for c := range cells {
		for i := range cells[c] {
			cells[c][i] = uint64(from.Int())
		}
	}
	if !from.Bool() {
		return
	}
	w := m.widen(g)
	for c := range w.cells {
		if w.cells[c].SetBytes([]byte(from.Text())); from.Bool() {
			w.cells[c].Neg(&w.cells[c])
		}
	}
	for i := range w.odd {
		w.odd[i] = [3]int64{from.Int(), from.Int(), from.Int()}
	}
}
