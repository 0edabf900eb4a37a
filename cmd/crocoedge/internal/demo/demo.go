// Package demo runs an agent on simulated sensors and a simulated battery, and narrates it.
package demo

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/agent"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/durable"
	"github.com/crocoedge/crocoedge/mqtt"
)

//go:embed schema.sql
var schema []byte

const (
	measureEvery = 250 * time.Millisecond
	showEvery    = 4 * time.Second
	embedded     = "embedded://"
	anyPort      = "127.0.0.1:0"
)

type demo struct {
	options agent.Options
	out     io.Writer
	battery string
	// broker is the embedded broker's host and port.
	broker string
	// page is the address of the status page, if it is on.
	page string
}

// Run runs the demo until ctx ends. Whatever o leaves unsaid lives in a temporary directory.
func Run(ctx context.Context, o agent.Options, out io.Writer) error {
	dir, err := os.MkdirTemp("", "crocoedge-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	d := &demo{options: o, out: out, battery: filepath.Join(dir, "battery")}
	if err := d.prepare(dir); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stopped := make(chan error, 1)
	go func() {
		defer stop()
		stopped <- agent.Run(ctx, d.options)
	}()
	if err = d.simulate(ctx); ctx.Err() != nil {
		err = nil
	}
	stop()
	return errors.Join(err, <-stopped)
}

func (d *demo) prepare(dir string) error {
	o := &d.options
	// A real agent's configuration on this machine is none of the demo's business.
	o.ConfigFile = cmp.Or(o.ConfigFile, os.DevNull)
	o.DataDir = cmp.Or(o.DataDir, filepath.Join(dir, "data"))
	o.SQLFiles = append(o.SQLFiles, filepath.Join(dir, "schema.sql"))
	o.Set = append([]string{
		"gateway=demo", "power.source=file:" + d.battery, "power.poll=1s", "power.busy_above=100",
		"upstream.url=" + filepath.Join(dir, "upstream"), "upstream.interval=5s", "http.listen=8080",
	}, o.Set...)
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "schema.sql"), schema, 0o644), d.charge(0)); err != nil {
		return err
	}
	if _, err := agent.Check(agent.Options{ConfigFile: o.ConfigFile, SQLFiles: o.SQLFiles, Set: o.Set}); err != nil {
		return err
	}
	settings, err := config.Load(config.Sources{File: o.ConfigFile, SQL: o.SQLFiles, Set: o.Set, Environ: os.Environ()})
	if err != nil {
		return err
	}
	// Simulated readings must not reach a real broker.
	broker, isEmbedded := strings.CutPrefix(settings.MQTT.Broker, embedded)
	if !isEmbedded {
		broker = anyPort
	}
	if d.broker, err = freeAddress(broker); err != nil {
		return err
	}
	if err := d.placePage(settings.HTTP); err != nil {
		return err
	}
	o.Set = append(o.Set, "mqtt.broker="+embedded+d.broker)
	host, port, _ := net.SplitHostPort(d.broker)
	_, err = fmt.Fprintf(d.out, "Three simulated rooms report to an agent whose battery drains and recharges every %s.\n\n%s\n"+
		"Meanwhile, in another terminal:\n  %s status --data %s\n  mosquitto_sub -h %s -p %s -t 'alerts/#'\nParquet goes to %s. Ctrl-C stops.\n\n%s",
		dayLength, schema, os.Args[0], o.DataDir, host, port, settings.Upstream.URL, d.invitation())
	return err
}

func (d *demo) placePage(settings config.HTTP) error {
	if settings.Listen == "" {
		return nil
	}
	address, err := freeAddress(settings.Listen)
	if d.page = "http://" + address + "/"; settings.CertFile != "" {
		d.page = "https://" + address + "/"
	}
	d.options.Set = append(d.options.Set, "http.listen="+address)
	return err
}

func (d *demo) invitation() string {
	if d.page == "" {
		return ""
	}
	return "The status page is at " + d.page + "\n\n"
}

// freeAddress returns the address, or a free one on loopback if that is taken.
func freeAddress(address string) (string, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		listener, err = net.Listen("tcp", anyPort)
	}
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func (d *demo) charge(elapsed time.Duration) error {
	return durable.WriteFile(d.battery, fmt.Appendf(nil, "%g\n", batteryPercent(elapsed)), 0o644)
}

// simulate plays the devices, and a subscriber to the alerts, over a real connection.
func (d *demo) simulate(ctx context.Context) error {
	link, err := mqtt.Open(mqtt.Config{
		URL: "tcp://" + d.broker, ClientID: "crocoedge-demo", Filters: []string{"alerts/#"},
		KeepAlive: time.Minute, Inflight: 20, MaxMessageBytes: 1 << 20, Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return err
	}
	defer link.Close()
	began, sent, connected := time.Now(), uint64(0), false
	rooms, err := newSite(began)
	measure, show := time.NewTicker(measureEvery), time.NewTicker(showEvery)
	defer measure.Stop()
	defer show.Stop()
	for err == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-link.Ready():
			in := link.Take()
			connected = in.Subscribed
			for _, m := range in.Messages {
				fmt.Fprintf(d.out, "ALERT %s %s\n\n", m.Topic, m.Payload)
			}
			link.Ack()
		case now := <-measure.C:
			var messages []message
			if connected {
				messages, err = rooms.measure(now, now.Sub(began))
			}
			for _, m := range messages {
				sent++
				link.Publish(sent, m.topic, m.payload, false)
			}
			err = errors.Join(err, d.charge(now.Sub(began)))
		case <-show.C:
			if connected {
				err = d.show(ctx)
			}
		}
	}
	return err
}

func (d *demo) show(ctx context.Context) error {
	client, err := agent.Connect(ctx, d.options)
	if err != nil {
		return err
	}
	defer client.Close()
	status, err := client.Status(ctx)
	if err != nil {
		return err
	}
	charge, view, stream := "unknown", status.Views["rooms"], status.Streams["readings"]
	if percent := status.Power.Percent; percent != nil {
		charge = fmt.Sprintf("%.0f%%", *percent)
	}
	fmt.Fprintf(d.out, "battery %s, tier %s | %d readings, %d refreshes, %d of %d blocks decoded, %d files uploaded\n",
		charge, status.Power.Tier, stream.Rows, view.Refreshes, stream.BlocksDecoded, stream.Blocks, status.Upstream.Uploads)
	if view.PendingRows > 0 {
		fmt.Fprintf(d.out, "%d rows wait for %s\n", view.PendingRows, view.WaitingFor)
	}
	for result, err := range client.Query(ctx, "demo", "SELECT * FROM rooms ORDER BY room", agent.Stale) {
		if err != nil {
			return err
		}
		if err := result.Print(d.out, "table"); err != nil {
			return err
		}
	}
	_, err = fmt.Fprint(d.out, "\n", d.invitation())
	return err
}
