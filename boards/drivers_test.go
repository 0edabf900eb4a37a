package boards

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/powerpolicy"
)

// describe spells all of a reading, or its error.
func describe(r powerpolicy.Reading, err error) string {
	if err != nil {
		return err.Error()
	}
	text := spell(r)
	for i, value := range []*float64{r.Volts, r.BatteryWatts, r.PanelWatts} {
		if value != nil {
			text += fmt.Sprintf(" %.4g%s", *value, []string{"V", "W", "Wp"}[i])
		}
	}
	if r.Estimated {
		text += " estimated"
	}
	return text + "."
}

func says(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func put(t *testing.T, name, content string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestBadSpellingsAreRefused(t *testing.T) {
	for written, want := range map[string]string{
		"none:x": "takes nothing", "mqtt": "write mqtt:TOPIC", "mqtt:a/#/b": "write mqtt:TOPIC", "mqtt://host/a": "broker cannot be named",
		"hwmon": "name is missing", "hwmon:ina219": "set power.chemistry", "iio:adc/first": "not a number", "nutt:ups": `did you mean "nut"`,
		"nut:a b": "only letters", "nut:ups@host:port": "HOST:PORT", "vedirect": "port is missing", "venus": "address is missing",
		"venus:ftp://u:hunter2@h": "venus:HOST", "venus:h/a/b": "portal id", "pisugar:h:99999": "HOST:PORT", "command": "program is missing",
		"command:cat f": "no shell", "ina219|power.chemistry=nimh": "use li-ion", "ina219|power.chemistry=LiPo": "set power.cells",
		"ina219|power.curve=3=0": "two points", "ina219|power.curve=3=50,4=10": "must rise", "ina219|power.curve=3,4": "VOLTS=PERCENT",
		"ina219|power.divider=0": "not a ratio",
	} {
		parts := strings.Split(written, "|")
		if _, err := open(parts[0], parts[1:]...); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %s", written, err, want)
		}
	}
	for _, written := range []string{" AUTO ", "VE.Direct:/dev/x", "PiSugar", "nut", "NUT: ups@[::1]:3493", "venus:ssl://u:p@h:8883/C0619AB"} {
		mustOpen(t, written)
	}
}

func TestAGaugeThatFallsSilentFails(t *testing.T) {
	const entry = "class/power_supply/b/"
	root := tree(t, map[string]string{
		entry + "type": "Battery", entry + "capacity": "9", entry + "status": "Discharging", entry + "voltage_now": "4000000", entry + "current_now": "500000",
	})
	battery := mustOpen(t, "sysfs:"+root)
	says(t, describe(battery.Read(t.Context())), "[9,false] 4V -2W.")
	put(t, filepath.Join(root, entry, "present"), "0")
	says(t, describe(battery.Read(t.Context())), "no longer gives a level")
	says(t, describe(read(t, "sysfs:"+root)), "[null,null].")
}

func TestAFileGoesStaleOnlyIfAsked(t *testing.T) {
	name := filepath.Join(tree(t, map[string]string{"f": "42"}), "f")
	if err := os.Chtimes(name, time.Time{}, time.Now().Add(-2*time.Hour)); err != nil {
		t.Fatal(err)
	}
	says(t, describe(read(t, "file:"+name)), "[42,null].")
	battery := mustOpen(t, "file:"+name, "power.stale_after=1h")
	says(t, describe(battery.Read(t.Context())), "has not been written for 1h")
	put(t, name, "41")
	says(t, describe(battery.Read(t.Context())), "[41,null].")
}

func TestVoltages(t *testing.T) {
	const ina, adc = "class/hwmon/hwmon7/", "bus/iio/devices/iio:device2/"
	root := tree(t, map[string]string{
		"class/hwmon/hwmon0/name": "twin", "class/hwmon/hwmon1/name": "twin", "class/hwmon/hwmon1/in0_input": "3500",
		ina + "name": "ina219\n", ina + "in0_input": "-4", ina + "in1_input": "7640\n", ina + "curr1_input": "500",
		adc + "name": "ads1015", adc + "in_voltage0_raw": "600", adc + "in_voltage_offset": "-50", adc + "in_voltage_scale": "2.000",
		adc + "in_voltage1_raw": "1000", adc + "in_voltage1_offset": "0", adc + "in_voltage1_scale": "1.2", adc + "in_voltage0-in_voltage1_raw": "1",
	})
	const liIon, lead = "|power.chemistry=Li-Ion|power.cells=2", "|power.chemistry=lead_acid|power.cells=6"
	for written, want := range map[string]string{
		"ina219" + liIon: "[50,null] 7.64V estimated.",
		"hwmon:INA219/in1|power.positive_current=discharging" + liIon: "[50,null] 7.64V -3.82W estimated.",
		"ina219|power.chemistry=li-ion|power.cells=1":                 "far outside",
		"hwmon:twin@hwmon1|power.curve=['4V = 100%', '3=0']":          "[50,null] 3.5V estimated.",
		"hwmon:twin" + liIon:                    "pick one of twin@hwmon0, twin@hwmon1, ina219@hwmon7",
		"ina226" + liIon:                        "0 chips",
		"iio:ads1015/0|power.divider=11" + lead: "[50,null] 12.1V estimated.",
		"iio:ads1015/in_voltage1_raw|power.divider=11|power.chemistry=LFP|power.cells=4": "[70,null] 13.2V estimated.",
		"iio:ads1015" + lead: "channels [0 1]",
	} {
		parts := strings.Split(written, "|")
		says(t, describe(read(t, parts[0], append(parts[1:], "power.sysfs="+root)...)), want)
	}
}

// serve answers each line from a table. Any other line fails the test.
func serve(t *testing.T, network, address string, answers map[string]string) string {
	t.Helper()
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		for in := bufio.NewScanner(conn); in.Scan(); {
			answer, known := answers[in.Text()]
			if !known {
				t.Errorf("the driver sent %q", in.Text())
				return
			}
			_, _ = io.WriteString(conn, answer)
		}
	}()
	return listener.Addr().String()
}

