package planner

import (
	"cmp"
	"time"

	"github.com/crocoedge/crocoedge/internal/order"
)

// MaxPassedOver is how many turns in a row work gives up to more urgent work before it takes one.
const MaxPassedOver = 7

// Urgency ranks due work. Times are on any one clock.
type Urgency struct {
	High bool
	// Deadline is when the work should be done, and Work how long it should take.
	Deadline, Work time.Duration
}

// Compare puts high priority first, and then the earlier deadline.
func (u Urgency) Compare(other Urgency) int {
	switch {
	case u.High == other.High:
		return cmp.Compare(u.Deadline, other.Deadline)
	case u.High:
		return -1
	}
	return 1
}

// Parties sorts tasks by urgency, and cuts them into runs that are done together, and so end together.
// A run has one priority, and takes in no task that would make it miss a deadline which it could meet.
func Parties[T any](tasks []T, now time.Duration, urgency func(T) Urgency) (parties [][]T) {
	order.Stable(tasks, func(a, b T) int { return urgency(a).Compare(urgency(b)) })
	for len(tasks) > 0 {
		first, size := urgency(tasks[0]), 1
		for now += first.Work; size < len(tasks); size++ {
			next := urgency(tasks[size])
			if next.High != first.High || now <= first.Deadline && now+next.Work > first.Deadline {
				break
			}
			if now > first.Deadline && now+next.Work <= next.Deadline {
				first = next // Those before it are late in any case.
			}
			now += next.Work
		}
		parties, tasks = append(parties, tasks[:size:size]), tasks[size:]
	}
	return parties
}
