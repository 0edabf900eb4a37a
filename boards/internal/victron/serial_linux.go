package victron

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"
)

// setUp asks for raw bytes at 19200 8N1, and drops what came before.
func setUp(port *os.File) error {
	raw, err := port.SyscallConn()
	if err != nil {
		return err
	}
	var refusal error
	err = raw.Control(func(fd uintptr) {
		mode := unix.Termios{Cflag: unix.B19200 | unix.CS8 | unix.CREAD | unix.CLOCAL}
		mode.Cc[unix.VMIN] = 1
		refusal = cmp.Or(unix.IoctlSetTermios(int(fd), unix.TCSETS, &mode), unix.IoctlSetInt(int(fd), unix.TCFLSH, unix.TCIFLUSH))
	})
	return cmp.Or(err, refusal)
}
