package payload

import (
	"bytes"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	year1     = -62135596800 * row.Second
	year2001  = 978307200 * row.Second
	year10000 = 253402300800 * row.Second
)

// The unit of an epoch number, as the power of ten that makes it microseconds.
const (
	inSeconds = 6
	inMillis  = 3
	inMicros  = 0
	inNanos   = -3
)

// epochUnit picks the unit that puts n between 1973 and 5138, or seconds if it is small.
func epochUnit(n decimal) int {
	switch {
	case n.below(11):
		return inSeconds
	case n.below(14):
		return inMillis
	case n.below(17):
		return inMicros
	}
	return inNanos
}

func fromEpoch(n decimal, seconds bool) (row.Value, fault) {
	unit := inSeconds
	if !seconds {
		unit = epochUnit(n)
	}
	micros, f := n.floor(unit)
	if f == outOfRange {
		return row.Value{}, f
	}
	return timestamp(micros)
}

func timestamp(micros int64) (row.Value, fault) {
	if micros < year1 || micros >= year10000 {
		return row.Value{}, outOfRange
	}
	return row.TimestampValue(micros), noFault
}

// judgeEventTime says why x cannot be believed, if it cannot. The times that it
// believes form one interval.
func (d *Decoder) judgeEventTime(x row.Value) fault {
	switch {
	case x.IsNull():
		return timeMissing
	case x.I < year2001:
		return timeUnset
	case !d.clockTrusted:
		return noFault
	case x.I-d.arrival > row.Day:
		return timeAhead
	case d.maxAge > 0 && d.arrival-x.I > d.maxAge:
		return timeTooOld
	}
	return noFault
}

// knownMinute is the date, hour and minute of the last time that was parsed. Readings
// come in order, so the next one most often differs only in its seconds.
type knownMinute struct {
	spelling [len("2006-01-02T15:04")]byte
	wall     int64
}

// plainTime is a short cut for a time in UTC in the known minute, and for epoch seconds and milliseconds.
func (d *Decoder) plainTime(v *value, data []byte) (micros int64, ok bool) {
	if v.kind == integer {
		if v.i < 1e11 || v.seconds {
			return v.i * row.Second, v.i >= 0 && v.i < 1e11
		}
		return v.i * 1000, v.i < 1e14
	}
	s, known := data[v.start:v.end], &d.lastMinute
	if len(s) < 20 || [16]byte(s) != known.spelling || s[16] != ':' || known.wall <= 0 {
		return 0, false
	}
	second := twoDigits(s, 17, 59)
	if len(s) == len("2006-01-02T15:04:05.000Z") && s[19] == '.' && s[22]-'0' <= 9 && s[23] == 'Z' {
		hundredths := twoDigits(s, 20, 99)
		return (known.wall+int64(second))*row.Second + int64(hundredths*10+int(s[22]-'0'))*1000, second|hundredths >= 0
	}
	micros, rest := parseFraction(s[19:])
	return (known.wall+int64(second))*row.Second + micros, second >= 0 && len(rest) == 1 && rest[0] == 'Z'
}

// parseTime reads RFC 3339, with a space allowed for the T and the zone optional.
func (d *Decoder) parseTime(s []byte) (row.Value, fault) {
	const size = len("2006-01-02T15:04:05")
	if len(s) < size || s[7] != '-' || s[10]|0x20 != 't' && s[10] != ' ' || s[13] != ':' || s[16] != ':' {
		return row.Value{}, wrongType
	}
	century, year, month, day := twoDigits(s, 0, 99), twoDigits(s, 2, 99), twoDigits(s, 5, 12), twoDigits(s, 8, 31)
	hour, minute, second := twoDigits(s, 11, 23), twoDigits(s, 14, 59), twoDigits(s, 17, 60)
	date := time.Date(century*100+year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if century|year|hour|minute|second < 0 || month < 1 || day < 1 || day > 28 && date.Day() != day {
		return row.Value{}, wrongType
	}
	wall := date.Unix() + int64(hour*3600+minute*60+second)
	d.lastMinute = knownMinute{[16]byte(s), wall - int64(second)}
	micros, rest := parseFraction(s[size:])
	offset, ok := parseOffset(rest)
	if len(rest) == 0 {
		offset = d.localOffset(wall)
	} else if !ok {
		return row.Value{}, wrongType
	}
	return timestamp((wall-offset)*row.Second + micros)
}

// twoDigits returns the number at pos, or -1 if there is none or it is above limit.
func twoDigits(s []byte, pos, limit int) int {
	tens, units := s[pos]-'0', s[pos+1]-'0'
	if n := int(tens)*10 + int(units); tens <= 9 && units <= 9 && n <= limit {
		return n
	}
	return -1
}

func parseFraction(s []byte) (micros int64, rest []byte) {
	if len(s) < 2 || s[0] != '.' && s[0] != ',' || s[1]-'0' > 9 {
		return 0, s
	}
	kept, micros := scanDigits(s[:min(len(s), 7)], 1, 0)
	end, _ := scanDigits(s, kept, 0)
	return micros * int64(powers[7-kept]), s[end:]
}

// parseOffset reads Z, UTC, ±hh, ±hhmm or ±hh:mm as seconds east.
func parseOffset(s []byte) (seconds int64, ok bool) {
	s = bytes.TrimPrefix(s, []byte(" "))
	if len(s) < 3 || s[0] != '+' && s[0] != '-' {
		return 0, len(s) == 1 && s[0]|0x20 == 'z' || string(s) == "UTC"
	}
	hours, minutes := twoDigits(s, 1, 23), 0
	if len(s) == 5 || len(s) == 6 && s[3] == ':' {
		minutes = twoDigits(s, len(s)-2, 59)
	} else if len(s) != 3 {
		return 0, false
	}
	if seconds = int64(hours*3600 + minutes*60); s[0] == '-' {
		seconds = -seconds
	}
	return seconds, hours|minutes >= 0
}

// localOffset returns the stream's offset for a wall-clock time. In the hour that
// comes twice it takes the reading nearer to arrival, so a live sensor's times
// stay in order. In the hour that is skipped, the clock has not yet been put on.
func (d *Decoder) localOffset(wall int64) int64 {
	if d.zone == time.UTC {
		return 0
	}
	at := func(unix int64) int64 {
		_, offset := time.Unix(unix, 0).In(d.zone).Zone()
		return int64(offset)
	}
	const day = row.Day / row.Second
	before, after := at(wall-day), at(wall+day)
	switch {
	case before == after || at(wall-after) != after:
		return before
	case at(wall-before) != before:
		return after
	case d.clockTrusted && d.arrival/row.Second > wall-(before+after)/2:
		return after
	}
	return before
}
