package capture

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
)

// timeParser remembers the last date, which the next line nearly always shares.
type timeParser struct {
	date     [len(time.DateOnly)]byte
	midnight int64
}

// parse returns microseconds since 1970.
func (p *timeParser) parse(b []byte) (int64, bool) {
	b = bytes.TrimSpace(b)
	if len(b) < len("2006-01-02T15:04") || b[4] != '-' {
		return parseEpoch(b)
	}
	if date := b[:len(p.date)]; !bytes.Equal(date, p.date[:]) {
		day, err := time.Parse(time.DateOnly, string(date))
		if err != nil {
			return 0, false
		}
		copy(p.date[:], date)
		p.midnight = day.UnixMicro()
	}
	hour, minute, second, micros := twoDigits(b[11:]), twoDigits(b[14:]), int64(0), int64(0)
	sound := (b[10] == 'T' || b[10] == 't' || b[10] == ' ') && b[13] == ':'
	if b = b[16:]; len(b) >= 3 && b[0] == ':' {
		second = twoDigits(b[1:])
		micros, b = cutFraction(b[3:], row.Second)
	}
	offset, zoned := parseZone(b)
	return p.midnight + hour*row.Hour + minute*row.Minute + second*row.Second + micros - offset,
		sound && zoned && hour < 24 && minute < 60 && second <= 60
}

// twoDigits returns 100 if b does not start with two digits.
func twoDigits(b []byte) int64 {
	if b[0]-'0' > 9 || b[1]-'0' > 9 {
		return 100
	}
	return int64(b[0]-'0')*10 + int64(b[1]-'0')
}

// cutFraction reads any decimals of a unit, rounding down.
func cutFraction(b []byte, unit int64) (fraction int64, rest []byte) {
	if len(b) < 2 || b[0] != '.' && b[0] != ',' || b[1]-'0' > 9 {
		return 0, b
	}
	for b = b[1:]; len(b) > 0 && b[0]-'0' <= 9; b = b[1:] {
		unit /= 10
		fraction += int64(b[0]-'0') * unit
	}
	return fraction, b
}

// parseZone lets an offset win over a Z before it: mosquitto 2.0.11 prints local time as 10:22:33Z+0100.
func parseZone(b []byte) (offset int64, ok bool) {
	if b = bytes.TrimSpace(b); len(b) > 0 && b[0]|0x20 == 'z' {
		b = b[1:]
	}
	if len(b) == 0 || string(b) == "UTC" {
		return 0, true
	}
	var minutes int64
	switch {
	case len(b) == len("+0100"), len(b) == len("+01:00") && b[3] == ':':
		minutes = twoDigits(b[len(b)-2:])
	case len(b) != len("+01"):
		return 0, false
	}
	hours := twoDigits(b[1:])
	if offset = hours*row.Hour + minutes*row.Minute; b[0] == '-' {
		offset = -offset
	}
	return offset, (b[0] == '+' || b[0] == '-') && hours < 24 && minutes < 60
}

// parseEpoch tells seconds, milliseconds, microseconds and nanoseconds apart by size.
func parseEpoch(b []byte) (int64, bool) {
	if bytes.ContainsAny(b, "eE") {
		f, err := strconv.ParseFloat(string(b), 64)
		if err != nil {
			return 0, false
		}
		b = strconv.AppendFloat(make([]byte, 0, 32), f, 'f', -1, 64)
	}
	var whole int64
	digits := 0
	for ; digits < len(b) && b[digits]-'0' <= 9; digits++ {
		if whole >= math.MaxInt64/10 {
			return 0, false
		}
		whole = whole*10 + int64(b[digits]-'0')
	}
	unit := int64(1)
	switch {
	case whole < 1e11:
		unit = row.Second
	case whole < 1e14:
		unit = row.Second / 1000
	case whole >= 1e17:
		whole /= 1000
	}
	fraction, rest := cutFraction(b[digits:], unit)
	return whole*unit + fraction, digits > 0 && len(rest) == 0
}
