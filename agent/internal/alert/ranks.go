package alert

import (
	"iter"
	"slices"
	"sort"
)

// run is the ranks from one up to, but not including, another.
type run struct{ from, to int32 }

func only(rank int32) run { return run{rank, rank + 1} }

// ranks is a set of a group's members, as sorted runs that do not touch. Members are ranked so
// that those in the same state are mostly neighbours, and thousands take one run.
type ranks []run

// after returns the index of the first run that ends after a rank.
func (s ranks) after(rank int32) int {
	return sort.Search(len(s), func(i int) bool { return s[i].to > rank })
}

func (s ranks) has(rank int32) bool { return s.meets(only(rank)) }

func (s ranks) meets(r run) bool {
	_, found := s.firstIn(r)
	return found
}

func (s ranks) firstIn(r run) (rank int32, found bool) {
	i := s.after(r.from)
	if i == len(s) {
		return 0, false
	}
	rank = max(s[i].from, r.from)
	return rank, rank < r.to
}

func (s ranks) within(r run) bool {
	return len(s) == 0 || s[0].from >= r.from && s[len(s)-1].to <= r.to
}

func (s ranks) all() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for _, r := range s {
			for rank := r.from; rank < r.to; rank++ {
				if !yield(rank) {
					return
				}
			}
		}
	}
}

// inside returns a copy of the part that lies in r.
func (s ranks) inside(r run) (part ranks) {
	for i := s.after(r.from); i < len(s) && max(s[i].from, r.from) < r.to; i++ {
		part = append(part, run{max(s[i].from, r.from), min(s[i].to, r.to)})
	}
	return part
}

func (s *ranks) add(runs ...run) {
	for _, r := range runs {
		first := s.after(r.from - 1)
		last := first
		for ; last < len(*s) && (*s)[last].from <= r.to; last++ {
			r = run{min(r.from, (*s)[last].from), max(r.to, (*s)[last].to)}
		}
		*s = slices.Replace(*s, first, last, r)
	}
}

func (s *ranks) remove(r run) {
	if !s.meets(r) {
		return
	}
	first := s.after(r.from)
	last := first
	for last < len(*s) && (*s)[last].from < r.to {
		last++
	}
	left := make([]run, 0, 2)
	if from := (*s)[first].from; from < r.from {
		left = append(left, run{from, r.from})
	}
	if to := (*s)[last-1].to; to > r.to {
		left = append(left, run{r.to, to})
	}
	*s = slices.Replace(*s, first, last, left...)
}

// take removes the part that lies in r, and returns it.
func (s *ranks) take(r run) ranks {
	part := s.inside(r)
	if part != nil {
		s.remove(r)
	}
	return part
}
