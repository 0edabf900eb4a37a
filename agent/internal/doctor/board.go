package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/boards/profile"
	"github.com/crocoedge/crocoedge/internal/report"
)

// agentBytes is about what the agent takes before any view has state.
const agentBytes = 32 << 20

func (e *exam) board(context.Context) {
	board, tree := e.Config.Board, profile.Compatible(e.Machine.Root)
	fits := slices.ContainsFunc(tree, func(name string) bool { return slices.Contains(board.Compatible, name) })
	switch {
	case len(tree) > 0 && board.Name == profile.Generic:
		e.warn("set board to the nearest of "+strings.Join(profile.Names(), ", ")+", or write a profile (docs/boards.md)",
			"the device tree says %s, but the generic profile is in use, with its memory budgets and watts", tree[0])
	case len(tree) > 0 && len(board.Compatible) > 0 && !fits:
		e.warn(`set board = "auto", unless the two are alike`, "the profile is %s, but the device tree says %s", board.Name, tree[0])
	default:
		e.ok("profile %s (%s)", board.Name, board.Title)
	}
	e.architecture()
	e.memory()
}

func (e *exam) architecture() {
	m := &e.Machine
	best := map[string]string{"x86_64": "amd64", "aarch64": "arm64", "armv8l": "armv7", "armv7l": "armv7", "armv6l": "armv6", "riscv64": "riscv64"}[m.CPU]
	if best == "" || best == m.Binary {
		e.ok("the %s binary on %s, kernel %s", m.Binary, m.CPU, m.Kernel)
		return
	}
	e.warn("install crocoedge-linux-"+best, "this is the %s binary on a %s kernel, where it runs slower than it need", m.Binary, m.CPU)
}

func (e *exam) memory() {
	m, c, size := e.Machine.Memory, e.Config, report.ByteSize
	switch budgets := c.Memory.State + c.Memory.Query; {
	case m.TotalBytes == 0:
		e.find(report.Unchecked, "mount /proc", "the size of memory cannot be read")
	case !e.Running && m.AvailableBytes < agentBytes:
		e.fail("stop other programs, or raise the service's memory limit", "%s of memory is free, and the agent needs about %s", size(m.AvailableBytes), size(agentBytes))
	case budgets < 0 || budgets > m.TotalBytes-agentBytes:
		e.warn("lower memory.query or memory.state", "memory.state (%s) and memory.query (%s) do not fit beside the agent in %s", size(c.Memory.State), size(c.Memory.Query), size(m.TotalBytes))
	case c.MemoryLimit > m.TotalBytes:
		e.warn("set memory.limit to about half of the memory", "memory.limit is %s, and there is only %s", size(c.MemoryLimit), size(m.TotalBytes))
	default:
		e.ok("%s of memory, %s free", size(m.TotalBytes), size(m.AvailableBytes))
	}
}

func (e *exam) battery(context.Context) {
	var power report.Power
	// A serial port or a bus should have one reader.
	if status := e.live(); status != nil {
		power = status.Power
	} else if strings.HasPrefix(e.Config.Power.Source, "mqtt:") && e.embedded() {
		e.find(report.Unchecked, "start the agent, and ask again", "the level comes through the embedded broker, which is not running")
		return
	} else if read, err := e.ReadPower(); err != nil {
		power.LastError = err.Error()
	} else {
		power = read
	}
	level := "an unknown level"
	if power.Percent != nil {
		level = fmt.Sprintf("%.0f%%", *power.Percent)
	}
	switch external := power.ExternalPower != nil && *power.ExternalPower; {
	case power.LastError != "":
		e.fail("check power.source against docs/power-sources.md, and that this user may read the device", "the power source cannot be read: %s", power.LastError)
	case power.Tier == "low" || power.Tier == "critical":
		e.warn("charge it; if the level is wrong, check power.source and power.chemistry", "the battery is at %s, so the tier is %s: views and uploads wait", level, power.Tier)
	case power.Percent != nil:
		e.ok("the battery is at %s, tier %s", level, power.Tier)
	case external:
		e.ok("on external power")
	case slices.Contains([]string{"none", "auto"}, cmp.Or(e.Config.Power.Source, "auto")):
		e.ok("no battery is seen, so the tier stays full; if there is one, set power.source")
	default:
		e.warn("check that the source reports a level (docs/power-sources.md)", "power.source is set, but has given no level")
	}
}

func (e *exam) clock(context.Context) {
	const synchronise = "run a time daemon (timedatectl set-ntp true, chrony or ntpd), or fit a clock chip"
	now, trust := e.Machine.Now, e.Config.Clock.Trust
	var newest time.Time
	if e.Status != nil {
		for _, s := range e.Status.Streams {
			if s.LastMessage != nil && s.LastMessage.After(newest) {
				newest = *s.LastMessage
			}
		}
	}
	switch {
	case trust == "always" && (now.Year() < 2026 || now.Year() >= 2100):
		e.fail(synchronise+`; and set clock.trust = "auto"`, "the clock says %s, and clock.trust = always stamps rows with that", date(now))
	case newest.Sub(now) > time.Hour:
		e.warn(synchronise, "the clock says %s, but the store has a message from %s", date(now), date(newest))
	case trust == "never":
		e.warn(`set clock.trust = "auto"`, "clock.trust is never, so nothing expires")
	case trust != "always" && !e.Machine.ClockKnown:
		e.warn(synchronise, "the clock says %s, and is not synchronised: until it is, nothing expires and TLS may fail", date(now))
	default:
		e.ok("%s, trusted", date(now))
	}
}

func date(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func (e *exam) hooks(context.Context) {
	if err := e.Config.CheckHooks(); err != nil {
		e.fail("install the program, make it executable, or give its whole path", "%v", err)
	}
	if status := e.live(); status != nil {
		for _, name := range sortedKeys(status.Power.Hooks) {
			if cause := status.Power.Hooks[name].LastError; cause != "" {
				e.warn("run it by hand as the service's user (docs/hooks.md)", "hooks.%s last failed: %s", name, cause)
			}
		}
	}
	if e.findings == nil {
		e.ok("no hook lacks its program; none was run")
	}
}
