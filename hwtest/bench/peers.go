//go:build linux

package main

import (
	"flag"
	"fmt"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

var beside = flag.Bool("peers", false, "run the scenarios beside Telegraf, eKuiper and Node-RED")

var peerScenarios = []scenario{
	{"2000", "the telemetry workload at 2,000 messages a second", benchBusy},
	{"20", "the same at 20 a second, with as many alerts: one reading in four", benchLight},
	{"20-calm", "the same at 20 a second, with one alert in 400 readings", benchCalm},
	{"20000", "the same at 20,000 a second", benchHeavy},
	{"crash", "kill -9 with 11,000 readings in the open window", benchCrash},
	{"idle", "two minutes with no message, all side by side", benchIdle},
	{"flood", "draining a broker's queue on one core", benchFlood},
	{"scale", "crocoedge's CPU a message in a flood, with ten times the devices, views or history", benchScale},
}

func benchCrash(b *bench) {
	var trials []*trial
	for _, c := range contenders(b) {
		if c.name == bare || c.name == oursSyncing {
			continue
		}
		t := newTrial(b, c, rig.Mosquittos()[0], liveTelemetry(perSecond))
		messages := t.make(11_000)
		// The peers' windows open on the clock's tens of seconds.
		time.Sleep(time.Until(time.Now().Truncate(windowLength).Add(windowLength + 300*time.Millisecond)))
		t.send(messages, perSecond)
		t.Kill()
		t.launch()
		t.awaitMark(t.mark())
		// An alert that had gone out unconfirmed goes again, which QoS 1 allows.
		t.answers.forgiveStrays()
		trials = append(trials, t)
	}
	for _, t := range trials {
		fmt.Printf("  %-26s%v\n", t.name, t.finish())
	}
}

func benchIdle(b *bench) {
	const embedded = "crocoedge, own broker"
	port, w := rig.ReservePort(b), liveTelemetry(perSecond)
	names := []string{embedded}
	processes := []*rig.Process{rig.NewAgent(b, publishedSchema, "mqtt.broker="+rig.URL("embedded", port)).Start().Process}
	rig.Must(b, rig.Dial(b, rig.URL("tcp", port)).Send(w.next(devices)))
	for _, c := range contenders(b) {
		if c.name != oursSyncing {
			t := newTrial(b, c, rig.Mosquittos()[0], liveTelemetry(perSecond))
			t.send(t.make(devices), perSecond)
			names, processes = append(names, c.name), append(processes, t.Process)
		}
	}
	time.Sleep(lastWindowWithin)
	spent := make([]rig.Usage, len(processes))
	for i, p := range processes {
		spent[i] = p.Usage()
	}
	const minutes = 2 // Go collects garbage that often, even when idle.
	time.Sleep(minutes * time.Minute)
	fmt.Printf("  %-26s%14s%12s%16s\n", "", "switches/min", "CPU ms/min", "bytes written")
	for i, p := range processes {
		spent[i] = p.Usage().Since(spent[i])
		fmt.Printf("  %-26s%14d%12.1f%16d\n", names[i], spent[i].Switches/minutes, spent[i].CPU.Seconds()*1e3/minutes, spent[i].WrittenBytes)
	}
	for i, name := range names {
		if target, judged := map[string]float64{ours: 60, embedded: 150}[name]; judged {
			b.under(name, float64(spent[i].Switches)/minutes, target, "switches/min")
			b.under(name, float64(spent[i].WrittenBytes), 1, "bytes")
		}
	}
}
