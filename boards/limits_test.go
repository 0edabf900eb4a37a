package boards

import (
	"cmp"
	"maps"
	"path/filepath"
	"testing"
	"time"
)

const slice, service = "sys/fs/cgroup/a.slice/", "sys/fs/cgroup/a.slice/b.service/"

func TestMemoryPressure(t *testing.T) {
	files := map[string]string{}
	for _, step := range []struct {
		more map[string]string
		want MemoryPressure
	}{
		{nil, MemoryPressure{}},
		{map[string]string{"proc/meminfo": "MemTotal:   8388608 kB\nMemFree:  1 kB\nMemAvailable:   4 kB\n"}, MemoryPressure{8 << 30, 4096, 0}},
		{map[string]string{
			"proc/pressure/memory": "some avg10=1.50 avg60=9\nfull avg10=7", "proc/self/cgroup": "1:x:/y\n0::/a.slice/b.service\n", service + "memory.max": "max",
		}, MemoryPressure{8 << 30, 4096, 1.5}},
		{map[string]string{
			slice + "memory.max": "3000", slice + "memory.high": "2000", slice + "memory.current": "1900",
			slice + "memory.stat": "anon 9\ninactive_file 300\nactive_file 20\n", slice + "memory.pressure": "some avg10=12.00 avg60=0",
		}, MemoryPressure{2000, 420, 12}},
		{map[string]string{slice + "memory.current": "2900"}, MemoryPressure{2000, 0, 12}},
	} {
		maps.Copy(files, step.more)
		if got := readMemory(tree(t, files)); got != step.want {
			t.Errorf("got %+v, want %+v", got, step.want)
		}
	}
}

func TestQuotaAndUnderVoltage(t *testing.T) {
	const alarm = "sys/class/hwmon/hwmon1/in0_lcrit_alarm"
	root := tree(t, map[string]string{
		"proc/self/cgroup": "0::/a.slice/b.service", slice + "cpu.max": "50000 100000", service + "cpu.max": "max 100000",
		"sys/class/hwmon/hwmon1/name": "rpi_volt",
	})
	now, spent := time.Unix(1000, 0), cpuSeconds{}
	meter := &CPU{root: root, now: func() time.Time { return now }, sample: func() (cpuSeconds, error) { return spent, nil }}
	for _, step := range []struct {
		used, alarm string
		own         float64
		want        string
	}{
		{"9000000", "0", 0, "."}, {"12900000", "0", 0, "quota"}, {"16900000", "0", 4, "."},
		{"16900000", "1", 4, "voltage"}, {"16900000", "0", 4, "voltage"}, {"16900000", "0", 4, "."},
	} {
		now, spent.own = now.Add(8*time.Second), step.own
		put(t, filepath.Join(root, slice, "cpu.stat"), "usage_usec "+step.used)
		put(t, filepath.Join(root, alarm), step.alarm)
		load, _ := meter.Read()
		says(t, cmp.Or(load.Strain(85), "."), step.want)
	}
}
