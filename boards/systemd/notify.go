// Package systemd speaks to the service manager and its journal. The unit files are beside it.
package systemd

import (
	"net"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const (
	// maxStatusBytes keeps a message within the 4 KiB that systemd reads.
	maxStatusBytes = 1000
	sendPatience   = 5 * time.Second
)

// Manager is the service manager that started this process.
type Manager struct {
	socket string
	// watchdog is the silence after which the manager ends the process, or 0 for none.
	watchdog time.Duration
	changed  chan struct{}
}

// FindManager returns nil unless a manager listens. It takes the manager's variables out of the
// environment, so that a hook does not speak for the service.
func FindManager() *Manager {
	socket, pid, microseconds := takeVariable("NOTIFY_SOCKET"), takeVariable("WATCHDOG_PID"), takeVariable("WATCHDOG_USEC")
	if socket == "" {
		return nil
	}
	m := &Manager{socket: socket, changed: make(chan struct{}, 1)}
	if n, err := strconv.ParseUint(microseconds, 10, 53); err == nil && (pid == "" || pid == strconv.Itoa(os.Getpid())) {
		m.watchdog = time.Duration(n) * time.Microsecond
	}
	return m
}

func takeVariable(name string) string {
	defer os.Unsetenv(name)
	return os.Getenv(name)
}

// Failed leaves the cause of an exit as the status line.
func (m *Manager) Failed(cause error) error { return m.send(status("failed: " + cause.Error())) }

// send dials anew each time, since a manager that restarts makes a new socket.
func (m *Manager) send(assignments ...string) error {
	conn, err := net.DialUnix("unixgram", nil, &net.UnixAddr{Name: m.socket})
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetWriteDeadline(time.Now().Add(sendPatience)); err != nil {
		return err
	}
	_, err = conn.Write([]byte(strings.Join(assignments, "\n")))
	return err
}

// status makes one assignment of any text: a line break would start another.
func status(text string) string {
	text = strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
	return "STATUS=" + strings.ToValidUTF8(text[:min(len(text), maxStatusBytes)], "")
}
