package expr

import (
	"errors"
	"fmt"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

var errNotTime = errors.New("expected YYYY-MM-DD, then optionally HH:MM:SS and an offset or time zone")

func formatDate(day int64) string {
	year, month, dayOfMonth := civil(day).Date()
	if year < 1 {
		return fmt.Sprintf("%04d-%02d-%02d (BC)", 1-year, int(month), dayOfMonth)
	}
	return fmt.Sprintf("%04d-%02d-%02d", year, int(month), dayOfMonth)
}

func formatTimestamp(t int64) string {
	return formatDate(dayOf(t)) + " " + row.Span{Micros: floorMod(t, row.Day)}.String() + "+00"
}

// parseDate takes the day as written, whatever time and offset follow it.
func parseDate(s string) (int64, error) {
	in := scanner{strings.Trim(s, spaces)}
	day, err := in.date()
	if err == nil && in.rest != "" {
		_, err = parseTimestamp(s)
	}
	return day, err
}

func parseTimestamp(s string) (int64, error) {
	in := scanner{strings.Trim(s, spaces)}
	day, err := in.date()
	if err != nil {
		return 0, err
	}
	if in.rest == "" {
		return midnight(day)
	}
	if !in.skip("T") && !in.skip(" ") {
		return 0, errNotTime
	}
	in.skipSpaces()
	clock, ok := in.clock()
	if !ok || clock > row.Day {
		return 0, errNotTime
	}
	wall, err := instant(day, row.Day, clock)
	if err != nil {
		return 0, err
	}
	return in.inZone(wall)
}

func (s *scanner) date() (int64, error) {
	if s.skip("epoch") {
		return 0, nil
	}
	negative, before := s.skip("-"), len(s.rest)
	year, _ := s.number(8)
	if before-len(s.rest) < 2 || s.rest == "" || !strings.Contains(`-/\ `, s.rest[:1]) {
		return 0, errNotTime
	}
	separator := s.rest[:1]
	s.skip(separator)
	month, hasMonth := s.number(2)
	separated := s.skip(separator)
	day, hasDay := s.number(2)
	switch {
	case !hasMonth || !separated || !hasDay:
		return 0, errNotTime
	case negative:
		year = -year
	case year > 0 && s.skip(" (BC)"):
		year = 1 - year
	}
	return makeDay(year, month, day)
}

// clock reads H:MM[:SS[.ffffff]], with any number of hours.
func (s *scanner) clock() (micros int64, ok bool) {
	hours, ok := s.number(9)
	if !ok || !s.skip(":") {
		return 0, false
	}
	minutes, ok := s.number(2)
	var seconds int64
	if ok && s.skip(":") {
		if seconds, ok = s.number(2); s.skip(".") {
			micros = s.millionths()
		}
	}
	return hours*row.Hour + minutes*row.Minute + seconds*row.Second + micros, ok && minutes < 60 && seconds < 60
}

// inZone reads the rest of the text as the offset or zone of a clock reading.
func (s *scanner) inZone(wall int64) (int64, error) {
	spaced := s.skip(" ")
	if s.skipSpaces(); s.rest == "" {
		return wall, nil
	}
	if spaced && s.rest[0] != '+' && s.rest[0] != '-' && s.rest != "Z" {
		zone, err := knownZones.get(s.rest)
		if err != nil {
			return 0, err
		}
		return fromWallClock(zone, wall)
	}
	offset, ok := s.offset()
	if !ok || s.rest != "" {
		return 0, errNotTime
	}
	return instant(-offset, row.Second, wall)
}

// offset reads Z or ±HH[[:]MM[[:]SS]], in seconds.
func (s *scanner) offset() (seconds int64, ok bool) {
	if s.skip("Z") {
		return 0, true
	}
	if s.rest == "" || s.rest[0] != '+' && s.rest[0] != '-' {
		return 0, false
	}
	sign := s.sign()
	for unit := int64(3600); unit > 0; unit /= 60 {
		required := unit == 3600 || s.skip(":")
		before := len(s.rest)
		count, found := s.number(2)
		if !found && !required {
			break
		}
		if before-len(s.rest) != 2 {
			return 0, false
		}
		seconds += count * unit
	}
	return sign * seconds, true
}