func TestNUT(t *testing.T) {
	for variables, want := range map[string]string{
		`battery.charge "87.5"|ups.status "OL CHRG"|battery.voltage "13.1"`: "[87.5,true] 13.1V.",
		`battery.charge "40"|ups.status "OB LB"`:                            "[5,false] estimated.",
		`battery.charge "40"|ups.status "FSD OL"`:                           "[5,false] estimated.",
		`battery.charge "8"|ups.status "OL LB"`:                             "[8,true].",
		`ups.status "OL"`:                                                   "[null,true].",
		`ups.status "OB"`:                                                   "gives no level",
	} {
		address := serve(t, "tcp", "127.0.0.1:0", map[string]string{
			"LIST UPS":   "BEGIN LIST UPS\nUPS u \"a \\\"b\\\"\"\nEND LIST UPS\n",
			"LIST VAR u": "BEGIN LIST VAR u\nVAR u " + strings.ReplaceAll(variables, "|", "\nVAR u ") + "\nEND LIST VAR u\n",
		})
		says(t, describe(read(t, "nut:@"+address)), want)
	}
	silent := serve(t, "tcp", "127.0.0.1:0", map[string]string{"LIST UPS": ""})
	says(t, describe(read(t, "nut:u@"+silent, "power.timeout=50ms")), "power.timeout")
}

func TestPiSugar(t *testing.T) {
	newer := serve(t, "unix", filepath.Join(t.TempDir(), "s"), map[string]string{
		"get battery": "single\nbattery: 84.5\n", "get battery_v": "longbattery_v: 4.01\n", "get battery_power_plugged": "battery_power_plugged: true\n",
	})
	says(t, describe(read(t, "pisugar:"+newer)), "[84.5,true] 4.01V.")
	older := serve(t, "tcp", "127.0.0.1:0", map[string]string{
		"get battery": "battery: 12\n", "get battery_v": "battery_v: 3.6\n",
		"get battery_power_plugged": "Invalid request.\n\nUsage: get\n", "get battery_charging": "battery_charging: false\n",
	})
	says(t, describe(read(t, "pisugar:"+older)), "[12,false] 3.6V.")
	loose := serve(t, "tcp", "127.0.0.1:0", map[string]string{"get battery": "battery: I2C not connected\n"})
	says(t, describe(read(t, "pisugar:"+loose)), "I2C not connected")
}

func TestCommand(t *testing.T) {
	for list, want := range map[string]string{
		`['echo', '{"percent":7,"battery_watts":-1.5,"panel_watts":2}']`: "[7,null] -1.5W 2Wp.",
		`['echo', '$HOME; 4']`:                    `"$HOME; 4" is not a number`,
		`['sh', '-c', 'echo no bus >&2; exit 3']`: `exit status 3: "no bus"`,
		`['head', '-c', '100000', '/dev/zero']`:   "longer than",
		`['testdata/gone']`:                       "no such file",
	} {
		says(t, describe(read(t, "command", "power.command="+list)), want)
	}
	says(t, describe(read(t, "command", `power.command=['sh', '-c', 'sleep 600; echo 1']`, "power.timeout=50ms")), "power.timeout")
}

// stuck is a driver that waits in the kernel, where no context reaches it.
type stuck chan struct{}

func (s stuck) Read(context.Context) (powerpolicy.Reading, error) {
	<-s
	return powerpolicy.Reading{Percent: new(1.0)}, nil
}

func TestAStuckDriverIsLeftBehindOnce(t *testing.T) {
	bus := make(stuck)
	battery := &Battery{driver: bus, timeout: time.Millisecond}
	says(t, describe(battery.Read(t.Context())), "power.timeout")
	says(t, describe(battery.Read(t.Context())), "still not answered")
	close(bus)
	eventually(t, battery, "[1,null].")
}

func eventually(t *testing.T, battery *Battery, want string) {
	t.Helper()
	for giveUp := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if got := describe(battery.Read(t.Context())); strings.Contains(got, want) {
			return
		} else if time.Now().After(giveUp) {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}
