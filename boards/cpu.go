package boards

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v3/cpu"

	"github.com/crocoedge/crocoedge/powerpolicy"
)

// CPU measures the load that other programs put on the machine. It is for one goroutine at a time.
type CPU struct {
	sysfs  string
	now    func() time.Time
	sample func() (cpuSeconds, error)

	readAt time.Time
	last   cpuSeconds
	load   powerpolicy.Load
	err    error
}

// cpuSeconds is time spent so far, summed over all cores.
type cpuSeconds struct{ busy, idle, own float64 }

// NewCPU returns a meter that starts at its first Read.
func NewCPU() *CPU { return &CPU{sysfs: "/sys", now: time.Now, sample: sampleCPU} }

// Read returns the load since the previous Read, which is 0 at first. It never
// sleeps: within a second it repeats its answer, as the kernel's ticks are coarse.
func (c *CPU) Read() (powerpolicy.Load, error) {
	now := c.now()
	if !c.readAt.IsZero() && now.Sub(c.readAt) < time.Second {
		return c.load, c.err
	}
	c.readAt, c.load = now, powerpolicy.Load{Hot: isHot(c.sysfs)}
	var spent cpuSeconds
	if spent, c.err = c.sample(); c.err != nil {
		return c.load, c.err
	}
	busy := spent.busy - c.last.busy
	if total := busy + spent.idle - c.last.idle; total > 0 && c.last != (cpuSeconds{}) {
		c.load.BusyPercent = min(max(100*(busy-(spent.own-c.last.own))/total, 0), 100)
	}
	c.last = spent
	return c.load, nil
}

func sampleCPU() (cpuSeconds, error) {
	times, err := cpu.Times(false)
	if err == nil && len(times) == 0 {
		err = errors.New("the system reports none")
	}
	var usage syscall.Rusage
	if err == nil {
		err = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	}
	if err != nil {
		return cpuSeconds{}, fmt.Errorf("read CPU times: %w", err)
	}
	t := times[0]
	return cpuSeconds{
		// Guest time is part of User and Nice already.
		busy: t.User + t.Nice + t.System + t.Irq + t.Softirq + t.Steal,
		idle: t.Idle + t.Iowait,
		own:  time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds(),
	}, nil
}

// cpuZones are parts of the type of a thermal zone that measures the processor, not a battery or a radio.
var cpuZones = []string{"cpu", "soc", "pkg", "core", "bcm2835", "imx_thermal"}

func isHot(sysfs string) bool {
	dir := filepath.Join(sysfs, "class", "thermal")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "thermal_zone") {
			continue
		}
		zone := filepath.Join(dir, entry.Name())
		kind := strings.ToLower(readWord(zone, "type"))
		if !slices.ContainsFunc(cpuZones, func(part string) bool { return strings.Contains(kind, part) }) {
			continue
		}
		if temp, err := strconv.Atoi(readWord(zone, "temp")); err == nil && temp >= throttlePoint(zone) {
			return true
		}
	}
	return false
}

// throttlePoint returns, in m°C, the zone's lowest passive trip point, where the kernel slows the CPU.
func throttlePoint(zone string) int {
	const usual = 80_000
	var points []int
	for i := 0; ; i++ {
		prefix := "trip_point_" + strconv.Itoa(i)
		kind := readWord(zone, prefix+"_type")
		if kind == "" {
			break
		}
		// A trip point that is not in use reads 0 or less.
		if temp, _ := strconv.Atoi(readWord(zone, prefix+"_temp")); kind == "passive" && temp > 0 {
			points = append(points, temp)
		}
	}
	if len(points) == 0 {
		return usual
	}
	return slices.Min(points)
}
