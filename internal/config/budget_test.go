package config

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestBudgetPeriods(t *testing.T) {
	friday := time.Date(2028, 2, 18, 13, 0, 0, 0, time.UTC).UnixMicro()
	day := func(micros int64) string { return time.UnixMicro(micros).UTC().Format(time.DateOnly) }
	for text, want := range map[string]string{
		"30MB/month": "2028-02-01 2028-03-01", "30 mb per Month": "2028-02-01 2028-03-01", "30MB/year": "2028-01-01 2029-01-01",
		"30MB / week": "2028-02-14 2028-02-21", "30MB/day": "2028-02-18 2028-02-19", "30MB/24h": "2028-02-18 2028-02-19",
		"30MB/m": "", "0/day": "", "30MB/0d": "", "/day": "", "30MB/fortnight": "",
	} {
		c, err := Load(Sources{File: os.DevNull, Set: []string{"upstream.budget=" + text}})
		got := ""
		if err == nil && c.Upstream.Budget.Bytes == 30e6 {
			start, end := c.Upstream.Budget.Period.Around(friday)
			got = day(start) + " " + day(end)
		}
		if got != want || (want == "") != (err != nil) {
			t.Errorf("%s: got %q and %v, want %q", text, got, err, want)
		}
	}
}

func TestHardwareIgnoresAddressesThatChange(t *testing.T) {
	root := t.TempDir()
	write := func(name, text string) {
		path := filepath.Join(root, name)
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(text), 0o644) != nil {
			t.Fatal("cannot write", path)
		}
	}
	for name, kind := range map[string]string{"eth0": "0\n", "random0": "1\n", "veth0": "0\n"} {
		write("sys/class/net/"+name+"/addr_assign_type", kind)
		write("sys/class/net/"+name+"/address", "mac of "+name+"\n")
	}
	write("sys/class/net/eth0/device/x", "")
	write("sys/class/net/random0/device/x", "")
	got := Hardware(root)
	write("proc/device-tree/serial-number", "1f\x00")
	if got = append(got, Hardware(root)...); !slices.Equal(got, []string{"net:mac of eth0", "1f", "net:mac of eth0"}) {
		t.Errorf("got %q", got)
	}
}
