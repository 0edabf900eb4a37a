package expr

import (
	"math"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

func init() {
	addDays := func(day, days int64) (int64, error) { return checkedDay(addInts(day, days)) }
	define("+",
		partial2(timestamp, interval, timestamp, laterBy).risesIf(monthFree, 0),
		partial2(interval, timestamp, timestamp, swapped(laterBy)).risesIf(monthFree, 1),
		partial2(date, interval, timestamp, dateMover(1)).risesIf(monthFree, 0),
		partial2(interval, date, timestamp, swapped(dateMover(1))).risesIf(monthFree, 1),
		partial2(interval, interval, interval, func(a, b string) (string, error) { return packed(addSpans(unpack(a), unpack(b), 1)) }),
		partial2(date, bigint, date, addDays).risesWith(0, 1),
		partial2(bigint, date, date, addDays).risesWith(0, 1))
	define("-",
		partial2(timestamp, timestamp, interval, elapsed).risesWith(0),
		partial2(timestamp, interval, timestamp, earlierBy).risesIf(monthFree, 0),
		partial2(date, interval, timestamp, dateMover(-1)).risesIf(monthFree, 0),
		partial2(interval, interval, interval, func(a, b string) (string, error) { return packed(addSpans(unpack(a), unpack(b), -1)) }),
		partial2(date, date, bigint, subtractInts).risesWith(0),
		partial2(date, bigint, date, func(day, days int64) (int64, error) { return checkedDay(subtractInts(day, days)) }).risesWith(0))
	define("neg", partial1(interval, interval, func(s string) (string, error) { return repeatSpan(s, -1) }))
	define("*",
		partial2(interval, bigint, interval, repeatSpan), partial2(bigint, interval, interval, swapped(repeatSpan)),
		partial2(interval, double, interval, multiplySpan), partial2(double, interval, interval, swapped(multiplySpan)))
	define("/", partial2(interval, double, interval, divideSpan))
	for _, u := range units {
		defineIntervalMaker(u)
	}
}

// defineIntervalMaker defines to_hours and its like.
func defineIntervalMaker(u unit) {
	name := "to_" + strings.Fields(u.names)[1]
	define(name, partial1(bigint, interval, func(count int64) (string, error) { return packed(scaleSpan(u.span, count)) }).risesWith(0))
	if u.span.Micros == row.Second || u.span.Micros == 1000 {
		define(name, partial1(double, interval, func(count float64) (string, error) {
			micros, err := wholeToInt(math.RoundToEven(count * float64(u.span.Micros)))
			return packed(row.Span{Micros: micros}, err)
		}).risesWith(0))
	}
}

func swapped[A, B, R any](f func(A, B) (R, error)) func(B, A) (R, error) {
	return func(b B, a A) (R, error) { return f(a, b) }
}

// monthFree matters because a month after 30 and 31 January is one day, so times of day change places.
func monthFree(v row.Value) bool { return v.Span().Months == 0 }

func laterBy(t int64, span string) (int64, error) {
	return moveInstant(t, unpack(span), 1)
}

func earlierBy(t int64, span string) (int64, error) {
	return moveInstant(t, unpack(span), -1)
}

// moveInstant applies the time of day before the months if any field goes backwards, as DuckDB does.
func moveInstant(t int64, s row.Span, sign int64) (int64, error) {
	day, clock := dayOf(t), floorMod(t, row.Day)
	if min(sign*int64(s.Months), sign*int64(s.Days), sign*max(-1, s.Micros)) < 0 {
		clock += sign * (s.Micros % row.Day)
		day += sign*(s.Micros/row.Day) + dayOf(clock)
		clock, s.Micros = floorMod(clock, row.Day), 0
	}
	return move(day, clock, s, sign)
}

// move adds or subtracts a span, months first.
func move(day, clock int64, s row.Span, sign int64) (int64, error) {
	clock += sign * (s.Micros % row.Day)
	day = addMonths(day, sign*int64(s.Months)) + sign*(int64(s.Days)+s.Micros/row.Day) + dayOf(clock)
	return instant(day, row.Day, floorMod(clock, row.Day))
}

func dateMover(sign int64) func(int64, string) (int64, error) {
	return func(day int64, span string) (int64, error) { return move(day, 0, unpack(span), sign) }
}

func elapsed(end, start int64) (string, error) {
	micros, err := subtractInts(end, start)
	if err != nil {
		return "", errIntervalRange
	}
	return pack(row.Span{Days: int32(micros / row.Day), Micros: micros % row.Day}), nil
}

func repeatSpan(s string, times int64) (string, error) { return packed(scaleSpan(unpack(s), times)) }

func multiplySpan(s string, by float64) (string, error) {
	return packed(stretchSpan(unpack(s), by))
}

func divideSpan(s string, by float64) (string, error) {
	if by == 0 {
		return "", errNull
	}
	return multiplySpan(s, 1/by)
}
