//go:build linux

package rig

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// ReservePort returns a loopback port that stays ours until clean-up, even while its server
// is down. It is held by a socket that never listens, which lets a server bind it too.
func ReservePort(t T) int {
	t.Helper()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	Must(t, err)
	t.Cleanup(func() { _ = syscall.Close(fd) })
	Must(t, syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	Must(t, syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	address, err := syscall.Getsockname(fd)
	Must(t, err)
	return address.(*syscall.SockaddrInet4).Port
}

// URL returns the address of a loopback port.
func URL(scheme string, port int) string { return fmt.Sprintf("%s://127.0.0.1:%d", scheme, port) }

// Mosquittos lists the builds to test against. The first serves where one is enough.
func Mosquittos() []string {
	return filepath.SplitList(cmp.Or(os.Getenv("CROCOEDGE_TEST_MOSQUITTO"), "mosquitto"))
}

// Broker is a mosquitto with the settings that crocoedge ships.
type Broker struct {
	*Process
	Port                   int
	t                      T
	program, config, store string
}

// NewBroker prepares a broker. With no settings for its listener, it admits anyone.
func NewBroker(t T, program string, listener ...string) *Broker {
	t.Helper()
	b := &Broker{t: t, program: program, Port: ReservePort(t), store: t.TempDir()}
	if len(listener) == 0 {
		listener = []string{"allow_anonymous true"}
	}
	b.config = Write(t, "mosquitto.conf", strings.Join(append([]string{
		Read(t, Checkout(t, "boards/mosquitto/crocoedge.conf")),
		"user root", // Or root's mosquitto becomes a user who cannot read our files. Others ignore it.
		"persistence_location " + b.store + "/",
		fmt.Sprintf("listener %d 127.0.0.1", b.Port),
	}, listener...), "\n")+"\n")
	return b
}

// StartBroker starts the first mosquitto, open to anyone.
func StartBroker(t T) *Broker {
	t.Helper()
	return NewBroker(t, Mosquittos()[0]).Start()
}

// Start starts or restarts the broker, and waits until it listens.
func (b *Broker) Start() *Broker {
	b.t.Helper()
	b.Process = Start(b.t, b.program, "-c", b.config)
	b.showLogOnFailure()
	b.WaitUntil("mosquitto to listen", func() bool { return strings.Contains(b.Log(), " running\n") })
	return b
}

// Forget deletes the sessions and retained messages of a broker that is not running.
func (b *Broker) Forget() {
	for _, path := range Files(b.store) {
		Must(b.t, os.Remove(path))
	}
}

// URL returns its address without TLS.
func (b *Broker) URL() string { return URL("tcp", b.Port) }
