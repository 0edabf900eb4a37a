package boards

import (
	"path/filepath"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/boards/internal/sysfs"
)

// MemoryPressure is how short of memory this process's machine or control group is.
type MemoryPressure struct {
	// TotalBytes is the RAM, or the tightest cgroup limit. It is 0 if nothing could be read.
	TotalBytes int64
	// AvailableBytes is what may still be taken without swapping or reaching a limit.
	AvailableBytes int64
	// StallPercent is the share of the last 10 s in which some task waited for memory. It is 0 without PSI.
	StallPercent float64
}

// ReadMemory reads a few small files that the kernel keeps in memory, so it does not block.
func ReadMemory() MemoryPressure { return readMemory("/") }

func readMemory(root string) MemoryPressure {
	proc := filepath.Join(root, "proc")
	info := sysfs.Word(proc, "meminfo")
	m := MemoryPressure{TotalBytes: counter(info, "MemTotal:") << 10, AvailableBytes: counter(info, "MemAvailable:") << 10}
	m.StallPercent = stallPercent(sysfs.Word(proc, "pressure/memory"))
	for _, group := range controlGroups(root) {
		limit, limited := int64(0), false
		for _, name := range []string{"memory.max", "memory.high"} {
			if n, err := strconv.ParseInt(sysfs.Word(group, name), 10, 64); err == nil && (!limited || n < limit) {
				limit, limited = n, true
			}
		}
		if !limited {
			continue
		}
		// A group's use includes the page cache, which fills any limit and is given back on demand.
		used, _ := strconv.ParseInt(sysfs.Word(group, "memory.current"), 10, 64)
		stat := sysfs.Word(group, "memory.stat")
		free := min(max(limit-used+counter(stat, "inactive_file")+counter(stat, "active_file"), 0), limit)
		if m.TotalBytes == 0 {
			m.TotalBytes, m.AvailableBytes = limit, free
		}
		m.TotalBytes, m.AvailableBytes = min(m.TotalBytes, limit), min(m.AvailableBytes, free)
		m.StallPercent = max(m.StallPercent, stallPercent(sysfs.Word(group, "memory.pressure")))
	}
	return m
}

// controlGroups returns the folder of this process's cgroup v2, then those of its ancestors.
func controlGroups(root string) (groups []string) {
	for line := range strings.Lines(sysfs.Word(root, "proc/self/cgroup")) {
		group, unified := strings.CutPrefix(strings.TrimSpace(line), "0::")
		if !unified {
			continue
		}
		for group = filepath.Join("/", group); ; group = filepath.Dir(group) {
			if groups = append(groups, filepath.Join(root, "sys/fs/cgroup", group)); group == "/" {
				return groups
			}
		}
	}
	return nil
}

// counter returns the number after a label that starts a line, or 0.
func counter(text, label string) int64 {
	for line := range strings.Lines(text) {
		if rest, found := strings.CutPrefix(line, label+" "); found {
			n, _ := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(rest), " kB"), 10, 64)
			return n
		}
	}
	return 0
}

func stallPercent(pressure string) float64 {
	rest, _ := strings.CutPrefix(pressure, "some avg10=")
	number, _, _ := strings.Cut(rest, " ")
	percent, _ := strconv.ParseFloat(number, 64)
	return percent
}
