// Package policy decides which results are worth their memory. It is pure: costs and sizes in, choices out.
// Its time is the count of queries, and its costs are in one unit of work.
package policy

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// The policies. The last three are baselines.
const (
	Score    = "score"
	Learned  = "learned"
	LRU      = "lru"
	HAWC     = "hawc"
	Recycler = "recycler"
)

// halfLife is the number of queries after which a use counts half.
const halfLife = 256

// Record is what is known of a candidate, or of a result that is held.
type Record struct {
	// Kind is 0, 1 or 2, and General says that it serves other constants.
	Kind    int
	General bool
	Bytes   int64
	// Without and With are the costs of a query. Guess is Without as estimated before running it.
	Without, With, Guess float64
	// Build is what keeping it adds to one query, and Upkeep the cost of the changes expected between two uses.
	Build, Upkeep float64

	// asks and credit have faded until the query numbered at.
	asks, credit float64
	at           int64
	// window has a bit for each of the last 64 queries that asked for it.
	window uint64
	trail  trail
}

// Policy is one of the policies, and its model.
type Policy struct {
	Name  string
	Model Model
	// Budget is in bytes.
	Budget int64
	now    int64
	random rand.PCG
}

// New returns a policy that has learned nothing.
func New(name string) *Policy { return &Policy{Name: name, Model: newModel()} }

// Tick counts a query.
func (p *Policy) Tick() { p.now++ }

func (p *Policy) faded(r *Record) float64 { return math.Exp2(float64(r.at-p.now) / halfLife) }

// Asks returns how often a record has been asked for lately.
func (p *Policy) Asks(r *Record) float64 { return r.asks * p.faded(r) }

// Ask notes that this query could use a candidate. Asking twice in one query counts once.
func (p *Policy) Ask(r *Record) {
	if r.at == p.now {
		return
	}
	fade := p.faded(r)
	r.asks, r.credit, r.window, r.at = r.asks*fade+1, r.credit*fade, r.window<<(p.now-r.at)|1, p.now
}

// Foresee counts an ask that has yet to come.
func (r *Record) Foresee() { r.asks++ }

// Saving is what one use is expected to gain.
func (r *Record) Saving() float64 { return r.Without - r.With - r.Upkeep }

// Use credits a held result with a use.
func (p *Policy) Use(r *Record) {
	fade := p.faded(r)
	p.Ask(r)
	r.credit += r.Saving()
	p.step(r, fade)
}

// Credit is what a held result is expected to save from now on.
func (p *Policy) Credit(r *Record) float64 { return r.credit * p.faded(r) }

// expected is the credit that a candidate would start with. The query at hand gains nothing by it.
func (p *Policy) expected(r *Record) float64 {
	if p.Name == Learned && p.Model.Runs >= leastRuns {
		return r.Without * p.Model.value(p.features(r))
	}
	return (p.Asks(r) - 1) * r.Saving()
}

// rank orders results for eviction, the least first.
func (p *Policy) rank(r *Record, credit float64) float64 {
	switch p.Name {
	case LRU:
		return float64(r.at)
	case HAWC:
		return r.Guess * float64(bits.OnesCount64(r.window<<(p.now-r.at)))
	case Recycler:
		credit = r.Without * p.Asks(r)
	}
	return credit / float64(r.Bytes+1)
}

func (p *Policy) byCredit() bool { return p.Name == Score || p.Name == Learned }

// Weakest returns the place of the held result to evict first.
func (p *Policy) Weakest(held []*Record) int {
	weakest, least := 0, math.Inf(1)
	for i, r := range held {
		if rank := p.rank(r, p.Credit(r)); rank < least {
			weakest, least = i, rank
		}
	}
	return weakest
}

// Victims returns the held results that must go for a candidate to fit, and their credit.
// It is not ok if the candidate is worth less than they are.
func (p *Policy) Victims(r *Record, held []*Record) (victims []*Record, credit float64, ok bool) {
	free, expected := p.Budget, p.expected(r)
	for _, other := range held {
		free -= other.Bytes
	}
	for held = slices.Clone(held); free < r.Bytes; {
		if len(held) == 0 {
			return nil, 0, false
		}
		i := p.Weakest(held)
		victim := held[i]
		if credit += max(0, p.Credit(victim)); p.byCredit() && credit > max(0, expected) || p.rank(victim, p.Credit(victim)) > p.rank(r, expected) {
			return nil, 0, false
		}
		victims, held, free = append(victims, victim), slices.Delete(held, i, i+1), free+victim.Bytes
	}
	return victims, credit, true
}

// Choose returns the place of the candidate to build, or -1. Only one that an earlier query asked for is considered.
func (p *Policy) Choose(candidates, held []*Record) int {
	chosen, best := -1, 0.0
	explores := p.Name == Learned && p.chance() < p.Model.curiosity()
	for i, r := range candidates {
		if r.asks <= 1 {
			continue
		}
		_, credit, ok := p.Victims(r, held)
		gain := p.expected(r) - r.Build - credit
		switch {
		case explores:
			gain = p.chance()
		case p.Name == LRU:
			gain = float64(len(candidates) - i)
		case !p.byCredit():
			gain = p.rank(r, 0)
		}
		if ok && gain > best {
			chosen, best = i, gain
		}
	}
	return chosen
}

func (p *Policy) chance() float64 { return float64(p.random.Uint64()>>11) / (1 << 53) }

// Admit returns the record of a result that is built from a candidate, which starts afresh.
// If it replaces a narrower one, it inherits that one's uses.
func (p *Policy) Admit(candidate, replaced *Record) *Record {
	r := *candidate
	if r.credit = max(0, p.expected(candidate)); replaced != nil {
		r.asks, r.credit = r.asks+p.Asks(replaced), r.credit+p.Credit(replaced)
		r.window |= replaced.window << (p.now - replaced.at)
	}
	r.trail = trail{last: p.features(&r)}
	candidate.asks, candidate.window = 0, 0
	return &r
}

// Evicted ends a held result. Its uses count for its candidate again.
func (p *Policy) Evicted(r, candidate *Record) {
	candidate.asks, candidate.at = p.Asks(candidate)+p.Asks(r), p.now
	p.step(r, 0)
}

// WorthKeeping reports whether a held result should be brought up to date at some cost, and not evicted.
// Its credit counts only for the share of each later saving that the predicted upkeep leaves.
func (p *Policy) WorthKeeping(r *Record, cost, upkeep float64) bool {
	gain := r.Without - r.With
	return !p.byCredit() || cost <= gain+max(0, p.Credit(r))*max(0, 1-upkeep/max(1, gain))
}
