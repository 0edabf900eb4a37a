package sparkplug

import (
	"slices"
	"time"
)

// sequence follows a node's seq, which wraps after 255.
type sequence struct {
	started bool
	next    uint8
	// gaps are in the order in which they opened.
	gaps []gap
	// strayed means that the last number, stray, lay behind next.
	strayed bool
	stray   uint8
}

// gap is a number that was skipped, and counts as missed if it has not come by due.
type gap struct {
	seq uint8
	due time.Duration
}

// see notes a number, and returns how many gaps the counter has now lapped.
func (s *sequence) see(seq uint8, now time.Duration) (missed int) {
	if !s.started {
		s.started, s.next = true, seq
	}
	ahead := seq - s.next
	if i := slices.IndexFunc(s.gaps, func(g gap) bool { return g.seq == seq }); i >= 0 && ahead > 0 {
		s.gaps = slices.Delete(s.gaps, i, i+1)
		return 0
	}
	// A number that lies behind is a repeat or very late, unless the one after it confirms a jump.
	jumped := s.strayed && seq == s.stray+1 && ahead > 0
	if s.strayed, s.stray = ahead >= 128 && !jumped, seq; s.strayed {
		return 0
	}
	missed = s.close(func(g gap) bool { return g.seq-s.next <= ahead })
	for ; s.next != seq; s.next++ {
		if !jumped || s.next != seq-1 {
			s.gaps = append(s.gaps, gap{s.next, now + reorderTimeout})
		}
	}
	s.next++
	return missed
}

func (s *sequence) close(which func(gap) bool) int {
	before := len(s.gaps)
	s.gaps = slices.DeleteFunc(s.gaps, which)
	return before - len(s.gaps)
}

// early is a message that came while its node had no birth, and may have overtaken it.
type early struct {
	seq uint8
	at  time.Duration
	// device is set for a DBIRTH.
	device string
}

const maxEarly = 16

// restart begins at the seq of an NBIRTH. It returns the devices whose births overtook that one.
func (s *sequence) restart(p *payload, before []early, now time.Duration) (devices []string) {
	*s = sequence{started: p.hasSeq, next: p.seq + 1}
	for s.started {
		i := slices.IndexFunc(before, func(e early) bool { return e.seq == s.next && now-e.at < reorderTimeout })
		if i < 0 {
			break
		}
		if s.next++; before[i].device != "" {
			devices = append(devices, before[i].device)
		}
	}
	return devices
}
