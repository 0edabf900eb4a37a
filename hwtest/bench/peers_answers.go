//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

// markPrefix starts the names of devices that only show how far a contender has read.
const markPrefix = "mark"

// window is a device's aggregate, as a contender publishes it.
type window struct {
	Device, Bucket  string
	N               int
	Mean, Low, High float64
}

func (w *window) add(other window) {
	if w.N == 0 {
		w.Low, w.High = other.Low, other.High
	}
	w.Mean += (other.Mean - w.Mean) * float64(other.N) / float64(w.N+other.N)
	w.N, w.Low, w.High = w.N+other.N, min(w.Low, other.Low), max(w.High, other.High)
}

// answers compares what a contender publishes with what was sent. The peers cut their windows by
// the time of arrival, so each device's windows are compared as a whole.
type answers struct {
	mu        sync.Mutex
	sent      map[string]*window
	summaries [][]byte
	// hot has when each device's unanswered hot readings left.
	hot    map[string][]time.Time
	delays []time.Duration
	// strays counts alerts that no reading called for.
	strays int
	marks  map[string]time.Time
}

func newAnswers(listener *rig.Client) *answers {
	a := &answers{sent: map[string]*window{}, hot: map[string][]time.Time{}, marks: map[string]time.Time{}}
	listener.Hear("alerts/#", a.hearAlert)
	listener.Hear("out/#", func(_ string, payload []byte) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.summaries = append(a.summaries, payload)
	})
	return a
}

func (a *answers) noteSent(m rig.Message) {
	device := strings.TrimSuffix(strings.TrimPrefix(m.Topic, "sensors/"), "/env")
	_, rest, _ := bytes.Cut(m.Payload, []byte(`"temp":`))
	number, _, _ := bytes.Cut(rest, []byte(","))
	temp, _ := strconv.ParseFloat(string(number), 64) // A wrong one fails the comparison.
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.sent[device] == nil {
		a.sent[device] = &window{}
	}
	if a.sent[device].add(window{N: 1, Mean: temp, Low: temp, High: temp}); temp > 80 {
		a.hot[device] = append(a.hot[device], time.Now())
	}
}

func (a *answers) hearAlert(topic string, payload []byte) {
	now, device := time.Now(), strings.TrimPrefix(topic, "alerts/")
	a.mu.Lock()
	defer a.mu.Unlock()
	switch waiting := a.hot[device]; {
	case bytes.Contains(payload, []byte(`"resolved"`)):
	case strings.HasPrefix(device, markPrefix):
		a.marks[device] = now
	case len(waiting) == 0:
		a.strays++
	default:
		a.delays, a.hot[device] = append(a.delays, now.Sub(waiting[0])), waiting[1:]
	}
}

// marked returns when the alert of a mark came.
func (a *answers) marked(device string) (at time.Time, came bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	at, came = a.marks[device]
	return at, came
}

// takeDelays returns the alerts' delays since the last call.
func (a *answers) takeDelays() (delays []time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delays, a.delays = a.delays, nil
	return delays
}

func (a *answers) forgiveStrays() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.strays = 0
}

// faults are how a contender's answers differ from the truth.
type faults struct {
	// missing and doubled count readings, and wrong the devices whose count is right and other figures are not.
	missing, doubled, wrong    int
	alertsMissing, alertsStray int
}

func (a *answers) compare(b *bench, aggregates bool) (f faults) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, waiting := range a.hot {
		f.alertsMissing += len(waiting)
	}
	if f.alertsStray = a.strays; !aggregates {
		return f
	}
	got := a.published(b)
	for device, want := range a.sent {
		have := got[device]
		f.missing, f.doubled = f.missing+max(0, want.N-have.N), f.doubled+max(0, have.N-want.N)
		if have.N == want.N && (have.Low != want.Low || have.High != want.High || math.Abs(have.Mean-want.Mean) > 1e-9*want.Mean) {
			f.wrong++
		}
	}
	return f
}

// published adds up each device's windows. Of one that names its bucket, the latest version counts.
func (a *answers) published(b *bench) map[string]window {
	totals, replaced := map[string]window{}, map[[2]string]bool{}
	for _, payload := range slices.Backward(a.summaries) {
		for _, w := range windowsIn(b, payload) {
			if key := [2]string{w.Device, w.Bucket}; !replaced[key] {
				total := totals[w.Device]
				total.add(w)
				totals[w.Device], replaced[key] = total, w.Bucket != ""
			}
		}
	}
	return totals
}

// windowsIn reads a list of windows, one of Telegraf's metrics, or a change of a view.
func windowsIn(b *bench, payload []byte) (windows []window) {
	if bytes.HasPrefix(payload, []byte("[")) {
		rig.Must(b, json.Unmarshal(payload, &windows))
		return windows
	}
	var m struct {
		Op     string
		Row    window
		Tags   struct{ Device string }
		Fields map[string]float64
	}
	rig.Must(b, json.Unmarshal(payload, &m))
	switch f := m.Fields; m.Op {
	case "upsert":
		return []window{m.Row}
	case "":
		return []window{{Device: m.Tags.Device, N: int(f["temp_count"]), Mean: f["temp_mean"], Low: f["temp_min"], High: f["temp_max"]}}
	}
	return nil
}
