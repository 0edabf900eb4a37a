package payload_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/clientpush"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	nineColumns = `ts TIMESTAMP EVENT TIME, temperature DOUBLE, humidity DOUBLE, device_id TEXT, pressure DOUBLE,
		battery_voltage DOUBLE, signal_strength BIGINT, location TEXT, occupied BOOLEAN`
	nineFields = `{"ts":1772366391123,"device_id":"sensor-0042","temperature":21.53,"humidity":48.25,"pressure":1013.27,` +
		`"battery_voltage":3.012,"signal_strength":-67,"location":"building-7-ground-lab","occupied":true}`
)

func nineFieldBlock() string {
	e := must(clientpush.NewEncoder(1, "ts", "device_id", "temperature", "humidity", "pressure", "battery_voltage", "signal_strength", "location", "occupied"))
	for i := range 1000 {
		f := float64(i) / 100
		must(0, e.Add(arrival.Add(time.Duration(i)*time.Second), "sensor-0042", 21+f, 48+f, 1013+f, 3.012, -67, "lab", true))
	}
	return string(e.Flush())
}

// decoding returns a function that decodes, or summarizes, the first columns of nine.
func decoding(data string, columns int, summarize bool) func() {
	s := stream(nineColumns)
	needs := make([]bool, len(s.Columns))
	for i := range columns {
		needs[i] = true
	}
	d, m, batch := must(payload.NewDecoder(s.Payload, needs)), message(data), row.NewBatch(s.Columns)
	if summarize {
		return func() { must(d.Summarize(m)) }
	}
	return func() {
		if batch.Len() >= 1000 {
			batch.Truncate(0)
		}
		must(d.Decode(m, batch))
	}
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	for name, run := range map[string]func(){
		"json":      decoding(nineFields, 9, false),
		"odd json":  decoding(`{"Humidity":"48,5 %","ts":"2026-03-01 11:00:00","location":"K\u00fcche","pressure":"abc"}`, 9, false),
		"block":     decoding(nineFieldBlock(), 9, false),
		"summarize": decoding(nineFieldBlock(), 9, true),
	} {
		if n := testing.AllocsPerRun(200, run); n != 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

// BenchmarkPartialLoading loads some of the nine attributes of readings whose values vary, in width too.
func BenchmarkPartialLoading(b *testing.B) {
	s := stream("ts TIMESTAMP EVENT TIME, seq BIGINT, temp DOUBLE, humidity DOUBLE, pressure DOUBLE, battery_volts DOUBLE, rssi BIGINT, status TEXT, fw TEXT")
	for _, numbers := range []string{"fixed", "shortest", "fixed-reread", "shortest-reread"} {
		messages := telemetry(strings.HasPrefix(numbers, "fixed"))
		for i := range messages {
			messages[i].Regular = strings.HasSuffix(numbers, "reread")
		}
		for _, columns := range []string{"", "temp rssi", "ts temp", "ts temp status", "ts seq temp humidity rssi status", strings.Join(s.Columns.Names()[:9], " ")} {
			needs := make([]bool, len(s.Columns))
			for name := range strings.FieldsSeq(columns) {
				needs[s.Columns.Index(name)] = true
			}
			b.Run(fmt.Sprintf("%s/%dof9/%.9s", numbers, len(strings.Fields(columns)), columns), func(b *testing.B) {
				d, batch := must(payload.NewDecoder(s.Payload, needs)), row.NewBatch(s.Columns)
				for i := 0; b.Loop(); i++ {
					if i%len(messages) == 0 {
						batch.Truncate(0)
					}
					must(d.Decode(messages[i%len(messages)], batch))
				}
			})
		}
	}
}

// telemetry prints its floats as printf's %.2f does, or else without trailing zeros, as JavaScript does.
func telemetry(fixed bool) (messages [1024]payload.Message) {
	r := rand.New(rand.NewPCG(3, 4))
	number := func(least, span int) string {
		if f := float64(100*least+r.IntN(100*span)) / 100; !fixed {
			return fmt.Sprint(f)
		}
		return fmt.Sprintf("%d.%02d", least+r.IntN(span), r.IntN(100))
	}
	for i := range messages {
		messages[i] = message(fmt.Sprintf(`{"ts":%q,"seq":%d,"temp":%s,"humidity":%s,"pressure":%s,"battery_volts":%s,"rssi":%d,"status":"ok","fw":"2.4.1+%050x"}`,
			arrival.Add(time.Duration(i)*time.Millisecond).Format("2006-01-02T15:04:05.000Z"), 20000+i,
			number(15, 10), number(30, 40), number(1000, 30), number(3, 1), -40-r.IntN(50), i%3))
	}
	return messages
}

func BenchmarkJSON(b *testing.B)      { benchmark(b, nineFields, false) }
func BenchmarkBlock(b *testing.B)     { benchmark(b, nineFieldBlock(), false) }
func BenchmarkSummarize(b *testing.B) { benchmark(b, nineFieldBlock(), true) }

func benchmark(b *testing.B, data string, summarize bool) {
	for _, columns := range []int{0, 2, 9} {
		b.Run(fmt.Sprintf("%dB/%dof9", len(data), columns), func(b *testing.B) {
			run := decoding(data, columns, summarize)
			b.ReportAllocs()
			for b.Loop() {
				run()
			}
		})
	}
}
