//go:build linux

package main

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

var rounds = flag.Int("peers.rounds", 2, "how often each contender runs at 20 and at 2,000 messages a second")

type pacedLoad struct{ perSecond, hotEvery, seconds int }

// cost is what a contender spent at a rate, over all its runs.
type cost struct {
	contender
	messages      int
	spent         rig.Usage
	residentBytes int64
	delays        []time.Duration
	answers       []faults
}

func (c *cost) micros() float64       { return c.spent.CPU.Seconds() * 1e6 / float64(c.messages) }
func (c *cost) writtenBytes() float64 { return float64(c.spent.WrittenBytes) / float64(c.messages) }
func (c *cost) residentMB() float64   { return float64(c.residentBytes) / megabyte }

func (c *cost) alertMillis() float64 {
	if len(c.delays) == 0 {
		return math.NaN()
	}
	return slices.Sorted(slices.Values(c.delays))[(len(c.delays)*99+99)/100-1].Seconds() * 1e3
}

// costs are in the order of the contenders.
type costs []*cost

// with calls use if the contender took part.
func (all costs) with(name string, use func(*cost)) {
	if i := slices.IndexFunc(all, func(c *cost) bool { return c.name == name }); i >= 0 {
		use(all[i])
	}
}

// judgeAgainstPeers requires less CPU than the cheapest peer.
func (all costs) judgeAgainstPeers(b *bench, name string) {
	least := math.Inf(1)
	for _, c := range all {
		if c.isPeer() {
			least = min(least, c.micros())
		}
	}
	if !math.IsInf(least, 1) {
		all.with(name, func(c *cost) { b.under(name+" / best peer", c.micros()/least, 1, "× CPU") })
	}
}

// runPaced runs the contenders in turn, so many times round, and prints their costs.
func runPaced(b *bench, load pacedLoad, rounds int) (all costs) {
	for _, c := range contenders(b) {
		all = append(all, &cost{contender: c})
	}
	for range rounds {
		// One that only waits for its last window costs the next next to nothing, so the waits overlap.
		var trials []*trial
		for _, c := range all {
			trials = append(trials, c.run(b, load))
		}
		for i, t := range trials {
			all[i].answers = append(all[i].answers, t.finish())
		}
	}
	fmt.Printf("  %-26s%12s%10s%14s%14s  %s\n", "", "CPU µs each", "peak MB", "bytes each", "alert p99 ms", "answers")
	for _, c := range all {
		fmt.Printf("  %-26s%12.1f%10.1f%14.0f%14.1f  %v\n", c.name, c.micros(), c.residentMB(), c.writtenBytes(), c.alertMillis(), c.answers)
	}
	return all
}

func (c *cost) run(b *bench, load pacedLoad) *trial {
	const warmUpSeconds = 2
	perSecond, w := load.perSecond, liveTelemetry(load.perSecond)
	w.hotEvery = load.hotEvery
	t := newTrial(b, c.contender, rig.Mosquittos()[0], w)
	// At the lowest rate this is a round of the devices, so that alerts clear as often as they fire.
	t.send(t.make(max(devices, warmUpSeconds*min(perSecond, 2000))), max(devices, min(perSecond, 2000)))
	messages := t.make(load.seconds * perSecond)
	t.awaitMark(t.mark())
	t.answers.takeDelays()
	before := t.Usage()
	t.send(messages, perSecond)
	t.awaitMark(t.mark())
	spent := t.Usage().Since(before)
	c.messages, c.spent.CPU, c.spent.WrittenBytes = c.messages+len(messages), c.spent.CPU+spent.CPU, c.spent.WrittenBytes+spent.WrittenBytes
	c.residentBytes, c.delays = max(c.residentBytes, t.PeakResidentBytes()), append(c.delays, t.answers.takeDelays()...)
	return t
}

func benchBusy(b *bench) {
	all := runPaced(b, pacedLoad{2000, 400, 20}, *rounds)
	all.with(ours, func(c *cost) {
		all.with(bare, func(other *cost) { b.under("crocoedge / bare subscriber", c.micros()/other.micros(), 0.6, "× CPU") })
		all.with(telegrafDisk, func(other *cost) {
			b.atLeast("Telegraf's disk buffer / crocoedge", other.writtenBytes()/c.writtenBytes(), 10, "× bytes")
		})
		b.under("peak resident", c.residentMB(), 25, "MB")
		b.under("alert p99", c.alertMillis(), 30, "ms")
	})
	all.judgeAgainstPeers(b, oursSyncing)
	plotCosts(b, all)
}

func benchLight(b *bench) {
	all := runPaced(b, pacedLoad{20, 4, 20}, *rounds)
	all.judgeAgainstPeers(b, ours)
	all.with(ours, func(c *cost) { b.under("alert p99", c.alertMillis(), 10, "ms") })
}

func benchCalm(b *bench) { runPaced(b, pacedLoad{20, 400, 20}, 1).judgeAgainstPeers(b, ours) }

// benchHeavy has no target. A contender that falls behind shows it in the delay of its alerts.
func benchHeavy(b *bench) { runPaced(b, pacedLoad{20_000, 4000, 5}, 1) }
