package slots

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestItFindsWhatAMapHolds(t *testing.T) {
	const keys = 40
	rng := rand.New(rand.NewPCG(1, 1))
	// Hashes that collide, and that crowd round the end of the table.
	hashOf := func(key int) uint32 { return uint32(key/2) - 9 }
	table, idOf, keyOf := Table{}, map[int]int32{}, []int{}
	for range 2000 {
		key := rng.IntN(keys)
		old, held := idOf[key]
		switch id := int32(len(keyOf)); {
		case held && rng.IntN(2) == 0:
			table.Replace(hashOf(key), old, None)
			delete(idOf, key)
		case held:
			table.Replace(hashOf(key), old, id)
			idOf[key], keyOf = id, append(keyOf, key)
		default:
			table.Replace(hashOf(key), None, id)
			idOf[key], keyOf = id, append(keyOf, key)
		}
		for key := range keys {
			got := table.Find(hashOf(key), func(id int32) bool { return keyOf[id] == key })
			if want, held := idOf[key]; held != (got != None) || held && got != want || table.Len() != len(idOf) {
				t.Fatalf("key %d has id %d, of %d; want %v", key, got, table.Len(), idOf)
			}
		}
	}
}

func TestWarmingTouchesOnlyIdsThatAreThere(t *testing.T) {
	var table Table
	for id := range int32(5000) {
		table.Add(uint32(2*id), id)
	}
	var touched []int32
	table.Warm([]uint32{0, 1, 14, 9998, 10_000}, func(id int32) int64 {
		touched = append(touched, id)
		return 0
	})
	if !slices.Equal(touched, []int32{0, 7, 4999}) {
		t.Errorf("it touched %v", touched)
	}
}
