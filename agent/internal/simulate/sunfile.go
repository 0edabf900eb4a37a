package simulate

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/tablefile"
)

const (
	// mostSunlight is more than reaches the ground, and nightOffset what a sensor may read under 0 in the dark.
	mostSunlight, nightOffset = 2000, 50
	mostMissingHours          = hoursInYear / 10
	// A year's brightest hour is over leastPeak anywhere, so a lower one means other units.
	leastPeak = 50
)

// sunlightNames are the headers of sunlight as simplify leaves them, the best first: a tilted plane's before a level one's.
var sunlightNames = strings.Fields("gi poa poaglobal gti globaltiltedirradiance ghi gh allskysfcswdwn shortwaveradiation globalhorizontalirradiance " +
	"globalradiation globalstrahlung irradiance solarradiation radiation sunlight sun solar")

// timeNames gives each part of a row's time its headers.
var timeNames = []struct{ part, names string }{
	{"year", "year yr yyyy jahr"}, {"month", "month mo mm monat"}, {"day", "day dy dd tag"}, {"hour", "hour hr hh stunde"},
	{"index", "hourofyear hoy"}, {"dayOfYear", "doy dayofyear"}, {"date", "date datum"},
	{"time", "time timeutc timestamp datetime ts utctime localtime zeit uhrzeit periodstart"},
}

// simplify drops a header's case, punctuation and unit.
func simplify(name string) string {
	name = strings.ToLower(name)
	if at := strings.IndexAny(name, "(["); at > 1 {
		name = name[:at]
	}
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return r
		}
		return -1
	}, name)
	for _, unit := range []string{"inwm", "inwhm", "wm", "whm"} {
		name = strings.TrimSuffix(name, unit)
	}
	return name
}

// sunFile is a file of sunlight that is being read.
type sunFile struct {
	path string
	// column is the header of the sunlight, if the user has named it.
	column string
	// parts gives the column of each part of the time. Sunlight is column 0.
	parts map[string]int
	rows  *row.Batch
	lines []int32
}

// ReadSun reads a year of sunlight from a CSV file. column may name its header, and options are a table file's.
func ReadSun(path, column string, options map[string]string) (*Sun, error) {
	f := &sunFile{path: path, column: column}
	var columns row.Schema
	var err error
	f.rows, f.lines, err = tablefile.Extract(catalog.File{Path: path, Options: options}, func(names []string) row.Schema {
		chosen, parts := f.choose(names)
		if chosen != nil && len(chosen) >= len(columns) {
			columns, f.parts = chosen, parts
		}
		return chosen
	})
	switch {
	case errors.Is(err, tablefile.ErrNoHeader) && column != "":
		return nil, fmt.Errorf("%s:1: no row of the first 100 names the column %q", path, column)
	case errors.Is(err, tablefile.ErrNoHeader):
		return nil, fmt.Errorf("%s:1: no header names a column of sunlight, such as ghi, G(i) or ALLSKY_SFC_SW_DWN; add one, or name it with --sun-column", path)
	case err != nil && strings.Contains(err.Error(), " set "):
		return nil, fmt.Errorf("%w (with --sun-option NAME=VALUE)", err)
	case err != nil:
		return nil, err
	}
	return f.year()
}

// choose picks the sunlight and the time from a row, if it is a header.
func (f *sunFile) choose(names []string) (columns row.Schema, parts map[string]int) {
	find := func(wanted []string) int {
		for _, name := range wanted {
			if i := slices.IndexFunc(names, func(header string) bool { return simplify(header) == name }); i >= 0 {
				return i
			}
		}
		return -1
	}
	sunlight := find(sunlightNames)
	if f.column != "" {
		sunlight = slices.IndexFunc(names, func(header string) bool { return strings.EqualFold(header, f.column) })
		if sunlight < 0 && simplify(f.column) != "" {
			sunlight = find([]string{simplify(f.column)})
		}
	}
	if sunlight < 0 {
		return nil, nil
	}
	columns, parts = row.Schema{{Name: names[sunlight], Type: row.Float}}, map[string]int{}
	for _, t := range timeNames {
		i := find(strings.Fields(t.names))
		if i < 0 || i == sunlight {
			continue
		}
		_, dated := parts["date"]
		kind := row.Int
		if t.part == "time" && dated {
			kind = row.Text
		} else if t.part == "time" || t.part == "date" {
			kind = row.Timestamp
		}
		parts[t.part], columns = len(columns), append(columns, row.Column{Name: names[i], Type: kind})
	}
	return columns, parts
}

