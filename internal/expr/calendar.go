package expr

import (
	"errors"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/zones"
)

var (
	errTimeRange = errors.New("the time is out of range")
	errNoSuchDay = errors.New("there is no such day")
	errZone      = errors.New("unknown time zone; use a name such as 'Europe/Berlin' or 'UTC'")
)

const secondsPerDay = row.Day / row.Second

func dayOf(micros int64) int64 { return row.FloorDiv(micros, row.Day) }

// floorMod is the remainder that goes with row.FloorDiv.
func floorMod(a, b int64) int64 {
	rest := a % b
	return rest + rest>>63&b
}

func midnight(day int64) (int64, error) { return instant(day, row.Day, 0) }

// instant returns count*unit + micros as a TIMESTAMP.
func instant(count, unit, micros int64) (int64, error) {
	t, ok := scaleAndAdd(count, unit, micros)
	if !ok {
		return 0, errTimeRange
	}
	return t, nil
}

// checkedDay keeps a DATE within 32 bits, as Parquet needs.
func checkedDay(day int64, err error) (int64, error) {
	if err != nil || day <= math.MinInt32 || day >= math.MaxInt32 {
		return 0, errTimeRange
	}
	return day, nil
}

func civil(day int64) time.Time { return time.Unix(day*secondsPerDay, 0).UTC() }

// monthOf counts the months since January 1970.
func monthOf(day int64) int64 {
	year, month, _ := civil(day).Date()
	return (int64(year)-1970)*12 + int64(month) - 1
}

// firstOfMonth is the inverse of monthOf.
func firstOfMonth(months int64) int64 {
	year, month := 1970+row.FloorDiv(months, 12), 1+floorMod(months, 12)
	return time.Date(int(year), time.Month(month), 1, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
}

func makeDay(year, month, day int64) (int64, error) {
	if year < -6e6 || year > 6e6 {
		return 0, errTimeRange
	}
	if month < 1 || month > 12 {
		return 0, errNoSuchDay
	}
	months := (year-1970)*12 + month - 1
	first := firstOfMonth(months)
	if day < 1 || day > firstOfMonth(months+1)-first {
		return 0, errNoSuchDay
	}
	return checkedDay(first+day-1, nil)
}

// addMonths moves a day by whole months, stopping at the end of a shorter month.
func addMonths(day, months int64) int64 {
	if months == 0 {
		return day
	}
	from := monthOf(day)
	return min(firstOfMonth(from+months)+day-firstOfMonth(from), firstOfMonth(from+months+1)-1)
}

var knownZones = memo[*time.Location]{parse: loadZone}

// Zone returns the time zone that SQL knows by a name.
func Zone(name string) (*time.Location, error) { return knownZones.get(name) }

func loadZone(name string) (*time.Location, error) {
	if strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	// These would make a result depend on the machine's own zone.
	if name == "" || name == "Local" || name == "localtime" || len(name) > 64 || strings.Contains(name, ".") {
		return nil, errZone
	}
	zone, err := zones.Load(name)
	if err != nil {
		return nil, errZone
	}
	return zone, nil
}

// offsetAt returns how many seconds a zone is ahead of UTC at a time in seconds.
func offsetAt(zone *time.Location, seconds int64) int64 {
	_, offset := time.Unix(seconds, 0).In(zone).Zone()
	return int64(offset)
}

// wallOffset is offsetAt for a reading of the zone's clocks. A reading that comes
// twice is the later time, and one that is skipped is read with the earlier offset.
func wallOffset(zone *time.Location, wall int64) int64 {
	if after := offsetAt(zone, wall+secondsPerDay); offsetAt(zone, wall-after) == after {
		return after
	}
	return offsetAt(zone, wall-secondsPerDay)
}

func fromWallClock(zone *time.Location, wall int64) (int64, error) {
	return instant(-wallOffset(zone, row.FloorDiv(wall, row.Second)), row.Second, wall)
}

// memo remembers what a few short texts parse to, so that rows do not parse them again.
type memo[T any] struct {
	parse func(string) (T, error)
	mutex sync.RWMutex
	known map[string]parsed[T]
}

type parsed[T any] struct {
	value T
	err   error
}

func (m *memo[T]) get(s string) (T, error) {
	const mostTexts, longestText = 64, maxPattern
	m.mutex.RLock()
	p, ok := m.known[s]
	m.mutex.RUnlock()
	if ok {
		return p.value, p.err
	}
	s = strings.Clone(s)
	if p.value, p.err = m.parse(s); len(s) <= longestText {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		if m.known == nil || len(m.known) >= mostTexts {
			m.known = map[string]parsed[T]{}
		}
		m.known[s] = p
	}
	return p.value, p.err
}

func (m *memo[T]) check(v row.Value) error {
	_, err := m.get(v.S)
	return err
}

// maxPattern limits, in bytes, regular expressions, LIKE patterns and time formats.
const maxPattern = 4096
