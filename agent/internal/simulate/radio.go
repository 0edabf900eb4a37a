package simulate

import "time"

// radio counts the uses of the modem.
type radio struct {
	model *model
	// awakeUntil is the end of the tail.
	awakeUntil     time.Duration
	wakeUps, bytes float64
}

// use sends some bytes, and returns the joules. Within the tail of an earlier use, only the tail's extension is paid for.
func (r *radio) use(at time.Duration, bytes float64) float64 {
	m := r.model
	if at >= r.awakeUntil {
		r.wakeUps++
	}
	extension := max(0, min(m.tail, at+m.tail-r.awakeUntil))
	r.bytes += bytes
	r.awakeUntil = max(r.awakeUntil, at+m.tail)
	return m.wakeJoules*float64(extension)/float64(m.tail) + m.sendJoules(bytes)
}

func (m *model) sendJoules(bytes float64) float64 {
	return bytes * 8 / (m.kilobits * 1000) * m.modemBusyWatts
}

// tries is the mean number of attempts that a use takes.
func (m *model) tries() float64 { return 100 / (100 - m.failures) }
