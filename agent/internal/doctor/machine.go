package doctor

import (
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"time"

	"golang.org/x/sys/unix"

	"github.com/crocoedge/crocoedge/boards"
	"github.com/crocoedge/crocoedge/internal/clock"
)

// Machine is what the checks know of the hardware and the kernel.
type Machine struct {
	// Root holds proc, sys and dev.
	Root string
	// Binary is this program's architecture as releases name it. CPU and Kernel are as uname gives them.
	Binary, CPU, Kernel string
	Memory              boards.MemoryPressure
	Now                 time.Time
	// ClockKnown means that the clock is synchronised or kept by a chip.
	ClockKnown bool
	// Free returns the bytes that a user may still write under a directory.
	Free func(dir string) (int64, error)
	// MayWrite says why this user cannot make files in a directory.
	MayWrite func(dir string) error
}

// ThisMachine reads the real one.
func ThisMachine() Machine {
	var name unix.Utsname
	_ = unix.Uname(&name) // It fails only on a bad pointer.
	return Machine{
		Root: "/", Binary: binaryArch(), CPU: unix.ByteSliceToString(name.Machine[:]), Kernel: unix.ByteSliceToString(name.Release[:]),
		Memory: boards.ReadMemory(), Now: time.Now(), ClockKnown: clock.NewSystem("auto").Now().Trusted,
		Free: func(dir string) (int64, error) {
			var disk unix.Statfs_t
			err := unix.Statfs(dir, &disk)
			return int64(disk.Bavail) * int64(disk.Bsize), err //nolint:unconvert // The types differ by machine.
		},
		MayWrite: func(dir string) error { return unix.Access(dir, unix.W_OK|unix.X_OK) },
	}
}

func binaryArch() string {
	if info, ok := debug.ReadBuildInfo(); ok && runtime.GOARCH == "arm" {
		for _, setting := range info.Settings {
			if setting.Key == "GOARM" && setting.Value != "" {
				return "armv" + setting.Value[:1]
			}
		}
	}
	return runtime.GOARCH
}

// read returns a file of the kernel's, or "".
func (m *Machine) read(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(m.Root, filepath.Join(path...)))
	return string(text)
}
