package cache

import (
	"slices"
	"testing"
)

func TestAnyDamageToASavedModelIsNoticed(t *testing.T) {
	c, advice := New(), []Advice{{Statement: "CREATE", Queries: 3, LastAt: 4, Saves: 5, Costs: 1, Bytes: 6}}
	c.policy.Model.Runs = 7
	saved := c.Save(advice)
	for i := range saved {
		flipped := slices.Clone(saved)
		flipped[i] ^= 0x10
		for _, damaged := range [][]byte{flipped, saved[:i]} {
			if fresh := New(); fresh.Load(damaged) == nil || fresh.PairedRuns() != 0 {
				t.Fatalf("%x is taken", damaged)
			}
		}
	}
	if fresh := New(); fresh.Load(saved) != nil || fresh.policy.Model != c.policy.Model || !slices.Equal(fresh.earlierAdvice, advice) {
		t.Error("what was saved does not come back")
	}
}
