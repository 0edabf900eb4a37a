package core

import (
	"fmt"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/planner"
	"github.com/crocoedge/crocoedge/internal/report"
)

const (
	servicePrefix = "service/"
	// grace is how late a refresh may be before it counts as missed.
	grace = 5 * time.Second
)

// missCause says why a refresh was late. The numbers are stored.
type missCause = int64

const (
	missedForPower missCause = iota + 1
	missedForCPU
	missedForOtherWork
	missedForFailure
	missedForHeldBlocks
	missedForOwnWork
	missedForSleep
)

var missCauses = map[missCause]string{
	missedForPower: "the power tier", missedForCPU: "a busy or hot CPU", missedForOtherWork: "other work",
	missedForFailure: "a failure", missedForHeldBlocks: "blocks that devices held", missedForOwnWork: "the refresh's own work",
	missedForSleep: "the gateway being asleep or held up",
}

// service is how a view stands with its deadline.
type service struct {
	// owed is set from when the view falls due until it is refreshed, which should be by deadline.
	owed     bool
	deadline time.Duration
	// adoptedAt is when the view got its contents. No deadline is earlier, since rows that it folds again were not late.
	adoptedAt time.Duration
	// lead is how long before its interval ends the refresh starts. It holds up to leadRows pending rows.
	lead     time.Duration
	leadRows int64
	// urgency ranks the refresh that is on its way, in job.
	urgency planner.Urgency
	job     *job

	// These are stored. counted is 1 from a miss until the next refresh, so that it counts once.
	missed, cause, missedAt, counted int64
}

func (v *view) serviceFields() []*int64 {
	s := &v.service
	return []*int64{&s.missed, &s.cause, &s.missedAt, &s.counted, &v.times.declined}
}

func (c *Core) saveService(v *view) {
	c.saveNumbers(keyOf(servicePrefix, v.def.Name), v.serviceFields()...)
	c.commitSoon()
}

// latestStartReached reports whether a refresh must begin, to be done by the end of the view's interval.
func (c *Core) latestStartReached(v *view) bool {
	s, interval := &v.service, longestWait(v.def.Refresh)
	if interval == Never || v.waitingSince == Never {
		return false
	}
	// A replay's clock stands still while it works.
	if rows := v.pendingRows(); rows > s.leadRows && c.env.Role == Live {
		s.lead, s.leadRows = planner.Lead(c.predictedWork(v), interval), rows+rows/8+256
	}
	c.agenda.pullFrom = min(c.agenda.pullFrom, v.pullFrom())
	return c.reached(v.waitingSince + interval - s.lead)
}

// owe sets the deadline of a view that is due: the end of its interval, or else as soon as the work can be done.
func (c *Core) owe(v *view) {
	s := &v.service
	if s.owed {
		return
	}
	work := c.predictedWork(v)
	s.owed, s.deadline = true, c.now.Mono+2*work
	if came := v.times.came; came != 0 {
		s.deadline = c.monoOf(came) + 2*work
	}
	if interval := longestWait(v.def.Refresh); interval != Never && v.waitingSince != Never {
		s.deadline = min(s.deadline, v.waitingSince+interval)
	}
	s.deadline = max(s.deadline, s.adoptedAt+2*work)
	if c.now.Mono >= s.deadline+grace && c.Allows(v.work()) && v.failure.count == 0 && !v.locked {
		c.miss(v, missedForSleep)
	}
}

func (c *Core) urgencyOf(v *view) planner.Urgency {
	u := planner.Urgency{High: v.def.HighPriority, Deadline: v.service.deadline + grace, Work: c.predictedWork(v)}
	if !v.service.owed {
		u.Deadline = c.now.Mono + u.Work + grace
	}
	return u
}

// watchDeadline reports a view that is still not refreshed when its deadline has passed.
func (c *Core) watchDeadline(v *view) {
	if s := &v.service; s.owed && s.counted == 0 && c.reached(s.deadline+grace) {
		c.miss(v, c.causeOfDelay(v))
	}
}

func (c *Core) causeOfDelay(v *view) missCause {
	switch j := v.service.job; {
	case v.failure.count > 0:
		return missedForFailure
	case j != nil && j.turns > c.turns-j.began-j.turns:
		return missedForOwnWork
	case v.planned || v.locked:
		return missedForOtherWork
	case !c.Allows(v.work()):
		return missedForPower
	case v.postponement.active:
		return missedForCPU
	case v.heldRows() > 0:
		return missedForHeldBlocks
	}
	return missedForOtherWork
}

func (c *Core) miss(v *view, cause missCause) {
	s := &v.service
	if s.counted != 0 {
		return
	}
	s.missed, s.cause, s.counted = s.missed+1, cause, 1
	s.missedAt = c.now.Wall - (c.now.Mono - s.deadline).Microseconds()
	c.saveService(v)
	c.warn("a view missed its deadline", v.def.Name, func() []any { return []any{"view", v.def.Name, "cause", missCauses[cause]} })
}

// served follows a refresh that succeeded.
func (c *Core) served(v *view) {
	s := &v.service
	if s.owed && c.now.Mono >= s.deadline+grace {
		c.miss(v, c.causeOfDelay(v))
	}
	if s.owed, s.lead, s.leadRows = false, 0, 0; s.counted != 0 && v.heldRows() == 0 {
		s.counted = 0
		c.saveService(v)
	}
	v.times.served, v.times.came = max(v.times.served, v.times.came), 0
}

func (s *service) addTo(status *report.ViewStatus) {
	status.MissedDeadlines, status.LastMissed, status.MissedBecause = s.missed, timeIf(s.missed > 0, s.missedAt), missCauses[s.cause]
}

func (c *Core) explainService(v *view) string {
	s, line := &v.service, "service: normal priority"
	if v.def.HighPriority {
		line = "service: high priority"
	}
	if interval := longestWait(v.def.Refresh); interval != Never && v.waitingSince != Never && c.behind(v) {
		if left := (v.waitingSince + interval - s.lead - c.now.Mono).Round(time.Second); left > 0 {
			line += fmt.Sprintf(", starts within %s", left)
		}
	}
	if s.missed == 0 {
		return line + ", no deadline missed"
	}
	return fmt.Sprintf("%s, deadlines missed: %d, the last at %s because of %s",
		line, s.missed, time.UnixMicro(s.missedAt).UTC().Format(time.RFC3339), missCauses[s.cause])
}
