package gather

import (
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Socket is a TCP connection whose reads can be put off. One goroutine reads it, and one writes.
//
// Sleeping would not do: Go's poller wakes for each packet, whether or not anyone reads.
// So the kernel is told, by SO_RCVLOWAT, to keep quiet until there is enough.
type Socket struct {
	net.Conn
	raw syscall.RawConn

	deadline, until time.Time
	enoughBytes     int
	lowWater        int
	// behind means that the last read left more.
	behind bool

	// These spare raw.Read a closure, and so an allocation, for each read.
	await, read func(fd uintptr) bool
	asleep      bool
	buffer      []byte
	count       int
	err         error
}

// Wrap takes over a connection.
func Wrap(conn *net.TCPConn) *Socket {
	raw, _ := conn.SyscallConn() // It fails only for a nil connection.
	s := &Socket{Conn: conn, raw: raw, lowWater: 1}
	s.await, s.read = s.awaitOnce, s.readOnce
	return s
}

// Defer makes reads wait until a time, or for so many bytes.
func (s *Socket) Defer(until time.Time, enoughBytes int) { s.until, s.enoughBytes = until, enoughBytes }

// SetReadDeadline is for the goroutine that reads.
func (s *Socket) SetReadDeadline(t time.Time) error {
	s.deadline = t
	return s.Conn.SetReadDeadline(t)
}

func (s *Socket) Read(p []byte) (int, error) {
	if s.enoughBytes > 0 && !s.behind && time.Until(s.until) > 0 && s.Conn.SetReadDeadline(s.until) == nil {
		s.asleep = false
		_ = s.raw.Read(s.await) // It times out as a rule, and the read below meets any other error again.
		_ = s.Conn.SetReadDeadline(s.deadline)
	}
	s.buffer = p
	err := s.raw.Read(s.read)
	s.buffer, s.behind = nil, s.count == len(p)
	switch {
	case err != nil:
		return 0, err
	case s.err != nil:
		return 0, os.NewSyscallError("read", s.err)
	case s.count == 0 && len(p) > 0:
		return 0, io.EOF
	}
	return s.count, nil
}

// Write leaves it to the ordinary way to wait, and to report an error.
func (s *Socket) Write(p []byte) (written int, err error) {
	_ = s.raw.Write(func(fd uintptr) bool {
		written, _ = writeNow(fd, p)
		return true
	})
	if written == len(p) {
		return written, nil
	}
	more, err := s.Conn.Write(p[written:])
	return written + more, err
}

func (s *Socket) awaitOnce(fd uintptr) (done bool) {
	if s.asleep {
		return true
	}
	s.asleep = true
	return !s.setLowWater(fd, s.enoughBytes) || queuedBytes(fd) >= s.enoughBytes
}

func (s *Socket) readOnce(fd uintptr) (done bool) {
	for s.err = unix.EINTR; s.err == unix.EINTR; { //nolint:errorlint // It is a bare errno.
		s.count, s.err = readNow(fd, s.buffer)
	}
	if empty := s.err == unix.EAGAIN; !empty || s.lowWater == 1 { //nolint:errorlint // Likewise.
		return !empty
	}
	// A mark that could not be lowered would hide the next message, so that ends the connection.
	// Before Linux 4.18, lowering it does not announce what has come since the read.
	return !s.setLowWater(fd, 1) || s.readOnce(fd)
}

func (s *Socket) setLowWater(fd uintptr, bytes int) bool {
	if bytes != s.lowWater && setLowWater(fd, bytes) == nil {
		s.lowWater = bytes
	}
	return s.lowWater == bytes
}
