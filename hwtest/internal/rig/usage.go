//go:build linux

package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Usage is what a running process has spent, by the kernel's count.
type Usage struct {
	CPU time.Duration
	// WrittenBytes went to a disk, or are bound for one.
	WrittenBytes int64
	// Switches are the context switches of all its threads, voluntary or not.
	Switches int64
}

// Since returns what was spent after an earlier reading.
func (u Usage) Since(before Usage) Usage {
	return Usage{u.CPU - before.CPU, u.WrittenBytes - before.WrittenBytes, u.Switches - before.Switches}
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends the process a signal.
func (p *Process) Signal(signal syscall.Signal) {
	p.t.Helper()
	Must(p.t, p.cmd.Process.Signal(signal))
}

// CPUSoFar reads the CPU clock of a process that is still running.
func (p *Process) CPUSoFar() time.Duration {
	p.t.Helper()
	// This is clock_getcpuclockid(3). Unlike /proc/PID/stat it is exact, and not counted in ticks.
	var spent unix.Timespec
	Must(p.t, unix.ClockGettime(int32(^p.PID()<<3|2), &spent))
	return time.Duration(spent.Nano())
}

// Usage reads a process that is still running.
func (p *Process) Usage() (u Usage) {
	p.t.Helper()
	u.CPU = p.CPUSoFar()
	u.WrittenBytes = p.numberAfter(Read(p.t, fmt.Sprintf("/proc/%d/io", p.PID())), "\nwrite_bytes:")
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", p.PID()))
	for _, path := range threads {
		if status, err := os.ReadFile(path); err == nil { // A thread may have ended.
			u.Switches += p.numberAfter(string(status), "\nvoluntary_ctxt_switches:") + p.numberAfter(string(status), "nonvoluntary_ctxt_switches:")
		}
	}
	return u
}

// PeakResidentBytes returns VmHWM of a program that is still running.
func (p *Process) PeakResidentBytes() int64 {
	p.t.Helper()
	return p.numberAfter(Read(p.t, fmt.Sprintf("/proc/%d/status", p.PID())), "VmHWM:") << 10
}

func (p *Process) numberAfter(text, label string) (n int64) {
	p.t.Helper()
	_, rest, _ := strings.Cut(text, label)
	_, err := fmt.Sscan(rest, &n)
	Must(p.t, err)
	return n
}
