package deltastore

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const maxLosses = 100

// Loss is one finding of damage.
type Loss struct {
	// If records went, they lay in [From, To).
	From, To uint64
	// What went came between these arrival times, those of the records around it. Zero is not known.
	After, Before int64
	// State means that keys may have gone back to older values.
	State bool

	text             string
	unsettled, taken bool
}

func (l Loss) String() string {
	const layout = "2006-01-02T15:04:05Z"
	after, before := min(l.After, l.Before), max(l.After, l.Before) // the clock may have stepped back
	switch {
	case l.After == 0 && l.Before == 0:
		return l.text
	case l.Before == 0:
		return l.text + " (after " + time.UnixMicro(l.After).UTC().Format(layout) + ")"
	}
	end := time.UnixMicro(before).Add(time.Second - 1).UTC().Format(layout)
	if l.After == 0 {
		return l.text + " (before " + end + ")"
	}
	return l.text + " (between " + time.UnixMicro(after).UTC().Format(layout) + " and " + end + ")"
}

// Lost describes the latest hundred findings of damage in the store's life,
// oldest first. Damage to an older file is found when it is read.
func (s *Store) Lost() []string {
	var texts []string
	for _, l := range s.manifest.losses {
		texts = append(texts, l.String())
	}
	return texts
}

// TakeUnsettled returns the losses whose consequences the caller has yet to draw. They are settled
// by the next commit; without one, the next run gets them again. One with no end in time gets now.
func (s *Store) TakeUnsettled(now int64) (losses []Loss) {
	m := &s.manifest
	for i := range m.losses {
		if l := &m.losses[i]; l.unsettled && !l.taken {
			l.Before, l.taken = cmp.Or(l.Before, now), true
			losses, s.settling, s.outbox.changed = append(losses, *l), true, true
		}
	}
	m.unsettled = false
	return losses
}

// HasUnsettled reports whether TakeUnsettled would give anything.
func (s *Store) HasUnsettled() bool { return s.manifest.unsettled }

// settle follows a commit.
func (s *Store) settle() {
	m := &s.manifest
	for i := range m.losses {
		if l := &m.losses[i]; l.unsettled && l.taken {
			l.unsettled, m.unsaved = false, true
		}
	}
	s.settling = false
	s.saveLosses()
}

// Note adds a finding of the caller's own, unless one has the same text.
func (s *Store) Note(l Loss, text string) {
	l.text = text
	s.noteLoss(l)
	s.saveLosses()
}

// noteLoss remembers a loss, once. It does not save the manifest.
func (s *Store) noteLoss(found Loss) {
	m := &s.manifest
	same := func(l Loss) bool { return l.text == found.text }
	if slices.ContainsFunc(m.losses, same) {
		return
	}
	found.unsettled = true
	if !s.onlyLooking {
		m.losses, m.unsaved, m.unsettled = append(m.losses, found), true, true
		m.losses = m.losses[max(0, len(m.losses)-maxLosses):]
	}
	if len(s.findings.losses) < maxLosses && !slices.ContainsFunc(s.findings.losses, same) {
		s.findings.losses = append(s.findings.losses, found)
	}
}

func (s *Store) noteDamage(format string, args ...any) {
	s.noteLoss(Loss{text: fmt.Sprintf(format, args...)})
}

// noteLostRecords remembers whatever part of [from, to) is not yet known to be lost.
func (s *Store) noteLostRecords(f file, from, to uint64) {
	if from >= to {
		return
	}
	for _, l := range s.manifest.losses {
		if l.From < to && from < l.To {
			s.noteLostRecords(f, from, l.From)
			s.noteLostRecords(f, l.To, to)
			return
		}
	}
	s.suspect(f)
	s.noteLoss(Loss{
		From: from, To: to, After: s.arrivalBefore(from), Before: s.arrivalFrom(to),
		text: fmt.Sprintf("records %d to %d are lost: %s is damaged, or the file after it is missing", from, to-1, f.name()),
	})
}

// saveLosses stores new findings if it can, and salvages the files that they are about. If not, the next commit does.
func (s *Store) saveLosses() {
	if s.lock == nil || s.manifest.unsaved && s.saveManifest() != nil {
		return
	}
	s.salvageSuspects()
}

// arrivalBefore returns the arrival of the last readable record before a position, or zero.
func (s *Store) arrivalBefore(position uint64) (arrival int64) {
	for _, g := range slices.Backward(s.segments) {
		// Mostly an entry ends right there.
		for _, end := range []uint64{position, 0} {
			if g.first() >= position {
				break
			}
			found := false
			s.eachEntry(g, end, func(w *window) bool {
				if w.end() <= position {
					arrival, found = w.slots[len(w.slots)-1].arrival, true
				}
				return w.end() < position
			})
			if found {
				return arrival
			}
		}
	}
	return s.manifest.trimmedArrival
}

// arrivalFrom returns the arrival of the first readable record of an entry from a position on, or zero.
func (s *Store) arrivalFrom(position uint64) (arrival int64) {
	found := false
	for _, g := range s.segments {
		s.eachEntry(g, position+1, func(w *window) bool {
			arrival, found = w.slots[0].arrival, true
			return false
		})
		if found {
			break
		}
	}
	return arrival
}

// eachEntry visits the readable entries that have records and do not end before a position.
func (s *Store) eachEntry(g segment, end uint64, visit func(*window) bool) {
	var w window
	_ = g.each(logKey(end, 0), func(key, body []byte) bool { // a time that cannot be read is not known
		e, ok := parseLogEntry(key, body)
		w.reset()
		w.first = e.first
		return !ok || e.first == e.end || !w.add(e, &s.topics) || visit(&w)
	})
}
