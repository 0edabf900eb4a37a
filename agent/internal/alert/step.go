package alert

// Stepped follows a step of the wall clock by some microseconds. Waits run on, but are stored
// with wall times, and a restart must not take the step for time that has passed.
func (s *Set) Stepped(by int64) {
	for _, g := range s.holds {
		for _, w := range g.waits {
			w.lane.key.touch()
		}
	}
	for _, r := range s.relations {
		for _, w := range r.watches {
			for _, k := range w.holds {
				k.since += by
				w.save(k)
			}
		}
	}
}

// ignoreStep keeps a step of the gateway's clock from counting towards FOR, where that clock dates the rows.
func (w *wait) ignoreStep(r *reading) {
	byArrival := r.time == r.arrival.Wall
	if byArrival && w.byArrival {
		if since := r.time - (r.arrival.Mono - w.began).Microseconds(); since > w.since+lagAllowed {
			w.since = since
		}
	}
	w.byArrival = byArrival
}
