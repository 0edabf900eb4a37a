package policy

import (
	"slices"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
)

func asked(p *Policy, r Record, times int) *Record {
	for range times {
		p.Tick()
		p.Ask(&r)
	}
	return &r
}

func TestACandidateMustPayForItsBuildingAndUpkeep(t *testing.T) {
	for _, c := range []struct {
		record Record
		asks   int
		kept   bool
	}{
		{Record{Without: 100}, 1, false},
		{Record{Without: 100}, 2, true},
		{Record{Without: 100, Build: 250}, 3, false},
		{Record{Without: 100, Build: 250}, 4, true},
		{Record{Without: 100, With: 20, Upkeep: 90}, 50, false},
		{Record{Without: 100, Bytes: 1001}, 50, false},
	} {
		p := New(Score)
		p.Budget = 1000
		if kept := p.Choose([]*Record{asked(p, c.record, c.asks)}, nil) == 0; kept != c.kept {
			t.Errorf("%+v after %d asks: kept is %v", c.record, c.asks, kept)
		}
	}
}

func TestEachPolicyEvictsByItsOwnRank(t *testing.T) {
	for name, wanted := range map[string]int{Score: 3, LRU: 0, HAWC: 1, Recycler: 2} {
		p := New(name)
		var held []*Record
		for _, r := range []Record{
			{Without: 100, Guess: 100, Bytes: 10},
			{Without: 100, Guess: 1, Bytes: 10},
			{Without: 100, Guess: 100, Bytes: 50},
			{Without: 100, Guess: 100, Bytes: 10, Upkeep: 95},
		} {
			held = append(held, p.Admit(asked(p, r, 3), nil))
		}
		p.Budget = 80
		victims, _, ok := p.Victims(asked(p, Record{Without: 1000, Guess: 1000, Bytes: 10}, 3), held)
		if !ok || len(victims) != 1 || victims[0] != held[wanted] {
			t.Errorf("%s: want only result %d to go, got %v", name, wanted, victims)
		}
		if _, _, ok := p.Victims(asked(p, Record{Without: 1, Guess: 0.1, Bytes: 60}, 2), held); ok != (name == LRU) {
			t.Errorf("%s: a newcomer that is worth less than its victims is admitted: %v", name, ok)
		}
	}
}

func TestPredictedChangesDecideWhetherToCatchUp(t *testing.T) {
	p := New(Score)
	r := p.Admit(asked(p, Record{Without: 100}, 10), nil)
	if !p.WorthKeeping(r, 500, 10) || p.WorthKeeping(r, 500, 90) {
		t.Error("a backlog is worth catching up on only if few rows are expected after it")
	}
}

// In this world, results of one kind are used once more and save nothing, and those of another are used often.
func TestTheModelLearnsWhatTheScoreCannotSee(t *testing.T) {
	p := New(Learned)
	p.Budget = 1000
	useless, useful := Record{Kind: 0, Without: 200, Build: 50}, Record{Kind: 1, Without: 100, Build: 50}
	choices := func() (chosen []int) {
		for range 9 {
			chosen = append(chosen, p.Choose([]*Record{asked(p, useless, 3), asked(p, useful, 3)}, nil))
		}
		slices.Sort(chosen)
		return chosen
	}
	if median := choices()[4]; median != 0 {
		t.Fatalf("before it has learned, the score must decide, but candidate %d is chosen", median)
	}
	for range 40 {
		for _, c := range []struct {
			record Record
			uses   int
			with   float64
		}{{useless, 1, 200}, {useful, 8, 10}} {
			candidate := asked(p, c.record, 3)
			r := p.Admit(candidate, nil)
			for range c.uses {
				p.Tick()
				if p.Use(r); p.WantsRun(r) {
					p.Measured(r, c.with, c.record.Without)
				}
			}
			p.Evicted(r, candidate)
		}
	}
	saved := row.Reader{Rest: p.Model.Append(nil)}
	p = New(Learned)
	p.Budget, p.Model = 1000, ReadModel(&saved)
	if median := choices()[4]; median != 1 || saved.Err != nil {
		t.Errorf("after %d paired runs candidate %d is chosen (%v)", p.Model.Runs, median, saved.Err)
	}
}
