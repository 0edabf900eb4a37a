//go:build !linux || 386

package gather

import (
	"errors"

	"golang.org/x/sys/unix"
)

func readNow(fd uintptr, p []byte) (int, error) { return unix.Read(int(fd), p) }

func writeNow(uintptr, []byte) (int, error) { return 0, errors.ErrUnsupported }

// Elsewhere messages are read as they come.
func setLowWater(uintptr, int) error { return errors.ErrUnsupported }

func queuedBytes(uintptr) int { return 0 }
