package expr

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
)

// reading collects the fields that strptime finds.
type reading struct {
	scanner
	year, month, day, dayOfYear int64
	hour, minute, second        int64
	micros, offset              int64
	am, pm                      bool
	zone                        *time.Location
}

func checkParsable(format row.Value) error {
	_, err := parsableFormat(format.S)
	return err
}

func parsableFormat(format string) ([]directive, error) {
	list, err := formats.get(format)
	for _, d := range list {
		if strings.IndexByte(unparsable, d.code) >= 0 {
			return nil, fmt.Errorf("%%%c can be written but not read", d.code)
		}
	}
	return list, err
}

func strptime(s, format string) (int64, error) {
	list, err := parsableFormat(format)
	if err != nil {
		return 0, err
	}
	r := reading{scanner: scanner{s}, year: 1900, month: 1, day: 1}
	r.skipSpaces()
	for _, d := range list {
		if !r.read(d) {
			return 0, errFormatMismatch
		}
	}
	if r.skipSpaces(); r.rest != "" {
		return 0, errFormatMismatch
	}
	return r.instant()
}

func (r *reading) read(d directive) (ok bool) {
	switch d.code {
	case 0:
		return r.readLiteral(d.literal)
	case 'a', 'A':
		_, ok = r.readName(7, d.code == 'a', func(i int) string { return time.Weekday(i % 7).String() })
	case 'b', 'h', 'B':
		r.month, ok = r.readName(12, d.code != 'B', func(i int) string { return time.Month(i).String() })
	case 'p':
		r.am = r.skip("AM")
		r.pm = !r.am && r.skip("PM")
		ok = r.am || r.pm
	case 'z':
		r.offset, ok = r.scanner.offset()
	case 'Z':
		r.zone, _ = knownZones.get(r.while(func(c byte) bool { return c > ' ' }))
		ok = r.zone != nil
	default:
		ok = r.readNumber(d)
	}
	return ok
}

// readLiteral lets any run of spaces stand for any other.
func (r *reading) readLiteral(literal string) bool {
	for literal != "" {
		if trimmed := strings.TrimLeft(literal, spaces); trimmed != literal {
			before := r.rest
			if r.skipSpaces(); len(r.rest) == len(before) {
				return false
			}
			literal = trimmed
			continue
		}
		if r.rest == "" || r.rest[0] != literal[0] {
			return false
		}
		r.rest, literal = r.rest[1:], literal[1:]
	}
	return true
}

func (r *reading) readName(count int, short bool, nameOf func(int) string) (int64, bool) {
	for i := 1; i <= count; i++ {
		if name := nameOf(i); short && r.skip(name[:3]) || !short && r.skip(name) {
			return int64(i), true
		}
	}
	return 0, false
}

func (r *reading) readNumber(d directive) bool {
	before := len(r.rest)
	x, ok := r.number(d.digits)
	switch d.code {
	case 'Y':
		r.year = x
	case 'y':
		r.year = 1969 + floorMod(x-69, 100)
	case 'm':
		r.month = x
	case 'd':
		r.day = x
	case 'j':
		r.dayOfYear, ok = x, 1 <= x && x <= 366
	case 'H':
		r.hour, ok = x, ok && x < 24
	case 'I':
		r.hour, ok = x, 1 <= x && x <= 12
	case 'M':
		r.minute, ok = x, ok && x < 60
	case 'S':
		r.second, ok = x, ok && x < 60
	default:
		for range 9 - (before - len(r.rest)) {
			x *= 10
		}
		r.micros = (x + 500) / 1000
	}
	return ok
}

func (r *reading) instant() (int64, error) {
	day, err := makeDay(r.year, r.month, r.day)
	if err != nil {
		return 0, err
	}
	if r.dayOfYear > 0 {
		day = firstOfMonth((r.year-1970)*12) + r.dayOfYear - 1
	}
	if r.am || r.pm {
		if r.hour > 12 {
			return 0, errNoSuchTime
		}
		r.hour = r.hour%12 + 12*bit(r.pm)
	}
	wall := day*row.Day + r.hour*row.Hour + r.minute*row.Minute + (r.second-r.offset)*row.Second + r.micros
	return fromWallClock(cmp.Or(r.zone, time.UTC), wall)
}
