//go:build linux && !386

package gather

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// None of these calls can block. They are made raw, since an ordinary one wakes the
// runtime's monitor thread, which then polls for as long as the process is awake.

func readNow(fd uintptr, p []byte) (int, error)  { return transfer(unix.SYS_READ, fd, p) }
func writeNow(fd uintptr, p []byte) (int, error) { return transfer(unix.SYS_WRITE, fd, p) }

func transfer(call, fd uintptr, p []byte) (int, error) {
	n, _, errno := unix.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

func setLowWater(fd uintptr, bytes int) error {
	value := int32(bytes)
	if _, _, errno := unix.RawSyscall6(unix.SYS_SETSOCKOPT, fd, unix.SOL_SOCKET, unix.SO_RCVLOWAT, uintptr(unsafe.Pointer(&value)), unsafe.Sizeof(value), 0); errno != 0 {
		return errno
	}
	return nil
}

func queuedBytes(fd uintptr) int {
	var count int32
	_, _, _ = unix.RawSyscall(unix.SYS_IOCTL, fd, unix.SIOCINQ, uintptr(unsafe.Pointer(&count)))
	return int(count)
}
