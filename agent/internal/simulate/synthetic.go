package simulate

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/clientpush"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// device makes up one sender's readings. It sends blocks of one row, which a stream of any format takes.
type device struct {
	rules *rules
	// calm has a row for each hour of the day.
	calm [24][]row.Value
	// episodes are in order of time.
	episodes []episode
}

// episode is a time in which a device's readings set off an alert.
type episode struct {
	stretch
	alarming, over []row.Value
}

// synthesise makes up a year of readings for each stream.
func synthesise(m *model, schema *catalog.Catalog, start time.Time, warn func(string)) (*workload, error) {
	random := rand.New(rand.NewPCG(uint64(m.seed), 2))
	var devices []*device
	for _, stream := range schema.Streams {
		if stream.Topic == "" || strings.HasPrefix(stream.Name, "_") {
			continue
		}
		if stream.Payload.Format == "sparkplug" {
			return nil, fmt.Errorf("readings cannot be made up for the Sparkplug stream %s; give a capture with --input", stream.Name)
		}
		r := newRules(stream, schema.Alerts, random)
		for i := range int(m.devices) {
			devices = append(devices, newDevice(r, i))
		}
	}
	if len(devices) == 0 {
		return nil, errors.New("the schema has no stream with a topic, so there are no readings to simulate")
	}
	planEpisodes(m, devices, schema.Alerts, random, warn)
	every := max(m.thin, m.readingEvery*time.Duration(m.devices))
	if int64(len(devices))*int64(year/every) > maxArrivals {
		return nil, errTooMany
	}
	streams := len(devices) / int(m.devices)
	w := &workload{period: m.readingEvery, about: fmt.Sprintf("made-up readings, one every %s for each stream", spell(m.readingEvery))}
	for i := range streams {
		w.rhythm = append(w.rhythm, m.readingEvery/time.Duration(streams)*time.Duration(i))
	}
	for i, d := range devices {
		if err := d.send(w, uint64(i), start, every/time.Duration(len(devices))*time.Duration(i), every); err != nil {
			return nil, fmt.Errorf("make up readings for %s: %w; give a capture with --input", d.rules.stream.Name, err)
		}
	}
	if m.messageBytes < 0 {
		m.messageBytes = usualMessageBytes
	}
	w.finish()
	return w, nil
}

// newDevice lets numbers swing by a tenth over the day, where that sets off no alert.
func newDevice(r *rules, number int) *device {
	d := &device{rules: r}
	usual, _ := r.find(r.usual(number), true, r.calm)
	for hour := range d.calm {
		swung := slices.Clone(usual)
		for i, v := range swung {
			if v.Type == row.Float {
				swung[i] = row.FloatValue(v.Float() * (1 + 0.1*math.Sin(float64(hour+number)*math.Pi/12)))
			}
		}
		if d.calm[hour] = usual; r.calm(swung) {
			d.calm[hour] = swung
		}
	}
	return d
}

// planEpisodes spreads episodes over the year, taking the alerts in turn.
func planEpisodes(m *model, devices []*device, alerts []*catalog.Alert, random *rand.Rand, warn func(string)) {
	var owners []*device
	var kinds []episode
	for _, a := range alerts {
		if a.When == nil || m.episodes == 0 {
			continue
		}
		i := slices.IndexFunc(devices, func(d *device) bool { return slices.Contains(d.rules.alerts, a) })
		var alarming []row.Value
		found := i >= 0
		if found {
			alarming, found = devices[i].rules.find(devices[i].calm[0], true, func(values []row.Value) bool { return devices[i].rules.fires(a, values) })
		}
		if !found {
			warn(fmt.Sprintf("no made-up episode aims at the alert %s; give a capture with --input to try it", a.Name))
			continue
		}
		over, _ := devices[i].rules.find(alarming, false, devices[i].rules.calm)
		owners, kinds = append(owners, devices[i]), append(kinds, episode{alarming: alarming, over: over})
	}
	for i := 0; i < int(m.episodes) && len(kinds) > 0; i++ {
		e, d, slot := kinds[i%len(kinds)], owners[i%len(kinds)], year/time.Duration(m.episodes)
		length := min(m.episodeLength, slot/2)
		e.from = (slot*time.Duration(i) + time.Duration(random.Int64N(int64(slot-length)))).Truncate(time.Second)
		e.until = e.from + length
		d.episodes = append(d.episodes, e)
	}
}

// send adds the device's year. An episode's first and last readings are never thinned away.
func (d *device) send(w *workload, boot uint64, start time.Time, first, every time.Duration) error {
	spec := d.rules.stream.Payload
	var names []string
	var columns []int
	for i := range spec.Columns {
		if name := spec.BlockField(i); name != "" && !slices.Contains(names, name) {
			names, columns = append(names, name), append(columns, i)
		}
	}
	if len(names) == 0 {
		return errors.New("it reads no field of a message")
	}
	encoder, err := clientpush.NewEncoder(boot, names...)
	if err != nil {
		return err
	}
	encoder.Plain = true
	fields := make([]any, len(columns))
	add := func(at time.Duration, values []row.Value) {
		for i, column := range columns {
			fields[i] = fieldOf(values[column], start.Add(at))
		}
		if err == nil {
			err = encoder.Add(fields...)
		}
		w.arrivals = append(w.arrivals, arrival{at, topicOf(d.rules.stream, values, boot), encoder.Flush()})
	}
	episodes, begun := d.episodes, false
	for at := first; at < year; {
		switch {
		case len(episodes) > 0 && !begun && episodes[0].from <= at:
			add(episodes[0].from, episodes[0].alarming)
			begun = true
		case begun && episodes[0].until <= at:
			add(episodes[0].until, episodes[0].over)
			episodes, begun = episodes[1:], false
		case begun:
			add(at, episodes[0].alarming)
			at += every
		default:
			add(at, d.calm[at%day/time.Hour])
			at += every
		}
	}
	return err
}

func fieldOf(v row.Value, now time.Time) any {
	switch v.Type {
	case row.Bool:
		return v.True()
	case row.Int:
		return v.I
	case row.Float:
		return v.Float()
	case row.Text:
		return v.S
	case row.Timestamp:
		return now
	}
	return nil
}

// topicOf fills a stream's wildcards, with a column's value where one reads that level.
func topicOf(stream *catalog.Stream, values []row.Value, device uint64) string {
	levels := strings.Split(stream.Topic, "/")
	for i, level := range levels {
		if level != "+" && level != "#" {
			continue
		}
		levels[i] = "device" + strconv.FormatUint(device, 10)
		for column, c := range stream.Payload.Columns {
			if c.Source.Kind == payload.FromTopic && (c.Source.Level == i+1 || c.Source.Level == i-len(levels)) {
				levels[i] = values[column].String()
			}
		}
	}
	return strings.Join(levels, "/")
}
