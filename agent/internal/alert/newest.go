package alert

import "github.com/crocoedge/crocoedge/internal/row"

// A row is on time if it is dated between lagAllowed before its arrival and leadAllowed after it.
// A time that is more than lagAllowed after the clock is ahead. All are in microseconds.
const (
	lagAllowed  = 5 * row.Second
	leadAllowed = 2 * row.Second
	// longestLead is how far ahead of a trusted clock a device's can be believed to run.
	longestLead = 3600 * row.Second
)

// progress is how far a key's rows have come in event time.
type progress struct {
	// newest is the greatest event time, as it was sent, and reached is that time or its row's arrival if that is earlier.
	newest, reached int64
	// steady means that two rows running were ahead: the device's clock is, and not just one reading.
	steady bool
}

// overrules reports whether a row shows that newest is not to be believed.
func (p progress) overrules(eventTime int64, arrival Moment) bool {
	switch now := arrival.Wall; {
	case eventTime == now, arrival.Trusted && p.newest > now+longestLead && eventTime <= now+longestLead && eventTime >= min(p.reached, now):
		return true
	case p.newest <= now+lagAllowed || eventTime > now+leadAllowed:
		return false
	default:
		return eventTime >= now-lagAllowed || (!p.steady && eventTime >= p.reached)
	}
}

// advance takes a row's event time, and reports whether the row is late.
func (l *lane) advance(eventTime int64, arrival Moment) (late bool) {
	if eventTime < l.newest {
		if !l.overrules(eventTime, arrival) {
			return true
		}
		l.pullBack(eventTime, arrival)
	}
	if ahead := arrival.Wall + lagAllowed; eventTime != l.newest {
		l.steady = eventTime > ahead && l.newest > l.reached+lagAllowed
	}
	l.newest, l.reached = eventTime, min(eventTime, arrival.Wall)
	return false
}

// pullBack moves the waits that were dated by a time in the future. They keep what their timers have counted.
func (l *lane) pullBack(eventTime int64, arrival Moment) {
	for _, w := range l.waits {
		if w.lastTrue = min(w.lastTrue, eventTime); w.since > eventTime {
			w.since = eventTime - max(0, arrival.Mono-w.began).Microseconds()
		}
	}
}
