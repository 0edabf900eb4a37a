package tablefile

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/crocoedge/crocoedge/internal/row"
)

// moment reads a TIMESTAMP or a DATE.
func (s *sheet) moment(text string, t row.Type, way convention) (row.Value, error) {
	if t == row.Timestamp && s.layout == "" {
		if at, ok := s.plainMoment(text, way); ok {
			return row.TimestampValue(at.UnixMicro()), nil
		} else if at, err := time.Parse(time.RFC3339, text); err == nil {
			return row.TimestampValue(at.UnixMicro()), nil
		}
	}
	text = strings.Join(strings.Fields(strings.Map(plainMarks, text)), " ")
	zone := s.zone
	if t == row.Date {
		// Some zones skip a midnight.
		zone = time.UTC
	}
	at, err := time.ParseInLocation(s.layout, text, zone)
	if ok := s.layout != "" && err == nil; !ok {
		if s.layout != "" && !isoDate().MatchString(text) {
			return row.Value{}, errors.New("does not fit the option date_format")
		}
		if s.dayFirst == "" && dottedDate().MatchString(text) {
			way = dayFirst
		}
		if at, ok = parseMoment(strings.ToLower(text), way, zone); !ok {
			return row.Value{}, errors.New("is not a date; write it like 2026-03-01 14:30, or set date_format, day_first or timezone")
		}
	}
	if t == row.Timestamp {
		return row.TimestampValue(at.UnixMicro()), nil
	}
	_, offset := at.Zone()
	local := at.UnixMicro() + int64(offset)*row.Second
	if local%row.Day != 0 {
		return row.Value{}, errors.New("has a time of day; declare the column TIMESTAMP")
	}
	return row.DateValue(local / row.Day), nil
}

// spelling is a day as a file has it, read one way.
type spelling struct {
	day string
	way convention
}

// plainMoment is a short cut for a day and then a 24-hour time with no zone. A log has few days, so each is parsed once.
func (s *sheet) plainMoment(text string, way convention) (time.Time, bool) {
	const remembered = 256
	at := strings.LastIndexAny(text, " T")
	hours, rest, _ := strings.Cut(text[at+1:], ":")
	minutes, rest, hasSeconds := strings.Cut(rest, ":")
	seconds, fraction, hasFraction := strings.Cut(rest, ".")
	if at < 1 || len(hours) < 1 || len(hours) > 2 || len(minutes) != 2 || hasSeconds && len(seconds) != 2 || hasFraction && fraction == "" ||
		!allDigits(hours) || !allDigits(minutes) || !allDigits(seconds) || !allDigits(fraction) {
		return time.Time{}, false
	}
	day, known := s.days[spelling{text[:at], way}]
	if !known {
		if s.days == nil || len(s.days) == remembered {
			s.days = map[spelling]time.Time{}
		}
		read := way
		if s.dayFirst == "" && dottedDate().MatchString(text) {
			read = dayFirst
		}
		if parsed, ok := parseDay(strings.ToLower(text[:at]), read); ok {
			day = parsed
		}
		s.days[spelling{strings.Clone(text[:at]), way}] = day
	}
	clock, ok := parseClock(hours, minutes, seconds, fraction, "")
	return inZone(day.Add(clock), s.zone), ok && !day.IsZero()
}

var (
	isoDate = pattern(`^\d{4}-\d\d-\d\d`)
	// dottedDate is written day first wherever it is in use.
	dottedDate  = pattern(`^\d\d?\. ?\d\d?\. ?\d\d`)
	compactDate = pattern(`^((?:19|20)\d\d)(\d\d)(\d\d)(?:[t _-]?(\d\d)(\d\d)(\d\d)(z|[-+]\d{4})?|t(\d\d)(\d\d))?$`)
	dayCount    = pattern(`^(\d{5}|\d{9,10}|\d{12,13}|\d{15,16}|1\d{18})([.,]\d+)?$`)
	// timeOfDay has hours, minutes, seconds, a fraction, am or pm, a zone's name and an offset.
	timeOfDay = pattern(`(?:^|t|[ _])(\d\d?)(?::(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:([ap])\.?m\b\.?)?| ?([ap])\.?m\b\.?)` +
		` ?(z|uhr|[a-z]{1,2}[sdme]t|utc)?\b ?([-+]\d\d?(?::?\d\d)?\b)?`)
	// zoneHours leaves out names such as CST and IST, which several zones share.
	zoneHours = map[string]int{
		"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3,
		"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "jst": 9,
	}
)

func parseMoment(text string, way convention, zone *time.Location) (time.Time, bool) {
	if m := compactDate().FindStringSubmatch(text); m != nil {
		if text = m[1] + "-" + m[2] + "-" + m[3]; m[4]+m[8] != "" {
			text += " " + m[4] + m[8] + ":" + m[5] + m[9] + strings.TrimSuffix(":"+m[6], ":") + m[7]
		}
	} else if m := dayCount().FindStringSubmatch(text); m != nil {
		return countedMoment(m[1], m[2], zone), true
	}
	var clock time.Duration
	if m := timeOfDay().FindStringSubmatch(text); m != nil {
		var okClock, okZone bool
		clock, okClock = parseClock(m[1], m[2], m[3], m[4], m[5]+m[6])
		if zone, okZone = parseZone(m[7], m[8], zone); !okClock || !okZone {
			return time.Time{}, false
		}
		text = strings.Replace(text, m[0], " ", 1)
	}
	day, ok := parseDay(strings.TrimSpace(text), way)
	return inZone(day.Add(clock), zone), ok
}

