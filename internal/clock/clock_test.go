package clock

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestTrust(t *testing.T) {
	today := time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	for _, c := range []struct {
		name, arch, chip   string
		board, synchronous bool
		wall               int64
		want               bool
	}{
		{"bare board", "arm", "", true, false, today, false},
		{"synchronised board", "arm", "", true, true, today, true},
		{"board with a chip", "arm64", "2027-03-01\n", true, false, today, true},
		{"chip with no battery", "arm64", "1970-01-01\n", true, false, today, false},
		{"server", "arm64", "", false, false, today, true},
		{"x86", "amd64", "", true, false, today, true},
		{"x86 with a flat battery", "amd64", "", false, false, 0, false},
	} {
		root := t.TempDir()
		chip := filepath.Join(root, "sys/class/rtc/rtc0")
		err := errors.Join(os.MkdirAll(chip, 0o700), os.WriteFile(chip+"/date", []byte(c.chip), 0o600), os.Mkdir(root+"/proc", 0o700))
		if c.board {
			err = errors.Join(err, os.Symlink("hidden", root+"/proc/device-tree"))
		}
		if err != nil {
			t.Fatal(err)
		}
		if (machine{root, c.arch, func() bool { return c.synchronous }}).trusts(c.wall) != c.want {
			t.Errorf("%s: want %v", c.name, c.want)
		}
	}
}

func TestUntrustedClockIsCheckedOnceAMinute(t *testing.T) {
	var mono time.Duration
	checks := 0
	s := &System{read: func() (int64, time.Duration, time.Duration) { return 0, mono, mono }, check: func(int64) bool { checks++; return checks == 3 }}
	for ; mono < 10*time.Minute; mono += time.Second {
		if got := s.Now(); got.Trusted != (mono >= 2*time.Minute) || got.Mono != mono {
			t.Fatalf("at %v: %+v", mono, got)
		}
	}
	if checks != 3 {
		t.Errorf("checked %d times", checks)
	}
}

func TestSleepIsToldFromJitter(t *testing.T) {
	var mono, awake time.Duration
	s := &System{read: func() (int64, time.Duration, time.Duration) { return 0, mono, awake }}
	for _, c := range []struct{ mono, awake, want time.Duration }{
		{time.Minute, time.Minute - time.Millisecond, 0},
		{2 * time.Minute, 2*time.Minute + 5*time.Second, 0},
		{time.Hour, 3 * time.Minute, 57 * time.Minute},
		{2 * time.Hour, 64 * time.Minute, 57 * time.Minute},
	} {
		if mono, awake = c.mono, c.awake; s.Now().Asleep != c.want {
			t.Errorf("%+v: asleep for %v", c, s.Now().Asleep)
		}
	}
}

func TestWatchStops(t *testing.T) {
	stop, err := NewSystem("auto").Watch(func() {})
	if err != nil {
		t.Fatal(err)
	}
	stop() // It returns only once the goroutine has.
}

func TestOverrides(t *testing.T) {
	always, never := NewSystem("always").Now(), NewSystem("never").Now()
	if !always.Trusted || never.Trusted || always.Mono <= 0 || never.Mono < always.Mono || always.Wall <= 0 {
		t.Errorf("always %+v, never %+v", always, never)
	}
}

func BenchmarkNow(b *testing.B) {
	s := NewSystem("auto")
	for b.Loop() {
		s.Now()
	}
}
