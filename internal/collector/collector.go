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
	// runtimeBytes allows for stacks, the collector's own tables and partly used spans.
	runtimeBytes = 5 << 20
	// leastMemoryBytes keeps a small heap from being collected all the time.
	leastMemoryBytes = 12 << 20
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
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var adjust func(struct{})
	adjust = func(struct{}) {
		metrics.Read(live)
		inUse := int64(live[0].Value.Uint64())
		limit := runtimeBytes + inUse*5/4
		if most := ceiling.Load(); most > 0 {
			// A limit under what is in use would free nothing, and collect without end.
			limit = min(limit, max(most, runtimeBytes+inUse*11/10))
		}
		debug.SetMemoryLimit(max(leastMemoryBytes, limit))
		// The cleanup of an object that nothing holds runs after the next collection.
		runtime.AddCleanup(new(*byte), adjust, struct{}{})
	}
	adjust(struct{}{})
}

// Tighten suits a command whose memory only grows until it ends, and which Pace would have collect all the time.
func Tighten() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
}
