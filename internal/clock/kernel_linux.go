package clock

import (
	"errors"
	"fmt"
	"math"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

func sinceBoot() time.Duration {
	var now unix.Timespec
	// An ordinary call would wake the runtime's monitor thread, which then polls for as long as the process is awake.
	if _, _, errno := unix.RawSyscall(unix.SYS_CLOCK_GETTIME, unix.CLOCK_BOOTTIME, uintptr(unsafe.Pointer(&now)), 0); errno != 0 {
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

// watchSteps waits on a wall-clock timer that the kernel cancels whenever that clock moves against
// CLOCK_MONOTONIC, which it does at a step and at a resume.
func watchSteps(changed func()) (stop func(), err error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_REALTIME, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("timerfd_create: %w", err)
	}
	timer := os.NewFile(uintptr(fd), "timerfd")
	// The date must fit 32 bits. A timer that has run out in 2038 is still cancelled.
	far := unix.ItimerSpec{Value: unix.Timespec{Sec: math.MaxInt32}}
	if err := unix.TimerfdSettime(fd, unix.TFD_TIMER_ABSTIME|unix.TFD_TIMER_CANCEL_ON_SET, &far, nil); err != nil {
		return nil, errors.Join(fmt.Errorf("timerfd_settime: %w", err), timer.Close())
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			if _, err := timer.Read(make([]byte, 8)); err != nil && !errors.Is(err, unix.ECANCELED) {
				return
			}
			changed()
		}
	}()
	return func() {
		_ = timer.Close()
		<-done
	}, nil
}
