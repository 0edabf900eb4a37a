package policy

import (
	"encoding/binary"
	"math"

	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	// leastRuns is how many paired runs the model needs before it decides.
	leastRuns    = 16
	learningRate = 0.1
	// mostSteps is how many uses of a result one paired run may speak for.
	mostSteps = 32
	// usualAsks scales a count of uses to about the size of the other features.
	usualAsks = 4
)

type features [8]float64

// Model is a linear Q-function: what keeping a result will save, discounted by the query, in multiples of the cost without it.
type Model struct {
	weights features
	// Runs counts the paired runs that it has learned from.
	Runs int64
}

// newModel starts as the plain score.
func newModel() Model { return Model{weights: features{usualAsks}} }

func (p *Policy) features(r *Record) features {
	share := func(part, whole float64) float64 { return max(-1, min(1, part/max(whole, 1))) }
	asks := (r.asks - 1) / usualAsks
	f := features{asks * share(r.Saving(), r.Without), 1, share(float64(r.Bytes), float64(p.Budget)), asks * share(r.Upkeep, r.Without)}
	if f[4+r.Kind] = asks; r.General {
		f[7] = asks
	}
	return f
}

func (m *Model) value(f features) (q float64) {
	for i, x := range f {
		q += m.weights[i] * x
	}
	return q
}

// curiosity is the chance of keeping a random candidate.
func (m *Model) curiosity() float64 { return 0.05 * leastRuns / float64(leastRuns+m.Runs) }

// trail is a held result's uses that have yet to be learned from, which is done when they are many or it is evicted.
type trail struct {
	last  features
	steps []step
	// reward is what the last paired run found a use to save, as a share of the cost without it.
	reward   float64
	measured bool
}

// step leads from one use to the next. Its discount is 0 if there was none, as the result was evicted.
type step struct {
	from     features
	discount float64
}

func (p *Policy) step(r *Record, discount float64) {
	if p.Name != Learned {
		return
	}
	t := &r.trail
	if len(t.steps) < mostSteps || discount == 0 {
		t.steps = append(t.steps, step{t.last, discount})
	}
	t.last = p.features(r)
	// The end of a result that was never used needs no measurement. That of one whose uses have none would teach only the bad half.
	if discount == 0 && (t.measured || len(t.steps) == 1) {
		p.Model.learn(t)
	}
}

// learn applies Q(s) += α·(γ·(reward + Q(s′)) − Q(s)) to each step, the last first, with α shared out among the features.
// Where the trail goes on from s′, what came of it stands in for Q(s′), so that few paired runs teach much.
func (m *Model) learn(t *trail) {
	later := max(0, m.value(t.last))
	for i := len(t.steps) - 1; i >= 0; i-- {
		s, size := &t.steps[i], 0.0
		for _, x := range s.from {
			size += x * x
		}
		later = s.discount * (t.reward + later)
		surprise := later - m.value(s.from)
		for k, x := range s.from {
			m.weights[k] = max(-mostWeight, min(mostWeight, m.weights[k]+learningRate*surprise*x/size))
		}
	}
	t.steps = t.steps[:0]
}

// mostWeight keeps the model finite whatever it is shown.
const mostWeight = 100

// WantsRun reports whether a paired run of a held result would teach the model something.
func (p *Policy) WantsRun(r *Record) bool {
	return p.Name == Learned && (!r.trail.measured || len(r.trail.steps) >= mostSteps)
}

// Measured takes the costs of one query with a held result and without it, at one cut.
func (p *Policy) Measured(r *Record, with, without float64) {
	r.With, r.Without, r.trail.measured = with, without, true
	r.trail.reward = max(-1, r.Saving()/max(without, 1))
	if p.Model.Runs++; len(r.trail.steps) >= mostSteps {
		p.Model.learn(&r.trail)
	}
}

// Append appends the stored form: the runs, then each weight's bits.
func (m *Model) Append(to []byte) []byte {
	to = binary.AppendVarint(to, m.Runs)
	for _, w := range m.weights {
		to = binary.LittleEndian.AppendUint64(to, math.Float64bits(w))
	}
	return to
}

// ReadModel reads what Append wrote.
func ReadModel(r *row.Reader) (m Model) {
	m.Runs = r.Varint()
	for i := range m.weights {
		if m.weights[i] = math.Float64frombits(r.Uint64()); !(math.Abs(m.weights[i]) <= mostWeight) || m.Runs < 0 {
			r.Err = row.ErrEncoding
		}
	}
	return m
}
