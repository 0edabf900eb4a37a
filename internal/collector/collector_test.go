package collector

import "testing"

func TestEveryHeapHasRoomForGarbage(t *testing.T) {
	const overhead = 7 << 20
	for inUse := int64(0); inUse < 4<<30; inUse = inUse*5/4 + 1000 {
		// The runtime keeps 3% of the limit free, and 1 MiB at least.
		room := func(ceiling int64) int64 {
			limit := limitFor(inUse, overhead, ceiling)
			return limit - max(1<<20, limit*3/100) - overhead - inUse
		}
		if free := room(0); free < max(2<<20, inUse/5) || free > max(3<<20, inUse*3/10) {
			t.Errorf("%d bytes in use leave %d of room", inUse, free)
		}
		if tight := room(16 << 20); tight < max(2<<20, inUse/12) || tight > room(0) || inUse > 32<<20 && tight > inUse/8 {
			t.Errorf("under a ceiling, %d bytes in use leave %d of room", inUse, tight)
		}
	}
}
