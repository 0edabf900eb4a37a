package expr

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

var (
	errNotInterval   = errors.New("expected counts with units, such as '90 seconds' or '1 day 02:30:00'")
	errIntervalRange = errors.New("the interval is out of range")
)

// unit is a length of time and its spellings, the canonical one first.
type unit struct {
	span  row.Span
	names string
}

var units = []unit{
	{row.Span{Micros: 1}, "microsecond microseconds us usec usecs usecond useconds"},
	{row.Span{Micros: 1000}, "millisecond milliseconds ms msec msecs msecond mseconds"},
	{row.Span{Micros: row.Second}, "second seconds s sec secs"},
	{row.Span{Micros: row.Minute}, "minute minutes m min mins"},
	{row.Span{Micros: row.Hour}, "hour hours h hr hrs"},
	{row.Span{Days: 1}, "day days d dayofmonth"},
	{row.Span{Days: 7}, "week weeks w weekofyear"},
	{row.Span{Months: 1}, "month months mon mons"},
	{row.Span{Months: 3}, "quarter quarters"},
	{row.Span{Months: 12}, "year years y yr yrs"},
	{row.Span{Months: 120}, "decade decades dec decs"},
	{row.Span{Months: 1200}, "century centuries c cent"},
	{row.Span{Months: 12000}, "millennium millennia mil mils millenniums"},
}

var unitsByName = func() map[string]*unit {
	byName := map[string]*unit{}
	for i := range units {
		for name := range strings.FieldsSeq(units[i].names) {
			byName[name] = &units[i]
		}
	}
	return byName
}()

// ParseInterval reads text such as '15 minutes', '1.5 hours' or '1 day 02:30:00'.
func ParseInterval(text string) (row.Span, error) {
	span, err := parseSpan(text)
	if err != nil {
		return row.Span{}, fmt.Errorf("cannot convert %s to INTERVAL: %w", brief(row.TextValue(text)), err)
	}
	return span, nil
}

func parseSpan(s string) (total row.Span, err error) {
	in := scanner{strings.Trim(s, spaces)}
	in.skip("@")
	for first := true; first || in.rest != ""; first = false {
		if in.skipSpaces(); !first && strings.EqualFold(in.rest, "ago") {
			return scaleSpan(total, -1)
		}
		term, err := in.spanTerm()
		if err == nil {
			total, err = addSpans(total, term, 1)
		}
		if err != nil {
			return row.Span{}, err
		}
	}
	return total, nil
}

// spanTerm reads a count and its unit, or a clock reading.
func (s *scanner) spanTerm() (row.Span, error) {
	sign := s.sign()
	start := *s
	if micros, ok := s.clock(); ok {
		return row.Span{Micros: sign * micros}, nil
	}
	*s = start
	count, err := strconv.ParseInt(s.digits(), 10, 64)
	if errors.Is(err, strconv.ErrRange) {
		return row.Span{}, errIntervalRange
	}
	var millionths int64
	if s.skip(".") {
		millionths = s.millionths()
	}
	s.skipSpaces()
	u := unitsByName[strings.ToLower(s.letters())]
	if err != nil || u == nil {
		return row.Span{}, errNotInterval
	}
	whole, err := scaleSpan(u.span, sign*count)
	if err != nil {
		return row.Span{}, err
	}
	return addSpans(whole, fractionOf(u.span, millionths), sign)
}

// fractionOf spills part of a unit into smaller ones: years stop at months, and months at days.
func fractionOf(u row.Span, millionths int64) row.Span {
	const million = 1_000_000
	months, days := int64(u.Months)*millionths, int64(u.Days)*millionths
	switch {
	case u.Months >= 12:
		return row.Span{Months: int32(months / million)}
	case u.Months > 0:
		return row.Span{Months: int32(months / million), Days: int32(months % million * 30 / million)}
	case u.Days > 0:
		return row.Span{Days: int32(days / million), Micros: days % million * secondsPerDay}
	}
	return row.Span{Micros: u.Micros * millionths / million}
}

// addSpans returns a + b*times.
func addSpans(a, b row.Span, times int64) (row.Span, error) {
	months, monthsFit := scaleAndAdd(int64(b.Months), times, int64(a.Months))
	days, daysFit := scaleAndAdd(int64(b.Days), times, int64(a.Days))
	micros, microsFit := scaleAndAdd(b.Micros, times, a.Micros)
	if !monthsFit || !daysFit || !microsFit || min(months, days) < math.MinInt32 || max(months, days) > math.MaxInt32 {
		return row.Span{}, errIntervalRange
	}
	return row.Span{Months: int32(months), Days: int32(days), Micros: micros}, nil
}

func scaleSpan(s row.Span, times int64) (row.Span, error) { return addSpans(row.Span{}, s, times) }

// stretchSpan multiplies each field, and carries fractions downwards.
func stretchSpan(s row.Span, by float64) (row.Span, error) {
	stretch := func(x float64) float64 { return float64(x * by) }
	toMillionths := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	months, monthPart := math.Modf(stretch(float64(s.Months)))
	days, dayPart := math.Modf(stretch(float64(s.Days)))
	carriedDays, carriedPart := math.Modf(toMillionths(monthPart * 30))
	seconds := toMillionths((dayPart + carriedPart) * float64(secondsPerDay))
	wholeDays := math.Trunc(seconds / float64(secondsPerDay))
	seconds -= float64(wholeDays * float64(secondsPerDay))
	days += carriedDays + wholeDays
	micros, err := wholeToInt(math.RoundToEven(float64(stretch(float64(s.Micros))) + float64(seconds*1e6)))
	if err != nil || math.Abs(months) > math.MaxInt32 || math.Abs(days) > math.MaxInt32 {
		return row.Span{}, errIntervalRange
	}
	return row.Span{Months: int32(months), Days: int32(days), Micros: micros}, nil
}

func packed(s row.Span, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return pack(s), nil
}
