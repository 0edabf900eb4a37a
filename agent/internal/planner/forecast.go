package planner

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/crocoedge/crocoedge/internal/newer"
)

// Forecast is the change that a source should see in some span of time.
type Forecast struct {
	// Rows counts inserts and deletes together.
	Rows, Deletes float64
	// Peak is a number of rows that bursts should seldom exceed.
	Peak float64
	// Chance is that of any change at all. It is 1 until something is known.
	Chance float64
	// Known is false while it rests on neither history nor a declaration.
	Known bool
	// Declared means that a declared limit shaped it.
	Declared bool
}

// Limit applies a declaration of at most so many rows in each period, where that is tighter.
func (f Forecast) Limit(rows int64, period, span time.Duration) Forecast {
	periods := float64(span) / float64(period)
	steady, most := float64(rows)*periods, float64(rows)*(math.Ceil(periods)+1)
	if !f.Known {
		return Forecast{Rows: steady, Peak: most, Chance: min(1, steady), Known: true, Declared: true}
	}
	if steady < f.Rows {
		f.Rows, f.Deletes, f.Chance, f.Declared = steady, f.Deletes*steady/f.Rows, min(f.Chance, steady), true
	}
	f.Peak = min(f.Peak, most)
	return f
}

const (
	// Tick is the unit in which arrivals are counted.
	Tick = time.Minute
	// dayWeight is what an hour's history keeps when that hour comes round again.
	dayWeight = 0.8
	// memory is after how long next to nothing of the past is left.
	memory = 30 * 24 * time.Hour
	// priorTicks is how many ticks of an hour's own weigh as much as the all-day average.
	priorTicks = 0.5

	arrivalsVersion = 1
)

// tally holds sums over ticks, in which older ticks weigh less.
type tally struct{ ticks, busy, rows, squares, deletes float64 }

func (t *tally) fields() [5]*float64 {
	return [...]*float64{&t.ticks, &t.busy, &t.rows, &t.squares, &t.deletes}
}

// add takes n ticks like each, after weighing the past by keep for every one of them.
func (t *tally) add(each tally, n, keep float64) {
	past := math.Pow(keep, n)
	from := each.fields()
	for i, sum := range t.fields() {
		*sum = *sum*past + *from[i]*(1-past)/(1-keep)
	}
}

// Arrivals learns when a source changes. The zero value knows nothing.
type Arrivals struct {
	// hours are those of the day, in UTC.
	hours  [24]tally
	allDay tally
}

// Observation is what came in a stretch of time for which the gateway could hear.
type Observation struct {
	// Start is a wall time in microseconds. Unless Dated is set, it is ignored.
	Start         int64
	Dated         bool
	Length        time.Duration
	Rows, Deletes int64
}

// Observe spreads an observation evenly over its ticks.
func (a *Arrivals) Observe(o Observation) {
	if o.Length <= 0 {
		return
	}
	rows := float64(o.Rows) / ticks(o.Length)
	each := tally{1, min(1, rows), rows, rows * max(1, rows), float64(o.Deletes) / ticks(o.Length)}
	if o.Length <= 2*Tick && o.Rows > 0 {
		each.busy = 1
	}
	length := min(o.Length, memory)
	a.allDay.add(each, ticks(length), allDayFade)
	if o.Dated {
		eachHour(o.Start, length, func(hour int, n float64) { a.hours[hour].add(each, n, hourFade) })
	}
}

// Forecast predicts the span that begins at a wall time. Unless that is dated, the hour of the day plays no part.
func (a *Arrivals) Forecast(from int64, dated bool, span time.Duration) Forecast {
	if a.allDay.ticks == 0 {
		return Forecast{Chance: 1}
	}
	f, variance, quiet := Forecast{Known: true}, 0.0, 1.0
	add := func(own tally, n float64) {
		mean := func(own, allDay, weight float64) float64 {
			return (own + priorTicks*allDay/a.allDay.ticks) / (weight + priorTicks)
		}
		rows := mean(own.rows, a.allDay.rows, own.ticks)
		f.Rows += n * rows
		f.Deletes += n * mean(own.deletes, a.allDay.deletes, own.ticks)
		variance += n * max(0, mean(own.squares, a.allDay.squares, own.ticks)-rows*rows)
		quiet *= math.Pow(max(0, 1-mean(own.busy, a.allDay.busy, own.ticks)), n)
	}
	if dated {
		days := span / (24 * time.Hour)
		for _, hour := range a.hours {
			add(hour, float64(days)*ticks(time.Hour))
		}
		eachHour(from, span-days*24*time.Hour, func(hour int, n float64) { add(a.hours[hour], n) })
	} else {
		add(tally{}, ticks(max(span, 0)))
	}
	f.Peak, f.Chance = f.Rows+3*math.Sqrt(variance), min(1-quiet, f.Rows)
	return f
}

// These are what a tick leaves of a tally, so that a day leaves dayWeight.
var allDayFade, hourFade = math.Pow(dayWeight, 1/ticks(24*time.Hour)), math.Pow(dayWeight, 1/ticks(time.Hour))

func ticks(d time.Duration) float64 { return float64(d) / float64(Tick) }

// eachHour cuts a span at the full hours.
func eachHour(from int64, span time.Duration, visit func(hour int, ticks float64)) {
	const day = int64(24 * time.Hour / time.Microsecond)
	at := time.Duration((from%day+day)%day) * time.Microsecond
	for span > 0 {
		part := min(span, time.Hour-at%time.Hour)
		visit(int(at/time.Hour%24), ticks(part))
		at, span = at+part, span-part
	}
}

func (a *Arrivals) numbers() (numbers []*float64) {
	for i := range a.hours {
		fields := a.hours[i].fields()
		numbers = append(numbers, fields[:]...)
	}
	fields := a.allDay.fields()
	return append(numbers, fields[:]...)
}

// Append adds the stored form of what has been learned.
func (a *Arrivals) Append(to []byte) []byte {
	to = append(to, arrivalsVersion)
	for _, n := range a.numbers() {
		to = binary.LittleEndian.AppendUint32(to, math.Float32bits(float32(*n)))
	}
	return to
}

// Load reads what Append wrote. After an error, a is as it was.
func (a *Arrivals) Load(stored []byte) error {
	if len(stored) > 0 && stored[0] > arrivalsVersion {
		return newer.Check("forecast", int64(stored[0]), arrivalsVersion)
	}
	var loaded Arrivals
	numbers := loaded.numbers()
	if len(stored) != 1+4*len(numbers) {
		return errors.New("a stored forecast has the wrong length")
	}
	for i, n := range numbers {
		if *n = float64(math.Float32frombits(binary.LittleEndian.Uint32(stored[1+4*i:]))); !(*n >= 0) || math.IsInf(*n, 0) {
			return errors.New("a stored forecast has a number that is no count")
		}
	}
	*a = loaded
	return nil
}
