//go:build linux

package board

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

// ServeShell is the script that a guest must run, as root and with the module virtio_console, to give Boot its shell.
const ServeShell = `#!/bin/sh
until set -- /dev/vport*p1 && [ -c "$1" ] && sh -c 'echo hello; exec sh' <>"$1" >&0; do
	sleep 0.1
done
`

// Guest is a running QEMU. Its Log is the console, and Kill is a power cut.
type Guest struct {
	*rig.Process
	*Shell
}

// Boot runs QEMU, or a script that passes its arguments on to QEMU with exec, and waits for the guest's shell.
// The console must be on standard output.
func Boot(t rig.T, argv ...string) *Guest {
	t.Helper()
	// A test's own directory can be too long for a socket's name.
	dir, err := os.MkdirTemp("", "guest")
	rig.Must(t, err)
	defer os.RemoveAll(dir)
	socket := filepath.Join(dir, "shell")
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	rig.Must(t, err)
	defer listener.Close()

	g := &Guest{Process: rig.Start(t, slices.Concat([]string{"sh", "-c", `exec "$@" >&2`, "qemu"}, argv, []string{"-no-reboot",
		"-chardev", "socket,id=shell,path=" + socket, "-device", "virtio-serial-device,max_ports=2", "-device", "virtserialport,chardev=shell"})...)}
	var connection net.Conn
	g.wait(t, "QEMU to start", func() bool {
		rig.Must(t, listener.SetDeadline(time.Now().Add(time.Second)))
		connection, err = listener.Accept()
		return err == nil
	})
	t.Cleanup(func() { connection.Close() })
	g.Shell = newShell(connection, connection)
	if _, err := g.readUntil("hello"); err != nil {
		t.Fatalf("the guest gives no shell: %v\n%s", err, g.Log())
	}
	return g
}

// WaitConsole waits until the console has shown a pattern so many times.
func (g *Guest) WaitConsole(t rig.T, pattern string, times int) {
	t.Helper()
	wanted := regexp.MustCompile(pattern)
	g.wait(t, pattern+" on the console", func() bool { return len(wanted.FindAllString(g.Log(), times)) == times })
}

func (g *Guest) wait(t rig.T, what string, done func() bool) {
	t.Helper()
	giveUp := time.Now().Add(patience - time.Minute)
	Wait(t, what, func() bool {
		over := g.Ended() || time.Now().After(giveUp)
		met := done()
		if over && !met {
			t.Fatalf("waited in vain for %s:\n%s", what, g.Log())
		}
		return met
	})
}
