package aggfunc

import (
	"math"

	"github.com/crocoedge/crocoedge/ivm/internal/exact"
)

// ModerateMax is a size of number from which no count of them makes a variance overflow.
const ModerateMax = 1e100

// Moderate reports whether a call may be a statistic, and every number in a group's moments is of about ModerateMax at most.
func Moderate(calls []State, call int, group int32) (moderate bool) {
	switch calls[call].(type) {
	case *moments, borrowed:
		for _, state := range calls {
			if m, ok := state.(*moments); ok {
				if moderate = m.moderate(group); !moderate {
					break
				}
			}
		}
	}
	return moderate
}

func (m *moments) moderate(g int32) bool {
	if m.Count(g) == 0 {
		return true
	}
	s := m.sampleOf(g)
	for i := range s.variables {
		mean := exact.Ratio(s.Sum(i), &s.Count, s.Exponent)
		if s.odd(i, i) || !(math.Abs(mean) <= ModerateMax && s.deviations(i, i, 1) <= ModerateMax*ModerateMax) {
			return false
		}
	}
	return true
}
