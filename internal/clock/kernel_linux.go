package clock

import (
	"time"

	"golang.org/x/sys/unix"
)

func sinceBoot() time.Duration {
	var now unix.Timespec
	if unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) != nil {
		return sinceStart()
	}
	return time.Duration(now.Nano())
}

// synchronised asks whether a time daemon disciplines the clock. With no mode set, adjtimex only reads.
func synchronised() bool {
	var timex unix.Timex
	state, err := unix.Adjtimex(&timex)
	return err == nil && state != unix.TIME_ERROR
}
