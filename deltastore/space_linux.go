package deltastore

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func allocate(file *os.File, at, bytes int64) error {
	err := unix.Fallocate(int(file.Fd()), 0, at, bytes)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EINTR) {
		return fill(file, at, bytes)
	}
	return err
}
