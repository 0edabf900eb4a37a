//go:build linux

package main

import (
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

const floodMessages = 100_000

// floodTrial starts a contender on one core, with the last mosquitto, since the first ignores its window in a flood.
func floodTrial(b *bench, c contender, w *telemetry) *trial {
	mosquittos := rig.Mosquittos()
	return newTrial(b, c, mosquittos[len(mosquittos)-1], w, onOneCore(b)...)
}

// drain stops the contender while the broker queues messages, and returns how long it then takes to read them.
func (t *trial) drain(messages int) time.Duration {
	t.Signal(syscall.SIGSTOP)
	t.send(t.make(messages), 0)
	mark, began := t.mark(), time.Now()
	t.Signal(syscall.SIGCONT)
	t.awaitMark(mark)
	return t.readAt.Sub(began)
}

// floodTelemetry has alerts as often as the highest paced rate.
func floodTelemetry() *telemetry { return liveTelemetry(20_000) }

func benchFlood(b *bench) {
	var trials []*trial
	var rates, busy []float64
	for _, c := range contenders(b) {
		t := floodTrial(b, c, floodTelemetry())
		t.drain(floodMessages / 10)
		before := t.Usage()
		took := t.drain(floodMessages).Seconds()
		trials, rates, busy = append(trials, t), append(rates, floodMessages/took), append(busy, t.Usage().Since(before).CPU.Seconds()/took)
	}
	var ourRate, bestRate float64
	fmt.Printf("  %-26s%12s%12s  %s\n", "", "messages/s", "core used", "answers")
	for i, t := range trials {
		fmt.Printf("  %-26s%12.0f%11.0f%%  %v\n", t.name, rates[i], 100*busy[i], t.finish())
		if t.name == ours {
			ourRate = rates[i]
		} else if t.isPeer() {
			bestRate = max(bestRate, rates[i])
		}
	}
	if ourRate > 0 && bestRate > 0 {
		b.atLeast("crocoedge / fastest peer", ourRate/bestRate, 3, "×")
	}
}

// benchScale counts the CPU of a flood, and of the refresh that follows.
func benchScale(b *bench) {
	var manyViews strings.Builder
	for i, column := range []string{"humidity", "pressure", "battery_volts", "rssi", "temp", "humidity", "pressure", "battery_volts", "rssi"} {
		view := strings.NewReplacer("temp", column, "time_bucket(INTERVAL '10 seconds'", fmt.Sprintf("time_bucket(INTERVAL '%d seconds'", 10*(1+i/4)))
		fmt.Fprintf(&manyViews, "\nCREATE MATERIALIZED VIEW more%d%s PUBLISH TO 'more/%[1]d/{device}' WITH (retention = '1 minute');", i, view.Replace(telemetryView))
	}
	var base float64
	for _, variant := range []struct {
		name, schema     string
		devices, history int
	}{
		{"200 devices, 1 view, 100,000 rows", publishedSchema, devices, 1},
		{"10× the devices", publishedSchema, 10 * devices, 1},
		{"10× the views", publishedSchema + manyViews.String(), devices, 1},
		{"10× the history", publishedSchema, devices, 10},
	} {
		w := floodTelemetry()
		w.devices = variant.devices
		t := floodTrial(b, crocoedge(b, variant.schema), w)
		for range variant.history {
			t.drain(floodMessages)
		}
		t.awaitRefresh()
		before := t.Usage()
		t.drain(2 * floodMessages)
		t.awaitRefresh()
		micros := t.Usage().Since(before).CPU.Seconds() * 1e6 / (2 * floodMessages)
		if t.finish(); base == 0 {
			base = micros
			b.figure(variant.name, micros, "µs a message")
		} else {
			b.under(variant.name, micros/base, 2, "×")
		}
	}
}

// awaitRefresh waits until the views have, by themselves, taken in all that was read, and their changes are out.
func (t *trial) awaitRefresh() {
	t.WaitUntil("the view's messages", func() bool {
		time.Sleep(300 * time.Millisecond)
		return t.answers.compare(t.b, true).missing == 0
	})
	time.Sleep(time.Second)
}
