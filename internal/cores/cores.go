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
	wide    atomic.Bool
)

// Spare gives up all cores but one, unless the user has chosen a number. It is for a program that is only an agent.
func Spare() {
	if os.Getenv("GOMAXPROCS") == "" {
		granted.Store(int32(runtime.GOMAXPROCS(1)))
	}
}

// Available is how many cores long work can have.
func Available() int { return max(int(granted.Load()), runtime.GOMAXPROCS(0)) }

// SetBusy takes a second core while long work runs, so that messages are heard beside it, and gives it up after.
func SetBusy(busy bool) {
	if granted.Load() < 2 || wide.Swap(busy) == busy {
		return
	}
	if busy {
		runtime.GOMAXPROCS(2)
	} else {
		runtime.GOMAXPROCS(1)
	}
}
