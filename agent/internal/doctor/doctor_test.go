package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/boards"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/newer"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/mqtt"
	"github.com/crocoedge/crocoedge/sync/sink"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// patient is a sound gateway on a made-up machine, for a test to spoil.
type patient struct {
	Gateway
	t     *testing.T
	sight Sight
	power report.Power
	limit time.Duration
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newPatient(t *testing.T, settings ...string) *patient {
	p := &patient{t: t, limit: time.Minute, power: report.Power{Tier: "full"}}
	data := must(filepath.EvalSymlinks(t.TempDir()))
	p.Config = must(config.Load(config.Sources{File: "/dev/null", Data: data, Set: append([]string{"board=generic", "mqtt.broker=embedded://127.0.0.1:0"}, settings...)}))
	p.Machine = Machine{
		Root: t.TempDir(), Binary: "arm64", CPU: "aarch64", Kernel: "6.1.0-rpi7", Now: noon, ClockKnown: true,
		Memory: boards.MemoryPressure{TotalBytes: 1 << 30, AvailableBytes: 1 << 29},
		Free:   func(string) (int64, error) { return 8 << 30, nil }, MayWrite: func(string) error { return nil },
	}
	p.Broker = mqtt.Config{URL: p.Config.MQTT.Broker, Username: p.Config.MQTT.Username, Password: p.Config.MQTT.Password, Filters: []string{"s/+"}}
	p.Look = func(context.Context) Sight { return p.sight }
	p.ReadPower = func() (report.Power, error) { return p.power, nil }
	p.OpenSink = func() (sink.Sink, error) {
		if p.Config.Upstream.URL == "" {
			return nil, nil
		}
		return sink.Open(sink.Config{URL: p.Config.Upstream.URL, Token: sink.Secret(p.Config.Destination.Token)})
	}
	return p
}

func (p *patient) write(name, text string) string {
	path := filepath.Join(p.Machine.Root, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		p.t.Fatal(err)
	}
	return path
}

func (p *patient) mount(kind, options string) {
	p.write("proc/self/mountinfo", fmt.Sprintf("1 0 8:1 / / rw - xfs /dev/sda1 rw\n2 1 179:2 / %[1]s %[2]s shared:1 - %[3]s /dev/card rw\n3 1 0:9 / %[1]s0 ro - tmpfs x ro\n",
		strings.ReplaceAll(p.Config.Data, " ", `\040`), options, kind))
}

func (p *patient) run() *report.Status {
	p.sight = Sight{Running: true, Status: &report.Status{Power: p.power, Broker: report.Broker{URL: p.Config.MQTT.Broker, Subscribed: true}}}
	return p.sight.Status
}

// expect requires that all that is wrong is one finding, given as "check verdict: detail -> fix" with … for any text.
func (p *patient) expect(pattern string, only ...string) {
	p.t.Helper()
	var wrong []string
	for _, f := range must(Examine(p.t.Context(), p.Gateway, p.limit, only...)).Findings {
		if f.Verdict != report.Sound {
			wrong = append(wrong, fmt.Sprintf("%s %s: %s -> %s", f.Check, f.Verdict, f.Detail, f.Fix))
		}
	}
	rest, found := strings.Join(wrong, "\n"), len(wrong) == min(len(pattern), 1)
	for part := range strings.SplitSeq(pattern, "…") {
		var there bool
		_, rest, there = strings.Cut(rest, part)
		found = found && there
	}
	if !found || strings.Contains(fmt.Sprint(wrong), "hunter2") {
		p.t.Errorf("found %q, want %q", wrong, pattern)
	}
}

func TestFindings(t *testing.T) {
	superblock := func(features string) string { return strings.Repeat("\x00", 1024+0x5c) + features }
	risky := func(p *patient) { p.Machine.Kernel = "5.10.103-v7+"; p.mount("ext4", "rw") }
	free := func(n int64, err error) func(*patient) {
		return func(p *patient) { p.Machine.Free = func(string) (int64, error) { return n, err } }
	}
	for i, c := range []struct {
		want, setting string
		spoil         func(*patient)
	}{
		{"", "", func(p *patient) { p.mount("ext4", "rw") }},
		{"", "", func(p *patient) { p.run() }},
		{"board warning…acme,gw…set board", "", func(p *patient) { p.write("proc/device-tree/compatible", "acme,gw\x00") }},
		{"board warning…pi-zero-w, but…auto", "board=pi-zero-w", func(p *patient) { p.write("proc/device-tree/compatible", "acme,gw\x00") }},
		{"", "board=pi-zero-w", func(p *patient) { p.write("proc/device-tree/compatible", "raspberrypi,model-zero-w\x00") }},
		{"board warning…armv6…install crocoedge-linux-arm64", "", func(p *patient) { p.Machine.Binary = "armv6" }},
		{"board unchecked…memory", "", func(p *patient) { p.Machine.Memory.TotalBytes = 0 }},
		{"board failure…is free", "", func(p *patient) { p.Machine.Memory.AvailableBytes = 9 << 20 }},
		{"board warning…lower memory.query", "memory.query=2GiB", nil},
		{"board warning…memory.limit is", "memory.limit=2GiB", nil},
		{"battery failure…i2c", "", func(p *patient) {
			p.ReadPower = func() (report.Power, error) { return report.Power{}, errors.New("i2c") }
		}},
		{"battery warning…12%…low", "", func(p *patient) { p.power = report.Power{Percent: new(12.0), Tier: "low"} }},
		{"battery warning…no level", "power.source=mqtt:battery", func(p *patient) { p.run() }},
		{"battery unchecked…start the agent", "power.source=mqtt:battery", nil},
		{"battery failure…no answer in…--timeout", "", func(p *patient) {
			p.limit = 300 * time.Millisecond
			p.ReadPower = func() (report.Power, error) { <-p.t.Context().Done(); return report.Power{}, nil }
		}},
		{"clock warning…not synchronised…timedatectl", "", func(p *patient) { p.Machine.ClockKnown = false }},
		{"clock warning…never", "clock.trust=never", nil},
		{"clock failure…1970", "clock.trust=always", func(p *patient) { p.Machine.Now = time.Unix(9, 0) }},
		{"clock warning…message from 2026-03-03", "", func(p *patient) {
			p.run().Streams = map[string]report.StreamStatus{"s": {LastMessage: new(noon.AddDate(0, 0, 2))}}
		}},
		{"disk failure…not a directory", "", func(p *patient) { p.Config.Data = p.write("file", "") }},
		{"disk failure…read-only", "", func(p *patient) { p.mount("ext4", "ro,relatime") }},
		{"disk warning…tmpfs", "", func(p *patient) { p.mount("tmpfs", "rw"); p.Config.Data += "/not/yet" }},
		{"disk failure…cannot write…chown", "", func(p *patient) { p.Machine.MayWrite = func(string) error { return syscall.EACCES } }},
		{"disk failure…only", "", free(1<<20, nil)},
		{`disk warning…store.max_size = "89MiB"`, "", free(100<<20-10, nil)},
		{"disk unchecked…free space", "", free(0, syscall.EIO)},
		{"disk warning…tune2fs -O ^fast_commit /dev/card", "", func(p *patient) { risky(p); p.write("dev/card", superblock("\x3c\x04\x00\x00")) }},
		{"disk warning…fast_commit", "", func(p *patient) { risky(p); p.write("proc/fs/ext4/card/fc_info", "fc stats:\n7 commits\n") }},
		{"", "", func(p *patient) { risky(p); p.write("dev/card", superblock("\x3c\x00\x00\x00")) }},
		{"disk unchecked…as root", "", risky},
		{"store failure…format 9…install", "", func(p *patient) { p.sight.Err = newer.Check("log", 9, 1) }},
		{"store failure…service's user", "", func(p *patient) { p.sight.Err = fs.ErrPermission }},
		{"store failure…repair --dry-run", "", func(p *patient) { p.sight.Err = syscall.EIO }},
		{"store failure…writing fails", "", func(p *patient) { p.run().Store.LastError = "EIO" }},
		{"store failure…full: blocked", "", func(p *patient) { p.run().Store.State = "blocked" }},
		{"store warning…losses: 2, the last: b", "", func(p *patient) { p.run().Store.Lost = []string{"a", "b"} }},
		{"broker failure…not subscribed…start the server", "", func(p *patient) { p.run().Broker = report.Broker{LastError: "connection refused"} }},
		{"broker warning…restart the agent", "", func(p *patient) { p.run().Broker.URL = "embedded://127.0.0.1:1" }},
		{"upstream warning…does not exist", "", func(p *patient) { p.Config.Upstream.URL = p.Machine.Root + "/usb" }},
		{"upstream failure…not a directory", "", func(p *patient) { p.Config.Upstream.URL = p.write("file", "") }},
		{"upstream failure…not a kind", "", func(p *patient) { p.Config.Upstream.URL = "ftp://x" }},
		{"upstream warning…last upload", "", func(p *patient) { p.Config.Upstream.URL = p.Machine.Root; p.run().Upstream.LastError = "503" }},
		{"upstream warning…budget is spent", "", func(p *patient) {
			p.Config.Upstream.URL, p.run().Upstream.Budget = p.Machine.Root, &report.Budget{Bytes: 5, UsedBytes: 5}
		}},
		{"outputs warning…set outputs.old.url", "", func(p *patient) { p.run().Outputs = map[string]report.OutputStatus{"old": {Pending: 3}} }},
		{"outputs warning…dropped 3", "", func(p *patient) { p.run().Outputs = map[string]report.OutputStatus{"local": {DroppedAlerts: 3}} }},
		{"hooks failure…/no/such…install", `hooks.tier=["/no/such"]`, nil},
		{"hooks warning…hooks.tier last failed", "", func(p *patient) { p.run().Power.Hooks = map[string]report.HookStatus{"tier": {LastError: "status 1"}} }},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			p := newPatient(t, strings.Fields(c.setting)...)
			if c.spoil != nil {
				c.spoil(p)
			}
			p.expect(c.want)
		})
	}
}

