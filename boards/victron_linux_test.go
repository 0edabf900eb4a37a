package boards

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/crocoedge/crocoedge/mqtt"
)

// block adds a filler field that makes the checksum the given byte.
func block(checksum byte, fields ...string) string {
	for filler := 0; ; filler++ {
		text := "\r\n" + strings.Join(fields, "\r\n") + "\r\nFW\t" + strings.Repeat("a", filler/10) + fmt.Sprint(filler%10) + "\r\nChecksum\t" + string([]byte{checksum})
		var sum byte
		for _, b := range []byte(text) {
			sum += b
		}
		if sum == 0 {
			return text
		}
	}
}

// repeatOnPty writes a text to a new terminal until the test ends, and returns the terminal's path and its master.
func repeatOnPty(t *testing.T, text string) (string, int) {
	t.Helper()
	master, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	if err := errors.Join(err, unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0)); err != nil {
		t.Fatal(err)
	}
	stopped := make(chan struct{})
	t.Cleanup(func() { <-stopped; unix.Close(master) })
	go func() {
		defer close(stopped)
		for ; t.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			_, _ = unix.Write(master, []byte(text))
		}
	}()
	return fmt.Sprint("/dev/pts/", number), master
}

func TestVEDirect(t *testing.T) {
	for _, checksum := range []byte{':', '\n', '\r', 0, 3, 0x13, 0xff} {
		monitor := block(checksum, "PID\t0x203", "V\t12500", "I\t-200", "P\t-3", "SOC\t876")
		damaged := strings.Replace(monitor, "876", "176", 1)
		interrupted := strings.Replace(monitor, "125", "12:A0102000543\n5", 1)
		port, master := repeatOnPty(t, damaged+block(checksum, "H1\t-5")+interrupted)
		says(t, describe(read(t, "vedirect:"+port)), "[87.6,null] 12.5V -2.5W.")
		if mode, err := unix.IoctlGetTermios(master, unix.TCGETS); err != nil || mode.Cflag&unix.CBAUD != unix.B19200 {
			t.Errorf("the port is %+v, %v", mode, err)
		}
	}
	charger, _ := repeatOnPty(t, block(1, "V\t12100", "I\t1000", "PPV\t14", "SOC\t---"))
	says(t, describe(read(t, "vedirect:"+charger)), "only 12.10 V; set power.chemistry")
	says(t, describe(read(t, "vedirect:"+charger, "power.chemistry=lead-acid", "power.cells=6")), "[50,null] 12.1V 12.1W 14Wp estimated.")
	silent, _ := repeatOnPty(t, "")
	says(t, describe(read(t, "vedirect:"+silent, "power.timeout=50ms")), "power.timeout")
	says(t, describe(read(t, "vedirect:testdata/supplies.jsonl")), "cannot be set up as a serial port")
}

// venus is a broker that, like the device, says nothing of its battery until it is kept alive.
// While soc is "deaf", it answers only the keep-alive that asks for everything.
func venus(t *testing.T, soc *atomic.Value) string {
	t.Helper()
	link, err := mqtt.Open(mqtt.Config{URL: "embedded://127.0.0.1:0", Filters: []string{"R/#", "W/#"}})
	if err != nil {
		t.Fatal(err)
	}
	var id uint64
	publish := func(path string, value any, retain bool) {
		id++
		link.Publish(id, "N/c0619ab/system/0/"+path, fmt.Appendf(nil, `{"value": %v}`, value), retain)
	}
	publish("Serial", `"c0619ab"`, true)
	publish("Dc/Battery/Soc", 99, true)
	stopped := make(chan struct{})
	t.Cleanup(func() { <-stopped })
	go func(ctx context.Context) {
		defer close(stopped)
		defer link.Close()
		for alive := false; ; link.Ack() {
			select {
			case <-ctx.Done():
				return
			case <-link.Ready():
			}
			for _, m := range link.Take().Messages {
				path, isRead := strings.CutPrefix(m.Topic, "R/c0619ab/system/0/")
				switch {
				case m.Topic == "R/c0619ab/keepalive":
					if alive = true; len(m.Payload) == 0 {
						publish("Dc/Battery/Soc", 33, false)
					}
				case isRead && soc.Load() == "deaf":
				case isRead && alive:
					publish(path, map[string]any{"Dc/Battery/Soc": soc.Load(), "Dc/Battery/Voltage": 13, "Dc/Battery/Power": -4, "Dc/Pv/Power": "null"}[path], false)
				default:
					t.Errorf("the driver published to %s", m.Topic)
				}
			}
		}
	}(t.Context())
	return link.Addr()
}

func TestVenus(t *testing.T) {
	var soc atomic.Value
	soc.Store("78.5")
	address := venus(t, &soc)
	eventually(t, mustOpen(t, "venus:"+address), "[78.5,null] 13V -4W.")
	soc.Store("deaf")
	eventually(t, mustOpen(t, "venus:"+address), "[33,null].")
	soc.Store("null")
	eventually(t, mustOpen(t, "venus:"+address+"/C0619AB"), "gives no level, only 13.00 V")
}
