package planner

import "time"

// PullForward is how much sooner than its interval asks a refresh may run, to share another's
// wake-up. It adds at most a ninth to the number of refreshes.
func PullForward(interval time.Duration) time.Duration { return interval / 10 }

// UploadPullForward is that for an upload. It is short, since each extra upload wakes the radio.
func UploadPullForward(interval time.Duration) time.Duration { return min(interval/50, time.Minute) }

// Lead is how long before its deadline work must start: the work, and half as much again for
// a wrong prediction. Brief work starts on the dot, and none takes more than half its interval.
func Lead(work, interval time.Duration) time.Duration {
	if work < time.Second {
		return 0
	}
	return min(work+work/2, interval/2)
}

// NextAt returns the first instant after a given one at which a zone's clock reaches a time of day.
// That is once a day: at the end of a gap that skips the time, and the first of two that repeat it.
func NextAt(after time.Time, sinceMidnight time.Duration, zone *time.Location) time.Time {
	year, month, day := after.In(zone).Date()
	for ; ; day++ {
		if at := firstShowing(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Add(sinceMidnight), zone); at.After(after) {
			return at
		}
	}
}

// firstShowing returns the first instant at which a zone's clock shows at least what reading does in UTC.
func firstShowing(reading time.Time, zone *time.Location) time.Time {
	const widestOffset = 16 * time.Hour
	for from := reading.Add(-widestOffset).In(zone); ; {
		_, offset := from.Zone()
		_, end := from.ZoneBounds()
		at := reading.Add(-time.Duration(offset) * time.Second)
		switch {
		case !at.After(from):
			return from
		case !end.After(from) || at.Before(end):
			return at
		}
		from = end
	}
}
