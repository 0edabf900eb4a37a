package boards

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/boards/internal/sysfs"
)

// cpuZones are parts of the type of a thermal zone that measures the processor, not a battery or a radio.
var cpuZones = []string{"cpu", "soc", "pkg", "core", "bcm2835", "imx_thermal", "acpitz"}

func isHot(root string) bool {
	dir := filepath.Join(root, "sys", "class", "thermal")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "thermal_zone") {
			continue
		}
		zone := filepath.Join(dir, entry.Name())
		kind := strings.ToLower(sysfs.Word(zone, "type"))
		if !slices.ContainsFunc(cpuZones, func(part string) bool { return strings.Contains(kind, part) }) {
			continue
		}
		if temp, err := strconv.Atoi(sysfs.Word(zone, "temp")); err == nil && temp >= throttlePoint(zone) {
			return true
		}
	}
	return false
}

// throttlePoint returns, in m°C, the zone's lowest passive trip point, where the kernel slows the CPU.
func throttlePoint(zone string) int {
	const usual = 80_000
	// A zone with no passive point may still power the board off at its critical one.
	const criticalMargin = 10_000
	var points []int
	fallback := usual
	for i := 0; ; i++ {
		prefix := "trip_point_" + strconv.Itoa(i)
		kind := sysfs.Word(zone, prefix+"_type")
		if kind == "" {
			break
		}
		// A trip point that is not in use reads 0 or less.
		if temp, _ := strconv.Atoi(sysfs.Word(zone, prefix+"_temp")); kind == "passive" && temp > 0 {
			points = append(points, temp)
		} else if (kind == "hot" || kind == "critical") && temp > criticalMargin {
			fallback = min(fallback, temp-criticalMargin)
		}
	}
	if len(points) == 0 {
		return fallback
	}
	return slices.Min(points)
}

// isUnderVoltage reports whether a Raspberry Pi's supply has sagged in the last 2 s.
func isUnderVoltage(root string) bool {
	return slices.ContainsFunc(sysfs.Named(filepath.Join(root, "sys/class/hwmon"), "rpi_volt"), func(chip string) bool {
		return sysfs.Word(chip, "in0_lcrit_alarm") == "1"
	})
}

// quota is a control group's CPU limit, and what it has used so far.
type quota struct {
	cores float64
	used  time.Duration
}

// readQuotas returns, by folder, those of this process's groups that have a limit.
func readQuotas(root string) map[string]quota {
	quotas := map[string]quota{}
	for _, group := range controlGroups(root) {
		allowed, period, _ := strings.Cut(sysfs.Word(group, "cpu.max"), " ")
		micros, _ := strconv.ParseFloat(allowed, 64)
		if every, _ := strconv.ParseFloat(period, 64); micros > 0 && every > 0 {
			quotas[group] = quota{cores: micros / every, used: time.Duration(counter(sysfs.Word(group, "cpu.stat"), "usage_usec")) * time.Microsecond}
		}
	}
	return quotas
}

// quotaPercent returns the greatest share of a group's limit that other programs used in the time elapsed.
func quotaPercent(before, after map[string]quota, ownSeconds float64, elapsed time.Duration) (percent float64) {
	for group, now := range after {
		if then, known := before[group]; known {
			percent = max(percent, 100*((now.used-then.used).Seconds()-ownSeconds)/(now.cores*elapsed.Seconds()))
		}
	}
	return min(percent, 100)
}
