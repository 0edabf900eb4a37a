// Package collector paces Go's garbage collector.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

const (
	// marginBytes is the least that the runtime itself leaves free under a limit.
	marginBytes = 1 << 20
	// leastRoomBytes keeps a small heap from being collected all the time.
	leastRoomBytes = 2 << 20
)

var ceiling atomic.Int64

// SetLimit makes Pace collect harder past so many bytes. 0 is no limit.
func SetLimit(bytes int64) { ceiling.Store(bytes) }

// Pace keeps the agent's memory close to what is in use, however much that is. A limit
// does so better than GOGC, since it also makes the runtime give freed pages back at once.
func Pace() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/free:bytes"}, {Name: "/memory/classes/heap/released:bytes"},
	}
	read := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	var adjust func(struct{})
	adjust = func(struct{}) {
		metrics.Read(samples)
		debug.SetMemoryLimit(limitFor(read(0), read(1)-read(2)-read(3)-read(4), ceiling.Load()))
		// The cleanup of an object that nothing holds runs after the next collection.
		runtime.AddCleanup(new(*byte), adjust, struct{}{})
	}
	adjust(struct{}{})
}

// Tighten suits a command whose memory only grows until it ends.
func Tighten() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
}

// limitFor always leaves room for garbage, or the collector would run without end.
// overhead is what the runtime holds besides objects: stacks, its own tables and partly used spans.
func limitFor(inUse, overhead, ceiling int64) int64 {
	needed := inUse + overhead + max(marginBytes, (inUse+overhead)/25)
	room := inUse / 4
	if ceiling > 0 {
		room = min(room, max(ceiling-needed, inUse/10))
	}
	return needed + max(room, leastRoomBytes)
}