func (f *sunFile) has(part string) bool { return f.parts[part] > 0 }

func (f *sunFile) fault(i int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", f.path, f.lines[i], fmt.Sprintf(format, args...))
}

// timeOf places a row. One with no year is put in a leap year if it has a month, since it may be a leap day.
func (f *sunFile) timeOf(i int) (time.Time, error) {
	for part, column := range f.parts {
		if f.rows.Cols[column].IsNull(i) && (part != "year" || f.has("month")) {
			return time.Time{}, f.fault(i, "the row has no time")
		}
	}
	get := func(part string, otherwise int64) int64 {
		if f.has(part) {
			return f.rows.Cols[f.parts[part]].Ints[i]
		}
		return otherwise
	}
	hour, inYear := get("hour", 0), int(max(1, min(9999, get("year", 2024))))
	calendar := f.has("date") || f.has("time") || f.has("month") && f.has("day") || f.has("dayOfYear")
	if calendar && (hour < 0 || hour > 24) {
		return time.Time{}, f.fault(i, "a day has no hour %d", hour)
	}
	switch hours := time.Duration(hour) * time.Hour; {
	case f.has("date") && f.has("time"):
		clock, ok := parseClock(f.rows.Cols[f.parts["time"]].Texts[i])
		if !ok {
			return time.Time{}, f.fault(i, "%.40q is not a time of day; write it like 14:00", f.rows.Cols[f.parts["time"]].Texts[i])
		}
		return time.UnixMicro(get("date", 0)).UTC().Add(clock), nil
	case f.has("date"):
		return time.UnixMicro(get("date", 0)).UTC().Add(hours), nil
	case f.has("time"):
		return time.UnixMicro(get("time", 0)).UTC(), nil
	case f.has("month") && f.has("day"):
		month, dayOfMonth := get("month", 0), get("day", 0)
		date := time.Date(inYear, time.Month(month), int(dayOfMonth), 0, 0, 0, 0, time.UTC)
		if int64(date.Month()) != month || int64(date.Day()) != dayOfMonth {
			return date, f.fault(i, "there is no day %d in month %d", dayOfMonth, month)
		}
		return date.Add(hours), nil
	case f.has("dayOfYear"):
		if n := get("dayOfYear", 0); n < 1 || n > 366 {
			return time.Time{}, f.fault(i, "a year has no day %d", n)
		}
		return time.Date(inYear, 1, int(get("dayOfYear", 0)), 0, 0, 0, 0, time.UTC).Add(hours), nil
	}
	// An hour column that starts over each day tells no more than the order of the rows.
	index := get("index", int64(i))
	if column := f.parts["hour"]; !f.has("index") && column > 0 && slices.Max(f.rows.Cols[column].Ints[max(0, f.rows.Len()-25):]) > 24 {
		index = hour
	}
	if index < 0 || index > 100*hoursInYear {
		return time.Time{}, f.fault(i, "a year has no hour %d", index)
	}
	if f.rows.Len() == hoursInYear+24 {
		return time.Date(2024, 1, 1, int(index), 0, 0, 0, time.UTC), nil
	}
	return newYear.Add(time.Duration(index) * time.Hour), nil
}

