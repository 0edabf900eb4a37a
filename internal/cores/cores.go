// Package cores keeps an agent on one core while it only records. With more, each hand-off between
// goroutines wakes a second thread, which costs more than the work that is handed over.
package cores

import (
	"os"
	"runtime"
	"sync/atomic"
)

var (
	// granted is what the process had before Spare, or 0.
	granted atomic.Int32
	working atomic.Bool
)

// Spare gives up all cores but one, unless the user has chosen a number. It is for a program that is only an agent.
func Spare() {
	if os.Getenv("GOMAXPROCS") == "" {
		granted.Store(int32(runtime.GOMAXPROCS(1)))
	}
}

// Available is how many cores long work can have.
func Available() int { return max(int(granted.Load()), runtime.GOMAXPROCS(0)) }

// SetBusy is called between slices of long work, so that messages are heard beside it. It takes a second
// core until the work ends or, where there is none, gives the other goroutines a turn.
func SetBusy(busy bool) {
	changed := working.Swap(busy) != busy
	switch several := granted.Load() > 1; {
	case several && changed && busy:
		runtime.GOMAXPROCS(2)
	case several && changed:
		runtime.GOMAXPROCS(1)
	case busy && runtime.GOMAXPROCS(0) == 1:
		if changed {
			wakeMonitor()
		}
		runtime.Gosched()
	}
}

// wakeMonitor makes an ordinary system call. While no core is idle only the runtime's monitor thread
// polls the network, and the raw calls that read the broker and the clock leave it asleep.
func wakeMonitor() { _, _ = os.Stat("/") }
