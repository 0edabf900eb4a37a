package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// runtimeBytes allows for stacks, the collector's own tables and partly used spans.
	runtimeBytes = 5 << 20
	// leastMemoryBytes keeps a small heap from being collected all the time.
	leastMemoryBytes = 12 << 20
)

// paceCollector keeps the agent's memory close to what is in use, however much that is. A limit
// does so better than GOGC, since it also makes the runtime give freed pages back at once.
func paceCollector() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var adjust func(struct{})
	adjust = func(struct{}) {
		metrics.Read(live)
		debug.SetMemoryLimit(max(leastMemoryBytes, runtimeBytes+int64(live[0].Value.Uint64())*5/4))
		// The cleanup of an object that nothing holds runs after the next collection.
		runtime.AddCleanup(new(*byte), adjust, struct{}{})
	}
	adjust(struct{}{})
}
