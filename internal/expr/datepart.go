package expr

import (
	"errors"
	"math"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

var (
	errPart         = errors.New("unknown date part; use one such as year, quarter, month, week, day, dow, doy, hour, minute, second or epoch")
	errUnit         = errors.New("unknown unit; use one such as year, quarter, month, week, day, hour, minute or second")
	errIntervalPart = errors.New("an INTERVAL has no such part")
)

// part is a field of a time. Exactly one of ofDay and ofClock is set.
type part struct {
	ofDay   func(day int64) int64
	ofClock func(micros int64) int64
	// ofSpan is nil if an INTERVAL has no such field.
	ofSpan func(row.Span) int64
	rises  bool
}

var parts = map[string]*part{
	"microsecond": clockPart(func(t int64) int64 { return t % row.Minute }),
	"millisecond": clockPart(func(t int64) int64 { return t % row.Minute / 1000 }),
	"second":      clockPart(func(t int64) int64 { return t % row.Minute / row.Second }),
	"minute":      clockPart(func(t int64) int64 { return t % row.Hour / row.Minute }),
	"hour":        clockPart(func(t int64) int64 { return t / row.Hour }),
	"day":         {ofDay: func(d int64) int64 { return int64(civil(d).Day()) }, ofSpan: func(s row.Span) int64 { return int64(s.Days) }},
	"month":       {ofDay: monthOfYear, ofSpan: func(s row.Span) int64 { return int64(s.Months % 12) }},
	"quarter":     {ofDay: func(d int64) int64 { return (monthOfYear(d) + 2) / 3 }, ofSpan: func(s row.Span) int64 { return int64(s.Months%12/3 + 1) }},
	"year":        {ofDay: yearOf, ofSpan: yearsIn(1), rises: true},
	"decade":      {ofDay: func(d int64) int64 { return yearOf(d) / 10 }, ofSpan: yearsIn(10), rises: true},
	"century":     {ofDay: ordinalOf(100), ofSpan: yearsIn(100), rises: true},
	"millennium":  {ofDay: ordinalOf(1000), ofSpan: yearsIn(1000), rises: true},
	"dayofweek":   {ofDay: func(d int64) int64 { return floorMod(d+4, 7) }},
	"isodow":      {ofDay: func(d int64) int64 { return floorMod(d+3, 7) + 1 }},
	"dayofyear":   {ofDay: func(d int64) int64 { return int64(civil(d).YearDay()) }},
	"week":        {ofDay: isoWeek},
	"isoyear":     {ofDay: isoYear, rises: true},
	"yearweek":    {ofDay: yearWeek},
}

var partAliases = map[string]string{"dow": "dayofweek", "weekday": "dayofweek", "doy": "dayofyear"}

var (
	namedParts = memo[*part]{parse: findPart}
	namedUnits = memo[*unit]{parse: findUnit}
)

func init() {
	for name, p := range parts {
		define(name, p.forms()...)
	}
	define("epoch",
		total1(timestamp, double, epochSeconds).risesWith(0),
		total1(date, double, func(day int64) float64 { return float64(day) * float64(secondsPerDay) }).risesWith(0),
		total1(interval, double, spanSeconds))
	define("date_part",
		partial2(text, timestamp, bigint, func(name string, t int64) (int64, error) {
			p, err := namedParts.get(name)
			if err != nil {
				return 0, err
			}
			return p.ofTime(t), nil
		}).checking(0, namedParts.check).safeOnceChecked(),
		partial2(text, interval, bigint, spanPart).checking(0, namedParts.check))
	define("date_trunc", partial2(text, timestamp, timestamp, truncate).checking(0, namedUnits.check).safeOnceChecked().risesWith(1))
	define("date_diff", boxed(row.Int, boundariesBetween, row.Text, row.Timestamp, row.Timestamp).checking(0, namedUnits.check).risesWith(2))
}

func clockPart(f func(int64) int64) *part {
	return &part{ofClock: f, ofSpan: func(s row.Span) int64 { return f(s.Micros) }}
}

func (p *part) ofTime(t int64) int64 {
	if p.ofDay != nil {
		return p.ofDay(dayOf(t))
	}
	return p.ofClock(floorMod(t, row.Day))
}

func (p *part) forms() []*form {
	ofDay := p.ofDay
	if ofDay == nil {
		ofDay = func(int64) int64 { return 0 }
	}
	forms := []*form{total1(timestamp, bigint, p.ofTime), total1(date, bigint, ofDay)}
	if p.rises {
		forms[0].risesWith(0)
		forms[1].risesWith(0)
	}
	if p.ofSpan != nil {
		forms = append(forms, total1(interval, bigint, func(s string) int64 { return p.ofSpan(unpack(s)) }))
	}
	return forms
}

// partName returns the shorthand function for any spelling of a date part, or "".
func partName(name string) string {
	name = strings.ToLower(name)
	if u := unitsByName[name]; u != nil {
		name, _, _ = strings.Cut(u.names, " ")
	}
	if name == "epoch" || parts[name] != nil {
		return name
	}
	return partAliases[name]
}

func findPart(name string) (*part, error) {
	if name = partName(name); name == "epoch" {
		return nil, errors.New("'epoch' must be given as a constant")
	} else if name == "" {
		return nil, errPart
	}
	return parts[name], nil
}

func findUnit(name string) (*unit, error) {
	if u := unitsByName[strings.ToLower(name)]; u != nil {
		return u, nil
	}
	return nil, errUnit
}

func spanPart(name, span string) (int64, error) {
	p, err := namedParts.get(name)
	switch {
	case err != nil:
		return 0, err
	case p.ofSpan == nil:
		return 0, errIntervalPart
	}
	return p.ofSpan(unpack(span)), nil
}

func yearOf(day int64) int64 { return int64(civil(day).Year()) }

func monthOfYear(day int64) int64 { return int64(civil(day).Month()) }

func yearsIn(years int32) func(row.Span) int64 {
	return func(s row.Span) int64 { return int64(s.Months / 12 / years) }
}

// ordinalOf numbers centuries or millennia, which have no zeroth.
func ordinalOf(years int64) func(int64) int64 {
	return func(day int64) int64 {
		year := yearOf(day)
		if year > 0 {
			return (year-1)/years + 1
		}
		return year/years - 1
	}
}

func isoYear(day int64) int64 {
	year, _ := civil(day).ISOWeek()
	return int64(year)
}

func isoWeek(day int64) int64 {
	_, week := civil(day).ISOWeek()
	return int64(week)
}

func yearWeek(day int64) int64 {
	if year := isoYear(day); year <= 0 {
		return year*100 - isoWeek(day)
	}
	return isoYear(day)*100 + isoWeek(day)
}

// epochSeconds rounds twice, as DuckDB does, but only while that keeps times in order.
func epochSeconds(t int64) float64 {
	if limit := 1 << 32 * row.Second; t < -limit || t > limit {
		return float64(t) / 1e6
	}
	return float64(row.FloorDiv(t, 1000))/1e3 + float64(floorMod(t, 1000))/1e6
}

// spanSeconds takes a year as 365.25 days and each other month as 30.
func spanSeconds(packed string) float64 {
	s := unpack(packed)
	quarterDays := int64(s.Months/12)*1461 + 4*(int64(s.Months%12)*30+int64(s.Days))
	return float64(quarterDays*secondsPerDay/4) + float64(float64(s.Micros)/1e6)
}

// periodOf numbers the periods of a unit that is made of months, from the year 0.
func (u *unit) periodOf(t int64) int64 {
	months := monthOf(dayOf(t)) + 1970*12
	if u.span.Months > 12 {
		return row.FloorDiv(months, 12) / int64(u.span.Months/12)
	}
	return row.FloorDiv(months, int64(u.span.Months))
}

func truncate(name string, t int64) (int64, error) {
	u, err := namedUnits.get(name)
	if err != nil {
		return 0, err
	}
	if u.span.Months == 0 {
		return width{micros: u.span.Length()}.floor(t, originDay*row.Day), nil
	}
	if t, err = midnight(firstOfMonth(u.periodOf(t)*int64(u.span.Months) - 1970*12)); err != nil {
		return math.MinInt64, nil // As for time_bucket.
	}
	return t, nil
}

// boundariesBetween counts how often a new unit starts between two times; weeks are whole sevens of days.
func boundariesBetween(args []row.Value) (row.Value, error) {
	u, err := namedUnits.get(args[0].S)
	if err != nil {
		return row.Value{}, err
	}
	start, end := args[1].I, args[2].I
	switch {
	case u.span.Months > 0:
		return row.IntValue(u.periodOf(end) - u.periodOf(start)), nil
	case u.span.Days > 0:
		return row.IntValue((dayOf(end) - dayOf(start)) / int64(u.span.Days)), nil
	}
	count, err := subtractInts(row.FloorDiv(end, u.span.Micros), row.FloorDiv(start, u.span.Micros))
	return row.IntValue(count), err
}
