//go:build integration

package boards

import (
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestRealUpsd(t *testing.T) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().String()
	free.Close()
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	dir := tree(t, map[string]string{
		"ups.conf":   "[shed]\ndriver = dummy-ups\nport = shed.dev\npollinterval = 1\n",
		"upsd.conf":  "LISTEN " + strings.Replace(address, ":", " ", 1) + "\n",
		"upsd.users": "",
		"shed.dev":   "ups.status: OL CHRG\nbattery.charge: 87\nbattery.voltage: 13.4\n",
	})
	start := func(program string, arguments ...string) (stop func()) {
		cmd := exec.Command(program, append(arguments, "-F", "-u", me.Username)...)
		cmd.Env = append(os.Environ(), "NUT_CONFPATH="+dir, "NUT_STATEPATH="+dir, "NUT_ALTPIDPATH="+dir)
		cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		stop = sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
		t.Cleanup(stop)
		return stop
	}
	battery := mustOpen(t, "nut:shed@"+address)
	says(t, describe(battery.Read(t.Context())), "refused")
	stopDriver := start("dummy-ups", "-a", "shed")
	start("upsd")
	eventually(t, battery, "[87,true] 13.4V.")
	says(t, describe(read(t, "nut:@"+address)), "[87,true] 13.4V.")
	says(t, describe(read(t, "nut:barn@"+address)), "its units are [shed]")

	stopDriver()
	eventually(t, battery, "DRIVER-NOT-CONNECTED")
	put(t, filepath.Join(dir, "shed.dev"), "ups.status: OB DISCHRG\nbattery.charge: 41.5\nbattery.voltage: 12\n")
	start("dummy-ups", "-a", "shed")
	eventually(t, battery, "[41.5,false] 12V.")
}
