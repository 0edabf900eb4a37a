package alert

// hear takes a row for a key of a silence alert.
func (a *Alert) hear(k *key, eventTime int64, arrival Arrival) {
	isNew := k.phase == quiet && k.inOrder == nil
	if arrival.Replayed && !isNew {
		return
	}
	if k.phase == firing {
		a.change(k, Change{At: eventTime, Seen: arrival.Wall})
	}
	k.heard = arrival.Listened
	if k.inOrder == nil {
		k.inOrder = a.byLastHeard.PushBack(k)
	} else {
		a.byLastHeard.MoveToBack(k.inOrder)
	}
}

func (a *Alert) findSilences(now Moment) {
	for a.byLastHeard.Len() > 0 {
		k := a.byLastHeard.Front().Value.(*key)
		overdue := now.Listened - k.heard - a.def.SilentFor
		if overdue <= 0 {
			return
		}
		a.byLastHeard.Remove(k.inOrder)
		k.inOrder = nil
		at := now.Wall - overdue.Microseconds()
		a.change(k, Change{Firing: true, At: at, Seen: at})
	}
}

// expectStream starts the timer of a silence alert with no PER, so that it also
// fires for a stream that has never had a row.
func (a *Alert) expectStream(now Moment) {
	if a.def.When == nil && len(a.def.Per) == 0 && len(a.keys) == 0 {
		a.hear(a.key(nil, true), now.Wall, Arrival{Moment: now})
	}
}
