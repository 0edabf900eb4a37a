package unseen

import (
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
)

// The most rows in each cell is an integer programme. In its place, one claim that covers
// a cell pays for it, and all the cells of a payer share its allowance. Any choice of
// payers is sound. The tightest are best for sums, and the fewest for counts.

// nobody is the payer of a cell whose rows have no limit.
const nobody = -1

// allowance returns the most rows that a claim allows in some cells together.
func (s *Stream) allowance(payer int, cells []cell, chosen func(int) bool) int64 {
	if payer == nobody || s.Claims[payer].Period == 0 {
		return ranges.Many
	}
	first, last := int64(math.MaxInt64), int64(math.MinInt64)
	for i, c := range cells {
		if times := c.cols[s.TimeColumn]; chosen(i) {
			first, last = min(first, times.Low.I), max(last, times.High.I)
		}
	}
	claim := s.Claims[payer]
	started := Interval(last, claim.Period) - Interval(first, claim.Period) + 1
	if claim.MaxRows > ranges.Many/started {
		return ranges.Many
	}
	return claim.MaxRows * started
}

// payTightest gives each cell to the claim that allows it the fewest rows.
func (s *Stream) payTightest(cells []cell) []int {
	payers := slices.Repeat([]int{nobody}, len(cells))
	for i, c := range cells {
		least := int64(ranges.Many)
		for _, claim := range c.claims {
			if rows := s.allowance(claim, cells[i:i+1], func(int) bool { return true }); rows < least {
				payers[i], least = claim, rows
			}
		}
	}
	return payers
}

// payBroadest lets the claim that covers the most unpaid cells pay for them all, until none is left.
func (s *Stream) payBroadest(cells []cell) []int {
	payers := slices.Repeat([]int{nobody}, len(cells))
	unpaid := func(claim int) func(int) bool {
		return func(i int) bool { return payers[i] == nobody && slices.Contains(cells[i].claims, claim) }
	}
	for {
		best, most, least := nobody, 0, int64(ranges.Many)
		for claim, covered := range s.unpaidByClaim(cells, payers) {
			if covered == 0 || covered < most {
				continue
			}
			if rows := s.allowance(claim, cells, unpaid(claim)); rows < least || covered > most && rows < ranges.Many {
				best, most, least = claim, covered, rows
			}
		}
		if best == nobody {
			return payers
		}
		for i := range cells {
			if unpaid(best)(i) {
				payers[i] = best
			}
		}
	}
}

func (s *Stream) unpaidByClaim(cells []cell, payers []int) []int {
	counts := make([]int, len(s.Claims))
	for i, c := range cells {
		for _, claim := range c.claims {
			if payers[i] == nobody {
				counts[claim]++
			}
		}
	}
	return counts
}