func TestSilentAgent(t *testing.T) {
	p := newPatient(t)
	p.limit = 10 * time.Millisecond
	p.Look = func(ctx context.Context) Sight { <-ctx.Done(); return Sight{Running: true, Err: context.Cause(ctx)} }
	p.expect("store failure…does not answer…restart", "Store")
	p.expect("broker unchecked", "broker")
}

func TestOwnership(t *testing.T) {
	p := newPatient(t)
	stray := filepath.Join(p.Config.Data, "lock")
	must(0, os.WriteFile(stray, nil, 0o600))
	p.expect("", "disk")
	// Only root can make a file of another's.
	if os.Chown(p.Config.Data, 1234, -1) == nil {
		p.expect("disk failure…lock belongs to user 0…chown -R 1234 '", "disk")
	}
}

func TestRiskyKernels(t *testing.T) {
	for release, want := range map[string]bool{
		"4.19.66": false, "5.9.1": false, "5.10.0-28-arm64": true, "5.15.26": true, "5.15.27": false, "5.16.20": true, "5.17.0": false, "6.12+": false, "": false,
	} {
		if riskyKernel(release) != want {
			t.Errorf("%q: want %v", release, want)
		}
	}
}

func TestUnknownCheck(t *testing.T) {
	if _, err := Examine(t.Context(), Gateway{}, time.Second, "brokr"); err == nil || !strings.Contains(err.Error(), `"broker"`) {
		t.Fatal(err)
	}
}
