package powerpolicy

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

// sun is the harvest of a slot, on a day that brings total points between 06:00 and 18:00.
func sun(slot int, total float64) float64 {
	return max(0, math.Sin((float64(slot%Slots)-11.5)*math.Pi/24)) * total * math.Sin(math.Pi/48)
}

// site is a battery that uses 0.5 points a slot, read by a gauge of whole percents every 5 minutes.
type site struct {
	Harvest
	at      time.Duration
	percent float64
	metered bool
}

func (s *site) run(d time.Duration, daily float64) {
	for end := s.at + d; s.at < end; {
		harvest := sun(slotOf(s.at), daily)
		s.percent, s.at = max(0, min(100, s.percent+(harvest-0.5)/6)), s.at+SlotLength/6
		r := Reading{Percent: new(math.Floor(s.percent))}
		if s.metered {
			r.PanelWatts = new(7 * sun(slotOf(s.at), daily))
		}
		s.Hear(s.at, r)
	}
}

func (s *site) outlook() Outlook {
	if f, learned := s.Forecast(s.at); learned {
		return f.Outlook(s.percent, 20, 60)
	}
	return Outlook{}
}

func TestSpendingTheAllowanceKeepsTheReserve(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		use, reserve := 0.1+random.Float64(), 30*random.Float64()
		daily := Slots * use * (1.05 + random.Float64())
		percent, lowest := 100.0, 100.0
		for slot := range 10 * Slots {
			f := Forecast{Use: use}
			for i := range f.Harvest {
				f.Harvest[i] = sun(slot+i, daily)
			}
			percent = min(100, percent+f.Harvest[0]-use-max(0, f.Allowance(percent, reserve, 0)))
			lowest = min(lowest, percent)
		}
		if lowest < reserve-1e-6 || lowest > reserve+5 {
			t.Fatalf("use %v, harvest %v: the low is %v, and should be just over the reserve of %v", use, daily, lowest, reserve)
		}
	}
}

func TestHarvestIsLearnedFromTheLevelOrTheWatts(t *testing.T) {
	for _, metered := range []bool{false, true} {
		s := site{percent: 50, metered: metered}
		if s.run(12*time.Hour, 27); s.outlook().State != Unlearned {
			t.Error("half a day was enough")
		}
		s.run(108*time.Hour, 27)
		if o := s.outlook(); math.Abs(o.Harvest-o.Use-3) > 2 || metered && math.Abs(o.Harvest-27) > 2 || o.State != Neutral {
			t.Errorf("metered %v: got %+v, want a harvest of 27 and a use of 24", metered, o)
		}
		if s.run(12*time.Hour, 27); s.outlook().State != Surplus {
			t.Errorf("metered %v: at noon got %+v", metered, s.outlook())
		}
		restored, err := ParseHarvest(s.Append(nil))
		if err != nil || *restored != s.Harvest {
			t.Errorf("it was not restored: %v", err)
		}
	}
}

func TestDullMorningLowersTheForecast(t *testing.T) {
	bright := site{percent: 50}
	bright.run(96*time.Hour, 27)
	dull := bright
	bright.run(11*time.Hour, 27)
	dull.run(11*time.Hour, 3)
	// The afternoon's slots have learned nothing new.
	b, _ := bright.Forecast(bright.at)
	d, _ := dull.Forecast(dull.at)
	if d.Harvest[3] > 0.6*b.Harvest[3] {
		t.Errorf("after a dull morning %v is expected, and after a bright one %v", d.Harvest[3], b.Harvest[3])
	}
}

func TestNoPanelLearnsNoHarvest(t *testing.T) {
	for s := (site{percent: 100}); s.at < 5*24*time.Hour; {
		if s.run(time.Hour, 0); s.outlook().State != Unlearned {
			t.Fatalf("after %v: %+v", s.at, s.outlook())
		}
	}
}

func TestBudgetBendsTheRules(t *testing.T) {
	r := DefaultRules()
	sparing := r[Full]
	sparing.Optional = false
	for state, want := range map[State]Rules{
		Unlearned: r, Neutral: r,
		Surplus: {r[Full], sparing, r[Saving], r[Critical]},
		Short:   {sparing, r[Saving], r[Low], r[Critical]},
		Holding: {r[Low], r[Low], r[Low], r[Critical]},
	} {
		for tier := range want {
			if got := r.Under(Tier(tier), state); got != want[tier] {
				t.Errorf("%v and %v: got %+v", Tier(tier), state, got)
			}
		}
	}
}

func TestLifeline(t *testing.T) {
	at := func(percent float64) Reading { return Reading{Percent: &percent} }
	thrice := func(r Reading) []Reading { return []Reading{r, r, r} }
	l := Lifeline{Below: 5}
	for i, step := range []struct {
		readings []Reading
		want     bool
	}{
		{[]Reading{at(50), at(0), at(0), at(50), at(0), {}, at(0), at(50)}, false},
		{thrice(Reading{Percent: new(1.0), Unconfirmed: true}), false},
		{thrice(Reading{Percent: new(1.0), External: new(true), Dying: true}), false},
		{thrice(Reading{Percent: new(1.0), BatteryWatts: new(2.0)}), false},
		{thrice(at(4)), true},
		{thrice(at(3)), false},
		{thrice(at(2)), true},
		{[]Reading{at(9), at(4), at(4), at(4)}, false},
		{[]Reading{at(10), {Percent: new(5.0), Dying: true}}, true},
		{thrice(Reading{Percent: new(5.0), Dying: true}), false},
	} {
		for n, r := range step.readings {
			if got := l.Hear(r); got != (step.want && n == len(step.readings)-1) {
				t.Errorf("step %d, reading %d: got %v", i, n, got)
			}
		}
	}
}
