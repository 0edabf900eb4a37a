package cores

import (
	"os"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// arrival returns a wait that ends in the network poller after a delay, with no timer of Go's and no
// ordinary system call. A gathered read ends so.
func arrival(t *testing.T, delay time.Duration) (wait func()) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK)
	if err != nil {
		t.Fatal(err)
	}
	file := os.NewFile(uintptr(fd), "timerfd")
	t.Cleanup(func() { file.Close() })
	raw, err := file.SyscallConn()
	if err != nil {
		t.Fatal(err)
	}
	due := time.Now().Add(delay)
	if err := unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(delay))}, nil); err != nil {
		t.Fatal(err)
	}
	return func() { _ = raw.Read(func(uintptr) bool { return !time.Now().Before(due) }) }
}

func TestAMessageIsHeardDuringLongWorkOnOneCore(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	first, second := arrival(t, 50*time.Millisecond), arrival(t, 100*time.Millisecond)
	var heard atomic.Bool
	go func() {
		second()
		heard.Store(true)
	}()
	first()
	defer SetBusy(false)
	for began := time.Now(); !heard.Load(); SetBusy(true) {
		if time.Since(began) > 5*time.Second {
			t.Fatal("the work kept the only core to itself")
		}
	}
}
