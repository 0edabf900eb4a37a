// Package clock tells the time, and whether to believe it. A board with no
// clock chip boots at an old date and jumps when time sync arrives, so
// deadlines belong on Mono, which never jumps and counts suspended time.
package clock

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// Time is one instant on both clocks.
type Time struct {
	// Wall is in microseconds since 1970 UTC.
	Wall int64
	// Mono is the time since boot. It means nothing after a reboot.
	Mono time.Duration
	// Trusted says whether Wall is believed to be the real date.
	Trusted bool
	// Asleep is the part of Mono for which the machine has been suspended since the process began.
	Asleep time.Duration
	// Boot differs from one boot to the next. It is 0 if that cannot be told.
	Boot int64
}

// Offset is the wall time at which Mono was zero. Only a step of the wall clock changes it by much.
func (t Time) Offset() int64 { return t.Wall - t.Mono.Microseconds() }

const (
	recheckEvery = time.Minute
	// leastSleep is well above what passes between the readings of two clocks.
	leastSleep = 100 * time.Millisecond
)

// Unset clocks read 1970, 2000 or their firmware's date; corrupt ones, anything.
var (
	earliestPlausible = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	latestPlausible   = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
)

// System is this machine's clock. It is safe for concurrent use.
type System struct {
	// read gives awake on a clock that stands still in suspend.
	read func() (wall int64, mono, awake time.Duration)
	boot int64
	// lag is how far awake is behind mono, and firstLag how far it was at the start.
	lag      atomic.Int64
	firstLag time.Duration
	// check is nil if trust is not up to the machine.
	check     func(wall int64) bool
	trusted   atomic.Bool
	nextCheck atomic.Int64
}

// NewSystem returns the clock for a clock.trust of "always", "never" or "auto".
func NewSystem(trust string) *System {
	s := &System{read: readClocks, boot: bootID()}
	_, mono, awake := s.read()
	s.firstLag = mono - awake
	s.lag.Store(int64(s.firstLag))
	switch trust {
	case "always":
		s.trusted.Store(true)
	case "never":
	default:
		s.check = machine{root: "/", arch: runtime.GOARCH, synchronised: synchronised}.trusts
	}
	return s
}

// Now returns the time. Once trusted, the clock stays so: losing the time
// server later does not make the date wrong.
func (s *System) Now() Time {
	trusted := s.trusted.Load()
	wall, mono, awake := s.read()
	if lag := s.lag.Load(); mono-awake > time.Duration(lag)+leastSleep {
		s.lag.CompareAndSwap(lag, int64(mono-awake))
	}
	now := Time{Wall: wall, Mono: mono, Trusted: trusted, Asleep: time.Duration(s.lag.Load()) - s.firstLag, Boot: s.boot}
	if trusted {
		return now
	}
	due := s.nextCheck.Load()
	if s.check != nil && int64(mono) >= due && s.nextCheck.CompareAndSwap(due, int64(mono+recheckEvery)) && s.check(wall) {
		s.trusted.Store(true)
		// The clock may have been set since it was read.
		return s.Now()
	}
	return now
}

// readClocks reads awake last, so that a delay between the readings never looks like sleep.
func readClocks() (wall int64, mono, awake time.Duration) {
	mono = sinceBoot()
	now := time.Now()
	return now.UnixMicro(), mono, now.Sub(started)
}

func bootID() int64 {
	text, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	digits := strings.ReplaceAll(strings.TrimSpace(string(text)), "-", "")
	id, _ := strconv.ParseInt(digits[:min(len(digits), 15)], 16, 64)
	return id
}

// Watch calls changed, on a goroutine of its own, whenever the wall clock is set or the machine
// resumes, until stop is called. Go's timers notice neither. It wakes for nothing else.
func (s *System) Watch(changed func()) (stop func(), err error) {
	return watchSteps(func() {
		s.nextCheck.Store(0) // Whoever set the clock may have synchronised it.
		changed()
	})
}

type machine struct {
	root, arch   string
	synchronised func() bool
}

func (m machine) trusts(wall int64) bool {
	return m.synchronised() || wall >= earliestPlausible && wall < latestPlausible && m.keepsTime()
}

// keepsTime reports whether the date survives a power cut. A board is known by
// its device tree, which a container on that board sees too.
func (m machine) keepsTime() bool {
	if m.arch == "amd64" || m.arch == "386" || m.hasClockChip() {
		return true
	}
	// Containers hide /sys/firmware, but not the link to it in /proc.
	for _, name := range []string{"proc/device-tree", "sys/firmware/devicetree"} {
		if _, err := os.Lstat(filepath.Join(m.root, name)); err == nil {
			return false
		}
	}
	return true
}

// hasClockChip reports whether a clock chip holds a plausible date. One with no
// battery restarts at 1970, whatever date the system restores from disk.
func (m machine) hasClockChip() bool {
	dir := filepath.Join(m.root, "sys/class/rtc")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		text, _ := os.ReadFile(filepath.Join(dir, entry.Name(), "date"))
		date, err := time.Parse(time.DateOnly, strings.TrimSpace(string(text)))
		if err == nil && date.UnixMicro() >= earliestPlausible {
			return true
		}
	}
	return false
}

var started = time.Now()

// sinceStart stands in where the kernel has no clock that counts from boot.
func sinceStart() time.Duration { return time.Since(started) }
