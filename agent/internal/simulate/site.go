package simulate

import "time"

const (
	day           = 24 * time.Hour
	daysInYear    = 365
	year          = daysInYear * day
	joulesPerWh   = 3600
	monthSeconds  = float64(year/time.Second) / 12
	standardWatts = 1000 // of sunlight on a square metre, at which a panel is rated
)

// Joules says where the modelled energy came from and went.
//
//	Start + Harvested = Board + CPU + Radio + ModemIdle + Lost + Spilled + End
type Joules struct {
	Start     float64 `json:"battery_at_start"`
	Harvested float64 `json:"harvested"`
	Board     float64 `json:"board"`
	CPU       float64 `json:"cpu"`
	Radio     float64 `json:"radio"`
	ModemIdle float64 `json:"modem_idle"`
	// Lost went in charging and leaking, and Spilled came while the battery was full.
	Lost    float64 `json:"lost"`
	Spilled float64 `json:"spilled"`
	End     float64 `json:"battery_at_end"`
}

// Used is what the gateway took.
func (j Joules) Used() float64 { return j.Board + j.CPU + j.Radio + j.ModemIdle }

// load is the watts or the joules of each consumer.
type load struct{ board, cpu, radio, modem float64 }

func (l load) total() float64 { return l.board + l.cpu + l.radio + l.modem }

func (l load) plus(other load, times float64) load {
	return load{l.board + times*other.board, l.cpu + times*other.cpu, l.radio + times*other.radio, l.modem + times*other.modem}
}

// dayRecord is one day of the chart.
type dayRecord struct {
	// lowest and highest are shares of the capacity.
	lowest, highest float64
	dark            time.Duration
}

// site is a panel and a battery. Its time counts from the start of the simulated year.
type site struct {
	model *model
	// sun starts with the simulated year.
	sun []float64
	now time.Duration
	// capacity and charge are in joules.
	capacity, charge float64
	// owed is the energy of bursts, which is drawn over the next stretch of time.
	owed    load
	dark    bool
	darkFor time.Duration
	joules  Joules
	days    [daysInYear]dayRecord
}

func newSite(m *model, sun []float64, from time.Duration) *site {
	s := &site{model: m, sun: sun, now: from, capacity: m.batteryWh * joulesPerWh}
	s.charge, s.joules.Start, s.joules.End = s.capacity, s.capacity, s.capacity
	for i := range s.days {
		s.days[i].lowest = 1
	}
	return s
}

func (s *site) percent() float64 { return 100 * s.charge / s.capacity }

func (s *site) panelWatts() float64 {
	return s.sun[int(s.now/time.Hour)%len(s.sun)] / standardWatts * s.model.panelWatts * s.model.panelYield / 100
}

// run draws watts until a time, or until the battery is empty, which makes the site dark.
func (s *site) run(until time.Duration, watts load) {
	for s.now < until && !s.dark {
		span := s.spanTo(until)
		s.flow(span, watts.plus(s.owed, 1/span.Seconds()))
		s.owed = load{}
	}
}

// recharge waits in the dark until a time, or until the board can start.
func (s *site) recharge(until time.Duration) {
	for s.now < until && s.dark {
		s.flow(s.spanTo(until), load{})
	}
}

// spanTo ends at the next full hour at the latest, since the sun changes then.
func (s *site) spanTo(until time.Duration) time.Duration {
	return min(until-s.now, time.Hour-s.now%time.Hour)
}

// flow passes a span of even sun and load. It stops early where the site goes dark or starts again.
//
//	charge' = min(capacity, charge + efficiency·max(0, sun−load) − max(0, load−sun) − leak)
func (s *site) flow(span time.Duration, watts load) {
	sun, wasDark := s.panelWatts(), s.dark
	surplus := sun - watts.total()
	net := min(surplus, surplus*s.model.efficiency/100)
	leak := s.capacity * s.model.leak / 100 / monthSeconds
	length := span.Seconds()
	if restart := s.capacity * s.model.restartAt / 100; s.dark {
		leak = min(leak, net+s.charge/length)
		if s.charge+(net-leak)*length >= restart {
			length, s.dark = 0, false
			if s.charge < restart {
				length = (restart - s.charge) / (net - leak)
			}
		}
	} else if s.charge+(net-leak)*length < 0 {
		length, s.dark = s.charge/(leak-net), true
	}
	if s.dark != wasDark {
		span = min(span, seconds(length)+1)
	}
	j, charge := &s.joules, s.charge+(net-leak)*length
	s.charge = max(0, min(charge, s.capacity))
	j.Board, j.CPU, j.Radio, j.ModemIdle = j.Board+watts.board*length, j.CPU+watts.cpu*length, j.Radio+watts.radio*length, j.ModemIdle+watts.modem*length
	// What a full battery turns away is not charged, and so loses nothing in charging.
	spilled := max(0, charge-s.capacity) * 100 / s.model.efficiency
	j.Harvested, j.Spilled, j.End = j.Harvested+sun*length, j.Spilled+spilled, s.charge
	j.Lost += (surplus-net+leak)*length - spilled*(1-s.model.efficiency/100)

	today := &s.days[s.now/day]
	today.lowest, today.highest = min(today.lowest, s.charge/s.capacity), max(today.highest, s.charge/s.capacity)
	if wasDark {
		today.dark, s.darkFor = today.dark+span, s.darkFor+span
	}
	s.now += span
}
