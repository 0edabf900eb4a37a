//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/clientpush"
	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

const (
	nineStream = `CREATE STREAM readings (
  device TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, seq BIGINT, temp DOUBLE, humidity DOUBLE,
  pressure DOUBLE, battery_volts DOUBLE, rssi BIGINT, status TEXT, fw TEXT
) WITH (topic = 'sensors/+/env');`
	nineSchema = nineStream + `
CREATE MATERIALIZED VIEW summary WITH (priority = 'high') AS
  SELECT device, count(*) AS n, avg(temp) AS mean, min(temp) AS low, max(temp) AS high FROM readings GROUP BY device
  REFRESH WHEN CHANGE(mean) > 5;
CREATE ALERT hot ON readings PER device WHEN temp > 80 PUBLISH TO 'alerts/{device}';`
)

var nineFields = []string{"ts", "seq", "temp", "humidity", "pressure", "battery_volts", "rssi", "status", "fw"}

// nineMessages returns the same readings every time: a JSON message each if blockRows is 0, or else
// in blocks. Each device reads once a second, with jitter. Its values are independent, which packs worst.
func nineMessages(b *bench, start time.Time, devices, each, blockRows int, plain bool) (messages []rig.Message) {
	r, encoders := rand.New(rand.NewPCG(4, 0)), make([]*clientpush.Encoder, devices)
	for i := range encoders {
		e, err := clientpush.NewEncoder(0x9e3779b97f4a7c15, nineFields...)
		rig.Must(b, err)
		encoders[i], e.Plain = e, plain
	}
	between := func(low, high int, divisor float64) float64 { return float64(low+r.IntN(high-low)) / divisor }
	for n := range devices * each {
		at := start.Add(time.Duration(n/devices*1000+r.IntN(50)) * time.Millisecond)
		values := []any{at, n / devices, between(1500, 3000, 100), between(3000, 7000, 100), between(100000, 103000, 100),
			between(3300, 4200, 1000), -40 - r.IntN(50), []string{"ok", "charging"}[r.IntN(20)/19], "2.4.1"}
		m, e := rig.Message{Topic: fmt.Sprintf("sensors/dev%03d/env", n%devices), At: at}, encoders[n%devices]
		if blockRows == 0 {
			values[0] = at.UnixMilli()
			m.Payload = fmt.Appendf(nil, `{"ts":%d,"seq":%d,"temp":%v,"humidity":%v,"pressure":%v,"battery_volts":%v,"rssi":%d,"status":%q,"fw":%q}`, values...)
		} else if rig.Must(b, e.Add(values...)); e.Len() == blockRows {
			m.Payload = e.Flush()
		}
		if m.Payload != nil {
			messages = append(messages, m)
		}
	}
	return messages
}

// loader decodes messages in this process.
type loader struct {
	b        *bench
	decoder  *payload.Decoder
	batch    *row.Batch
	messages []payload.Message
}

const loadedRows = 20_000

func nineCatalog(b *bench) *catalog.Catalog {
	c, err := sql.Load([]sql.Source{{Text: nineSchema}})
	rig.Must(b, err)
	return c
}

func newLoader(b *bench, needs []bool, blockRows int, plain bool) *loader {
	stream := nineCatalog(b).Streams[0]
	d, err := payload.NewDecoder(stream.Payload, needs)
	rig.Must(b, err)
	l := &loader{b: b, decoder: d, batch: row.NewBatch(stream.Columns)}
	for _, m := range nineMessages(b, time.Unix(1772366400, 0), 1, loadedRows, blockRows, plain) {
		l.messages = append(l.messages, payload.Message{Topic: m.Topic, Payload: m.Payload, Arrival: m.At.UnixMicro(), ClockTrusted: true})
	}
	return l
}

// decode passes every 1,000 rows to use.
func (l *loader) decode(use func(*row.Batch)) {
	for _, m := range l.messages {
		if notes, err := l.decoder.Decode(m, l.batch); err != nil || notes != (payload.Notes{}) {
			l.b.Fatalf("decoding: %v %s", err, l.decoder.Problem())
		}
		if l.batch.Len() >= 1000 {
			use(l.batch)
			l.batch.Truncate(0)
		}
	}
}

// asReread marks the messages as the log does after checking them on arrival.
func (l *loader) asReread() *loader {
	for i, m := range l.messages {
		_, err := l.decoder.Decode(m, l.batch)
		rig.Must(l.b, err)
		l.messages[i].Regular = l.decoder.Regular()
		l.batch.Truncate(0)
	}
	return l
}

func (l *loader) discard() { l.decode(func(*row.Batch) {}) }

