package simulate

import (
	"cmp"
	"time"
)

// Outcome is one agent's year. Times are in seconds.
type Outcome struct {
	Agent        string  `json:"agent"`
	DarkHours    float64 `json:"dark_hours"`
	AsleepHours  float64 `json:"asleep_hours"`
	Readings     float64 `json:"readings"`
	ReadingsLost float64 `json:"readings_lost"`
	// Alerts is how many an agent that is never dark or asleep would fire.
	Alerts       int `json:"alerts"`
	AlertsMissed int `json:"alerts_missed"`
	// AlertDelay is counted from then, over those that were not missed.
	AlertDelay Spread `json:"alert_delay_seconds"`
	// ViewStaleness is the time since the stalest view was refreshed.
	ViewStaleness Spread `json:"view_staleness_seconds"`
	// UpstreamStaleness is the time since upstream last got rows.
	UpstreamStaleness Spread  `json:"upstream_staleness_seconds"`
	RadioWakeUps      float64 `json:"radio_wake_ups"`
	Bytes             float64 `json:"bytes"`
	UsedJoules        float64 `json:"modelled_joules"`
	Joules            Joules  `json:"modelled_joules_by_part"`
	// SmallestBattery is the least Wh with no dark hour, 0 if none will do, or nil if it was not looked for.
	SmallestBattery *float64 `json:"smallest_battery_wh"`

	days [daysInYear]dayRecord
}

// Spread is a mean and the greatest value.
type Spread struct {
	Mean  float64 `json:"mean"`
	Worst float64 `json:"worst"`
}

// age follows the time since something was last fresh.
type age struct {
	since, at    time.Duration
	area, length float64
	worst        time.Duration
}

func newAge(from time.Duration) age { return age{since: from, at: from} }

// refreshed says that at time now it became fresh as of since.
func (a *age) refreshed(now, since time.Duration) {
	span := (now - a.at).Seconds()
	a.area, a.length = a.area+span*((a.at-a.since).Seconds()+span/2), a.length+span
	a.worst, a.at, a.since = max(a.worst, now-a.since), now, max(a.since, since)
}

// keptFresh says that since the last call it has been refreshed at an interval, which may be 0.
func (a *age) keptFresh(now, every time.Duration) {
	span := (now - a.at).Seconds()
	a.area, a.length = a.area+span*every.Seconds()/2, a.length+span
	a.worst, a.at, a.since = max(a.worst, every), now, now
}

func (a *age) spread(end time.Duration) Spread {
	a.refreshed(end, a.since)
	return Spread{a.area / cmp.Or(a.length, 1), a.worst.Seconds()}
}

// firing is a time for which an alert fires for one key, at an agent that is always awake.
type firing struct {
	key         string
	from, until time.Duration
}

// tally fills in what every agent has. heard gives the time at which a firing was delivered.
func (o *Outcome) tally(s *site, w *workload, deaf time.Duration, heard func(firing) (time.Duration, bool)) {
	o.DarkHours, o.Joules, o.UsedJoules, o.days = s.darkFor.Hours(), s.joules, s.joules.Used(), s.days
	o.Readings, o.ReadingsLost, o.Alerts = w.rate*year.Seconds(), w.rate*deaf.Seconds(), len(w.firings)
	for _, f := range w.firings {
		if at, ok := heard(f); ok {
			delay := (at - f.from).Seconds()
			o.AlertDelay = Spread{o.AlertDelay.Mean + delay, max(o.AlertDelay.Worst, delay)}
		} else {
			o.AlertsMissed++
		}
	}
	o.AlertDelay.Mean /= float64(max(1, o.Alerts-o.AlertsMissed))
}
