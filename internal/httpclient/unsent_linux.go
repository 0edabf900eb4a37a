package httpclient

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// limitUnsent makes writes keep pace with the link. The kernel would otherwise take megabytes
// at once, and their slow departure would look like a stall and be counted even if cut.
func limitUnsent(_, _ string, socket syscall.RawConn) error {
	return socket.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, writeBytes)
	})
}