func (l *loader) nanosPerRow() float64 { return fastest(30, l.discard) / loadedRows }

// speedOver times two loaders in turn, so that a busy spell on the machine slows both, and takes the median ratio.
func (l *loader) speedOver(other *loader) float64 {
	ratios := make([]float64, 21)
	for i := range ratios {
		ratios[i] = fastest(2, other.discard) / fastest(2, l.discard)
	}
	slices.Sort(ratios)
	return ratios[len(ratios)/2]
}

func (l *loader) rows() (encoded []byte) {
	l.decode(func(batch *row.Batch) {
		for i := range batch.Len() {
			encoded = row.AppendValues(encoded, batch.Row(i, nil))
		}
	})
	return encoded
}

func needing(b *bench, names ...string) (needs []bool) {
	for _, c := range nineCatalog(b).Streams[0].Columns {
		needs = append(needs, slices.Contains(names, c.Name))
	}
	return needs
}

func benchLoading(b *bench) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	wanted := []string{"ts", "temp", "humidity", "status", "pressure", "rssi"}
	full := newLoader(b, needing(b, nineFields...), 0, false)
	b.figure("full JSON", full.nanosPerRow(), "ns a row")
	for _, count := range []int{2, 3, 6} {
		needs := needing(b, wanted[:count]...)
		partial, split, plain := newLoader(b, needs, 0, false), newLoader(b, needs, 1000, false), newLoader(b, needs, 1000, true)
		reread := newLoader(b, needs, 0, false).asReread()
		if want := partial.rows(); !slices.Equal(reread.rows(), want) || !slices.Equal(split.rows(), want) || !slices.Equal(plain.rows(), want) {
			b.Fatalf("blocks and JSON give different rows")
		}
		for _, c := range []struct {
			name   string
			loader *loader
			target float64
		}{{"partial JSON on arrival", partial, 2.5}, {"partial JSON at a refresh", reread, 2.5}, {"split", split, 20}, {"split, encoding 0", plain, 0}} {
			name, times := fmt.Sprintf("%d of 9, %s", count, c.name), c.loader.speedOver(full)
			if count == 2 && c.target > 0 {
				b.atLeast(name, times, c.target, "× faster")
			} else {
				b.figure(name, times, "× faster")
			}
		}
	}
}

// benchDeciding asks of each block whether it makes a view due.
func benchDeciding(b *bench) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const meanColumn, tolerance, blocks = 2, 5, loadedRows / 1000
	c := nineCatalog(b)
	view := engineView(b, c.Views[0].Plan)
	newLoader(b, nil, 1000, false).decode(func(batch *row.Batch) { view.Push(view.Inputs()[0].Relation, batch) })
	view.Commit(0, nil)
	pending := impact.NewPending(c.Views[0].Plan, view)
	decide := func() {
		if pending.Exceeds(meanColumn, tolerance, false) {
			b.Fatalf("a view that has hardly moved was found due")
		}
	}
	for _, encoding := range []string{"compact", "encoding 0"} {
		plain := encoding != "compact"
		l := newLoader(b, pending.Needs("readings"), 1000, plain)
		const repeats = 20 // so that reading the clock costs nothing beside it
		fromSummaries := func(afterRefresh bool) float64 {
			return fastest(30, func() {
				for i := range repeats * blocks {
					if afterRefresh {
						pending.Reset()
					}
					block, err := l.decoder.Summarize(l.messages[i%blocks])
					rig.Must(b, err)
					pending.AddSummary("readings", &block.Summary)
					decide()
				}
			}) / (repeats * blocks)
		}
		first, summarised := fromSummaries(true), fromSummaries(false)
		read := fastest(30, func() {
			for i := range repeats * blocks {
				_, err := l.decoder.Summarize(l.messages[i%blocks])
				rig.Must(b, err)
			}
		}) / (repeats * blocks)
		fromRows := fastest(30, func() { l.decode(func(batch *row.Batch) { pending.AddRows("readings", batch); decide() }) }) / blocks
		decoded := newLoader(b, nil, 1000, plain).nanosPerRow() * 1000
		b.figure(encoding+": deciding from summaries", summarised, "ns a block")
		b.figure("  of which checking and reading them", read, "ns a block")
		b.figure("  a group's first after a refresh", first, "ns a block")
		b.figure("  deciding from the needed columns", fromRows, "ns a block")
		b.figure("  decoding the block", decoded, "ns a block")
		if plain {
			b.figure("  decoding over summaries", decoded/summarised, "times")
		} else {
			b.atLeast("  decoding over summaries", decoded/summarised, 50, "times")
		}
	}
}
