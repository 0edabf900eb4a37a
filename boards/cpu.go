package boards

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v3/cpu"

	"github.com/crocoedge/crocoedge/powerpolicy"
)

// sagMemory keeps work from starting between two dips of a weak supply.
const sagMemory = 10 * time.Second

// CPU measures the load that other programs put on the machine, its heat and its supply. It is for one goroutine at a time.
type CPU struct {
	root   string
	now    func() time.Time
	sample func() (cpuSeconds, error)

	readAt   time.Time
	last     cpuSeconds
	quotas   map[string]quota
	saggedAt time.Time
	load     powerpolicy.Load
	err      error
}

// cpuSeconds is time spent so far, summed over all cores.
type cpuSeconds struct{ busy, idle, own float64 }

// NewCPU returns a meter that starts at its first Read.
func NewCPU() *CPU { return &CPU{root: "/", now: time.Now, sample: sampleCPU} }

// Read returns the load since the previous Read, which is 0 at first. It never
// sleeps: within a second it repeats its answer, as the kernel's ticks are coarse.
func (c *CPU) Read() (powerpolicy.Load, error) {
	now := c.now()
	if !c.readAt.IsZero() && now.Sub(c.readAt) < time.Second {
		return c.load, c.err
	}
	if isUnderVoltage(c.root) {
		c.saggedAt = now
	}
	elapsed := now.Sub(c.readAt)
	c.readAt, c.load = now, powerpolicy.Load{Hot: isHot(c.root), UnderVoltage: now.Sub(c.saggedAt) < sagMemory}
	var spent cpuSeconds
	if spent, c.err = c.sample(); c.err != nil {
		return c.load, c.err
	}
	busy := spent.busy - c.last.busy
	if total := busy + spent.idle - c.last.idle; total > 0 && c.last != (cpuSeconds{}) {
		c.load.BusyPercent = min(max(100*(busy-(spent.own-c.last.own))/total, 0), 100)
	}
	quotas := readQuotas(c.root)
	c.load.QuotaPercent = quotaPercent(c.quotas, quotas, spent.own-c.last.own, elapsed)
	c.last, c.quotas = spent, quotas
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
