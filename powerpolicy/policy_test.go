package powerpolicy

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

var usual = Thresholds{Saving: 60, Low: 30, Critical: 10}

func TestNext(t *testing.T) {
	for _, c := range []struct {
		limits  Thresholds
		from    Tier
		percent float64
		want    Tier
	}{
		{usual, Full, 60, Full}, {usual, Full, 59.9, Saving}, {usual, Full, 30, Saving}, {usual, Full, 10, Low},
		{usual, Full, 0, Critical}, {usual, Critical, 14.9, Critical}, {usual, Critical, 15, Low},
		{usual, Critical, 32, Low}, {usual, Critical, 64, Saving}, {usual, Critical, 65, Full},
		{Thresholds{Saving: 98}, Saving, 100, Full}, {Thresholds{}, Critical, 0, Full},
	} {
		if got := c.limits.Next(c.from, Reading{Percent: &c.percent, External: new(false)}); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
	for _, r := range []Reading{{}, {External: new(false)}, {Percent: new(1.0), External: new(true)}} {
		if got := usual.Next(Critical, r); got != Full {
			t.Errorf("%+v: got %v", r, got)
		}
	}
}

func TestNextMatchesSteppingOneTierAtATime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	entry := []float64{Saving: 60, Low: 30, Critical: 10}
	got, want := Full, Full
	for range 10000 {
		percent := float64(random.IntN(101))
		for want < Critical && percent < entry[want+1] {
			want++
		}
		for want > Full && percent >= entry[want]+5 {
			want--
		}
		if got = usual.Next(got, Reading{Percent: &percent}); got != want {
			t.Fatalf("at %v%%: got %v, want %v", percent, got, want)
		}
	}
}

func TestWhatEachTierRuns(t *testing.T) {
	for name, want := range map[string]struct {
		allows [5]bool
		every  time.Duration
	}{
		"full":     {[5]bool{true, true, true, true, true}, time.Hour},
		"saving":   {[5]bool{true, true, true, true, true}, 4 * time.Hour},
		"low":      {[5]bool{UrgentRefresh: true, Upload: true, Checkpoint: true}, 24 * time.Hour},
		"critical": {},
	} {
		tier, err := ParseTier(name)
		if err != nil || tier.String() != name {
			t.Fatalf("%s: %v, %v", name, tier, err)
		}
		for w, allowed := range want.allows {
			if new(DefaultRules()[tier]).Allows(Work(w)) != allowed {
				t.Errorf("%s allows work %d: want %v", name, w, allowed)
			}
		}
		if every, ok := new(DefaultRules()[tier]).UploadEvery(time.Hour); every != want.every || ok != want.allows[Upload] {
			t.Errorf("%s uploads every %v, %v", name, every, ok)
		}
	}
	if every, _ := new(DefaultRules()[Saving]).UploadEvery(math.MaxInt64); every != math.MaxInt64 {
		t.Errorf("overflowed to %v", every)
	}
	if _, err := ParseTier("empty"); err == nil {
		t.Error("parsed an unknown tier")
	}
}

func TestPostponementIsBounded(t *testing.T) {
	for _, c := range []struct {
		above  float64
		load   Load
		waited time.Duration
		want   bool
	}{
		{85, Load{BusyPercent: 85}, 0, false}, {85, Load{BusyPercent: 86}, 0, true}, {85, Load{Hot: true}, time.Second, true},
		{85, Load{BusyPercent: 100, Hot: true}, time.Minute, false}, {100, Load{BusyPercent: 100, Hot: true}, 0, false},
	} {
		if got := (Headroom{c.above, time.Minute}).Postpones(c.load, c.waited); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
