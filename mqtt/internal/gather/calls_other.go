//go:build !linux || 386

package gather

import (
	"errors"

	"golang.org/x/sys/unix"
)

func readNow(fd uintptr, p []byte) (int, error) { return unix.Read(int(fd), p) }

// Elsewhere messages are read as they come.
func setLowWater(uintptr, int) error { return errors.ErrUnsupported }

func queuedBytes(uintptr) int { return 0 }