func parseClock(text string) (time.Duration, bool) {
	text = strings.ToUpper(strings.ReplaceAll(text, " ", ""))
	if text == "24:00" || text == "24:00:00" {
		return day, true
	}
	for _, layout := range []string{"15:04", "15:04:05", "3:04PM", "3:04:05PM", "15"} {
		if t, err := time.Parse(layout, text); err == nil {
			return time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute, true
		}
	}
	return 0, false
}

// hourSum is the values of one hour of the calendar, from the earliest year that has any.
type hourSum struct {
	year         int
	total, count float64
}

// year gives each hour of the calendar its mean. Years are not averaged, which would smooth the dull spells away.
func (f *sunFile) year() (*Sun, error) {
	sun := &Sun{Name: filepath.Base(f.path), Watts: make([]float64, hoursInYear)}
	sums, hoursOfDay := make([]hourSum, hoursInYear), map[int]bool{}
	var leapRows, laterRows int
	for i := range f.rows.Len() {
		value := f.rows.Cols[0].Value(i)
		watts := value.Float()
		switch {
		case value.IsNull() || math.IsNaN(watts) || slices.Contains([]float64{-99, -999, -9900, -9999, 9999}, watts):
			continue
		case watts < -nightOffset || watts > mostSunlight:
			return nil, f.fault(i, "%s is not an hour's sunlight in W/m², which runs from 0 to about 1,400", figure(watts))
		}
		at, err := f.timeOf(i)
		if err != nil {
			return nil, err
		}
		if hoursOfDay[at.Hour()] = true; at.Month() == time.February && at.Day() == 29 {
			leapRows++
			continue
		}
		sum := &sums[24*(firstDayOf(int(at.Month()))+at.Day()-1)+at.Hour()]
		if sum.count > 0 && sum.year != at.Year() {
			if laterRows++; sum.year < at.Year() {
				continue
			}
			*sum = hourSum{}
		}
		*sum = hourSum{at.Year(), sum.total + max(0, watts), sum.count + 1}
	}
	if leapRows > 0 {
		sun.Notes = append(sun.Notes, "the sun file's 29 February is left out")
	}
	if laterRows > 1 {
		sun.Notes = append(sun.Notes, "the sun file has more than a year, of which the first is used")
	}
	if len(hoursOfDay) == 1 && f.rows.Len() > 1 {
		return nil, f.fault(0, "every row is at %d o'clock; the sun must be given for each hour, not each day", slices.Collect(maps.Keys(hoursOfDay))[0])
	}
	return sun, f.fill(sun, sums)
}

// fill gives an hour with no value that of the nearest day which has one.
func (f *sunFile) fill(sun *Sun, sums []hourSum) error {
	missing, first := 0, slices.IndexFunc(sums, func(s hourSum) bool { return s.count == 0 })
	for _, s := range sums {
		if s.count == 0 {
			missing++
		}
	}
	if missing > mostMissingHours {
		return f.fault(len(f.lines)-1, "%d of the year's %d hours have no value, the first on %s; at most %d can be filled in",
			missing, hoursInYear, newYear.Add(time.Duration(first)*time.Hour).Format("2 January at 15:04"), mostMissingHours)
	}
	for hour := range sums {
		s := sums[hour]
		for days := 1; s.count == 0 && days <= daysInYear/2; days++ {
			if s = sums[(hour+hoursInYear-24*days)%hoursInYear]; s.count == 0 {
				s = sums[(hour+24*days)%hoursInYear]
			}
		}
		sun.Watts[hour] = s.total / max(1, s.count)
	}
	if missing > 0 {
		sun.Notes = append(sun.Notes, fmt.Sprintf("%d hours that the sun file lacks are taken from the nearest day", missing))
	}
	if peak := slices.Max(sun.Watts); peak < leastPeak {
		return f.fault(0, "the brightest hour has %s, which is too little for W/m²; multiply kW/m² by 1,000, and MJ/m² by 277.8", figure(peak))
	}
	return nil
}
