package index

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestKeysOfEveryLengthAreWhatAMapHolds(t *testing.T) {
	rng, keys, ids := rand.New(rand.NewPCG(1, 1)), NewKeys(), map[string]int32{}
	for step := range 3000 {
		// Keys lengthen as it goes, so that cells are enlarged among free and long ones.
		key := strings.Repeat("ab"[rng.IntN(2):][:1], []int{rng.IntN(2 + step/40), 300}[rng.IntN(8)/7])
		want, held := ids[key]
		if id, found := keys.Find([]byte(key)); found != held || held && id != want {
			t.Fatalf("step %d: %q has id %d, want %d if %t", step, key, id, want, held)
		}
		id, added := keys.Add([]byte(key))
		if ids[key] = id; added == held || held && id != want {
			t.Fatalf("step %d: %q was added as %d", step, key, id)
		}
		if rng.IntN(3) == 0 {
			keys.Delete(id)
			delete(ids, key)
		}
		if step%100 == 0 && !slices.EqualFunc(keys.Sorted(), slices.Sorted(maps.Keys(ids)), func(id int32, key string) bool { return string(keys.Key(id)) == key }) {
			t.Fatalf("step %d: the sorted keys are wrong", step)
		}
	}
	for _, id := range ids {
		keys.Delete(id)
	}
	if keys.Len() != 0 || keys.KeyBytes() != 0 || keys.longBytes != 0 {
		t.Errorf("%d keys of %d bytes are left", keys.Len(), keys.KeyBytes())
	}
}
