package expr

import (
	"errors"
	"math"

	"github.com/crocoedge/crocoedge/internal/row"
)

var errNoSuchTime = errors.New("there is no such time of day")

func init() {
	same := func(x int64) int64 { return x }
	fromMillis := partial1(bigint, timestamp, func(ms int64) (int64, error) { return instant(ms, 1000, 0) }).risesWith(0)
	define("epoch_ms", total1(timestamp, bigint, func(t int64) int64 { return t / 1000 }).risesWith(0), fromMillis,
		partial1(interval, bigint, func(s string) (int64, error) { return spanIn(unpack(s), 1000) }))
	define("epoch_us", total1(timestamp, bigint, same).risesWith(0),
		partial1(interval, bigint, func(s string) (int64, error) { return spanIn(unpack(s), 1) }))
	define("epoch_ns", partial1(timestamp, bigint, func(t int64) (int64, error) { return multiplyInts(t, 1000) }).risesWith(0))
	define("to_timestamp", partial1(double, timestamp, func(seconds float64) (int64, error) {
		return wholeToInt(math.RoundToEven(seconds * 1e6))
	}).risesWith(0))
	define("make_date", boxed(row.Date, makeDate, row.Int, row.Int, row.Int),
		partial1(bigint, date, func(day int64) (int64, error) { return checkedDay(day, nil) }).risesWith(0))
	define("make_timestamp", boxed(row.Timestamp, makeTimestamp, row.Int, row.Int, row.Int, row.Int, row.Int, row.Float),
		total1(bigint, timestamp, same).risesWith(0))
	define("last_day", total1(timestamp, date, func(t int64) int64 { return lastDay(dayOf(t)) }).risesWith(0),
		partial1(date, date, func(day int64) (int64, error) { return checkedDay(lastDay(day), nil) }).risesWith(0))
	for name, f := range map[string]func(int64) string{"dayname": dayName, "monthname": monthName} {
		define(name, total1(timestamp, text, func(t int64) string { return f(dayOf(t)) }), total1(date, text, f))
	}
	define("timezone", partial2(text, timestamp, timestamp, toWallClock).checking(0, knownZones.check))
	define("from_local", partial2(text, timestamp, timestamp, fromLocal).checking(0, knownZones.check))
}

func dayName(day int64) string { return civil(day).Weekday().String() }

func monthName(day int64) string { return civil(day).Month().String() }

func lastDay(day int64) int64 { return firstOfMonth(monthOf(day)+1) - 1 }

// spanIn measures a span in units of some microseconds, taking a month as 30 days.
func spanIn(s row.Span, unit int64) (int64, error) {
	length, ok := scaleAndAdd(int64(s.Months)*30+int64(s.Days), row.Day/unit, s.Micros/unit)
	if !ok {
		return 0, errOverflow
	}
	return length, nil
}

func makeDate(args []row.Value) (row.Value, error) {
	day, err := makeDay(args[0].I, args[1].I, args[2].I)
	return row.DateValue(day), err
}

func makeTimestamp(args []row.Value) (row.Value, error) {
	day, err := makeDate(args)
	if err != nil {
		return row.Value{}, err
	}
	hour, minute, seconds := args[3].I, args[4].I, args[5].Float()
	if hour < 0 || hour > 24 || minute < 0 || minute > 59 || math.IsNaN(seconds) || seconds < 0 || seconds > 60 {
		return row.Value{}, errNoSuchTime
	}
	whole, fraction := math.Modf(seconds)
	clock := hour*row.Hour + minute*row.Minute + int64(whole)*row.Second + int64(math.Round(fraction*1e6))
	if clock > row.Day {
		return row.Value{}, errNoSuchTime
	}
	t, err := instant(day.I, row.Day, clock)
	return row.TimestampValue(t), err
}

// toWallClock returns the time that reads in UTC as t does in the zone.
func toWallClock(name string, t int64) (int64, error) {
	zone, err := knownZones.get(name)
	if err != nil {
		return 0, err
	}
	return instant(offsetAt(zone, row.FloorDiv(t, row.Second)), row.Second, t)
}

// fromLocal undoes toWallClock.
func fromLocal(name string, wall int64) (int64, error) {
	zone, err := knownZones.get(name)
	if err != nil {
		return 0, err
	}
	return fromWallClock(zone, wall)
}
