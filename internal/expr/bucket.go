package expr

import (
	"errors"
	"math"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
)

var errWidth = errors.New("a bucket width must be positive, and either whole months or free of months")

// Buckets line up on Monday 3 January 2000, or on that month.
const (
	originDay   = 10959
	originMonth = 360
)

func init() {
	plain := partial2(interval, timestamp, timestamp, bucket)
	plain.kernel = bucketKernel(plain.kernel)
	origin := boxed(row.Timestamp, bucketFromOrigin, row.Interval, row.Timestamp, row.Timestamp)
	offset := boxed(row.Timestamp, bucketWithOffset, row.Interval, row.Timestamp, row.Interval)
	for _, f := range []*form{
		plain.safeOnceChecked().risesWith(1),
		boxed(row.Timestamp, bucketInZone, row.Interval, row.Timestamp, row.Text).checking(2, knownZones.check).safeOnceChecked().risesWith(1),
		origin.safeOnceChecked().risesWith(1),
		offset.risesIf(monthFree, 1),
		onDates(plain), onDates(origin), onDates(offset),
	} {
		define("time_bucket", f.checking(0, func(v row.Value) error {
			_, err := widthOf(v.S)
			return err
		}))
	}
}

// width is a positive number of either months or microseconds.
type width struct{ months, micros int64 }

func widthOf(packed string) (width, error) {
	s := unpack(packed)
	micros, ok := scaleAndAdd(int64(s.Days), row.Day, s.Micros)
	switch {
	case s.Months > 0 && s.Days == 0 && s.Micros == 0:
		return width{months: int64(s.Months)}, nil
	case s.Months == 0 && ok && micros > 0:
		return width{micros: micros}, nil
	}
	return width{}, errWidth
}

// floor returns the start of t's bucket. One that starts before the earliest TIMESTAMP
// is given that as its start, so that grouping by time never faults.
func (w width) floor(t, origin int64) int64 {
	if w.months == 0 {
		return floorFixed(t, w.micros, floorMod(origin, w.micros))
	}
	month := monthOf(dayOf(t))
	start, err := midnight(firstOfMonth(month - floorMod(month-monthOf(dayOf(origin)), w.months)))
	if err != nil {
		return math.MinInt64
	}
	return start
}

func floorFixed(t, size, phase int64) int64 {
	past := floorMod(t, size) - phase
	past += past >> 63 & size
	if t-past > t {
		return math.MinInt64
	}
	return t - past
}

func bucket(span string, t int64) (int64, error) {
	w, err := widthOf(span)
	if err != nil {
		return 0, err
	}
	return w.floor(t, originDay*row.Day), nil
}

// bucketKernel speeds up a constant width: neighbouring rows mostly share a bucket, which saves dividing.
func bucketKernel(general func(*node)) func(*node) {
	return func(n *node) {
		w, err := widthOf(n.expr.Args[0].Value.S)
		if err != nil || w.months > 0 {
			general(n)
			return
		}
		phase, start := originDay*row.Day%w.micros, int64(math.MinInt64)
		for i, t := range n.in[1].Ints {
			if start == math.MinInt64 || t < start || uint64(t-start) >= uint64(w.micros) {
				start = floorFixed(t, w.micros, phase)
			}
			n.out.Ints[i] = start
		}
	}
}

func bucketFromOrigin(args []row.Value) (row.Value, error) {
	w, err := widthOf(args[0].S)
	if err != nil {
		return row.Value{}, err
	}
	return row.TimestampValue(w.floor(args[1].I, args[2].I)), nil
}

func bucketWithOffset(args []row.Value) (row.Value, error) {
	t, err := earlierBy(args[1].I, args[2].S)
	if err == nil {
		t, err = bucket(args[0].S, t)
	}
	if err == nil {
		t, err = laterBy(t, args[2].S)
	}
	return row.TimestampValue(t), err
}

func bucketInZone(args []row.Value) (row.Value, error) {
	w, err := widthOf(args[0].S)
	if err != nil {
		return row.Value{}, err
	}
	zone, err := knownZones.get(args[2].S)
	if err != nil {
		return row.Value{}, err
	}
	t, span := args[1].I, args[0].Span()
	if span.Micros != 0 {
		return row.TimestampValue(w.floor(t, localMidnight(zone, originDay)*row.Second)), nil
	}
	// Take the last boundary not after t. Unlike t's local date, that never goes back when clocks do.
	seconds, day := row.FloorDiv(t, row.Second), dayOf(t)+1
	for {
		if w.months > 0 {
			month := monthOf(day)
			day = firstOfMonth(month - floorMod(month-originMonth, w.months))
		} else {
			day -= floorMod(day-originDay, int64(span.Days))
		}
		if start := localMidnight(zone, day); start <= seconds {
			if t, err = instant(start, row.Second, 0); err != nil {
				t = math.MinInt64
			}
			return row.TimestampValue(t), nil
		}
		day--
	}
}

// localMidnight returns when a day starts in a zone, in seconds.
func localMidnight(zone *time.Location, day int64) int64 {
	return day*secondsPerDay - wallOffset(zone, day*secondsPerDay)
}

// onDates makes a form that takes and gives DATE where f has TIMESTAMP.
func onDates(f *form) *form {
	dated := boxed(row.Date, func(args []row.Value) (v row.Value, err error) {
		times := append(make([]row.Value, 0, 3), args...)
		for i, arg := range times {
			if arg.Type == row.Date {
				if times[i].I, err = midnight(arg.I); err != nil {
					return v, err
				}
			}
		}
		v, err = f.scalar(times)
		return row.DateValue(dayOf(v.I)), err
	})
	for _, t := range f.params {
		if t == row.Timestamp {
			t = row.Date
		}
		dated.params = append(dated.params, t)
	}
	dated.rising = f.rising
	return dated
}