// inZone reads a time's clock face in another zone.
func inZone(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
}

func atoi(digits string) int {
	n, _ := strconv.Atoi(digits) // An absent part is 0.
	return n
}

// countedMoment reads a spreadsheet's days since 1899-12-30, or seconds, or their thousandths down to nanoseconds, since 1970.
func countedMoment(whole, fraction string, zone *time.Location) time.Time {
	count, _ := strconv.ParseInt(whole, 10, 64)
	part, _ := strconv.ParseFloat("0"+strings.Replace(fraction, ",", ".", 1), 64)
	unit := int64(1)
	switch {
	case len(whole) == 5:
		// The fraction is seldom exact to more than a second.
		return inZone(time.Date(1899, 12, 30+int(count), 0, 0, int(math.Round(part*86400)), 0, time.UTC), zone)
	case len(whole) == 19:
		return time.Unix(0, count).In(zone)
	case len(whole) <= 10:
		unit = row.Second
	case len(whole) <= 13:
		unit = 1000
	}
	return time.UnixMicro(count*unit + int64(math.Round(part*float64(unit)))).In(zone)
}

func parseClock(hours, minutes, seconds, fraction, half string) (time.Duration, bool) {
	h, m, s := atoi(hours), atoi(minutes), atoi(seconds)
	if half != "" {
		if h > 12 {
			return 0, false
		}
		if h %= 12; half == "p" {
			h += 12
		}
	}
	clock := time.Duration((h*60+m)*60+s)*time.Second + time.Duration(atoi((fraction + "000000")[:6]))*time.Microsecond
	return clock, m < 60 && s < 60 && clock <= 24*time.Hour
}

func parseZone(name, offset string, otherwise *time.Location) (*time.Location, bool) {
	if offset == "" && (name == "" || name == "uhr") {
		return otherwise, true
	}
	hours, known := zoneHours[name]
	if offset == "" {
		return time.FixedZone("", hours*3600), known
	}
	digits := strings.ReplaceAll(offset[1:], ":", "")
	h, m := atoi(digits), 0
	if len(digits) > 2 {
		h, m = h/100, h%100
	}
	seconds := (h*60 + m) * 60
	if offset[0] == '-' {
		seconds = -seconds
	}
	return time.FixedZone("", seconds), h < 16 && m < 60 && hours == 0 && (known || name == "")
}

var (
	// monthNames has English, German, French and Spanish.
	monthNames = [...]string{
		"january januar jänner janvier enero", "february februar février febrero", "march märz mrz mars marzo", "april avril abril",
		"may mai mayo", "june juni juin junio", "july juli juillet julio", "august août agosto", "september septembre septiembre",
		"october oktober octobre octubre", "november novembre noviembre", "december dezember décembre diciembre",
	}
	weekdays = "monday tuesday wednesday thursday friday saturday sunday montag dienstag mittwoch donnerstag freitag samstag sonntag"
	fillers  = strings.Fields("st nd rd th er of at de um")
	dayPart  = pattern(`\d+|\pL+`)
)

func abbreviates(word, names string) bool {
	return len(word) >= 3 && strings.Contains(" "+names, " "+word)
}

func parseDay(text string, way convention) (time.Time, bool) {
	var numbers []string
	month := 0
	for _, part := range dayPart().FindAllString(text, -1) {
		if !unicode.IsLetter([]rune(part)[0]) {
			numbers = append(numbers, part)
		} else if i := slices.IndexFunc(monthNames[:], func(names string) bool { return abbreviates(part, names) }); i >= 0 && month == 0 {
			month = i + 1
		} else if !abbreviates(part, weekdays) && !slices.Contains(fillers, part) {
			return time.Time{}, false
		}
	}
	switch {
	case month > 0 && len(numbers) == 2 && len(numbers[0]) == 4:
		return calendarDay(numbers[0], month, numbers[1])
	case month > 0 && len(numbers) == 2:
		return calendarDay(numbers[1], month, numbers[0])
	case month > 0 || len(numbers) != 3:
		return time.Time{}, false
	case len(numbers[0]) == 4, way == yearFirst && len(numbers[2]) <= 2 && strings.Contains(text, "-"):
		return calendarDay(numbers[0], atoi(numbers[1]), numbers[2])
	case way == dayFirst:
		return calendarDay(numbers[2], atoi(numbers[1]), numbers[0])
	case way == monthFirst:
		return calendarDay(numbers[2], atoi(numbers[0]), numbers[1])
	}
	return time.Time{}, false
}

func calendarDay(year string, month int, day string) (time.Time, bool) {
	y := atoi(year)
	if len(year) == 2 {
		// As strptime does: 69 to 99 are in the last century.
		y = 1969 + (y+31)%100
	}
	t := time.Date(y, time.Month(month), atoi(day), 0, 0, 0, 0, time.UTC)
	return t, (len(year) == 2 || len(year) == 4) && len(day) <= 2 && t.Day() == atoi(day) && int(t.Month()) == month
}
