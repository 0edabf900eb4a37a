package core

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/sync/spool"
)

const (
	// headStart is the share of a period's bytes that may be spent as it begins.
	headStart = 1.0 / 30
	// viewReserve is the share that raw rows leave unspent, for the next views.
	viewReserve = headStart / 2
	// longestSaving is the share that is enough for any file, so that a large one does not wait for ever.
	longestSaving = 0.25

	// What a network is expected to add to each wake-up and each file. What it really adds is charged afterwards.
	wakeUpOverhead, fileOverhead = 8000, 1000
)

// budget spreads upstream.budget over its period.
type budget struct {
	config.Budget
	// at is the budget's own clock, as of monotonic time mono. It follows a believed date
	// forward, and back only without credit, so that no time is credited twice.
	at   int64
	mono time.Duration
	// since is when used began to count: the start of the period, or of the budget.
	since, used int64
	// dated is 0 until at has been set by a trusted clock.
	dated int64
	// start and end bound the period.
	start, end int64
	// savedAt is at as of the last time that it was stored for its own sake.
	savedAt int64
}

func (b *budget) fields() []*int64 { return []*int64{&b.at, &b.since, &b.used, &b.dated} }

// budgetNow brings the budget up to date. It returns nil if there is none.
func (c *Core) budgetNow() *budget {
	b := &c.upstream.budget
	if b.Budget = c.env.Config.Upstream.Budget; b.Period == (config.Period{}) {
		return nil
	}
	if b.end == 0 {
		c.loadNumbers(budgetKey, b.fields()...)
		b.mono = c.now.Mono
		b.start, b.end = b.Period.Around(b.since)
	}
	passed := (c.now.Mono - b.mono).Truncate(time.Microsecond)
	b.at, b.mono = b.at+passed.Microseconds(), b.mono+passed
	if c.now.Trusted {
		b.follow(c.clock.belief, c.now.Wall)
		if b.dated == 0 {
			b.since, b.dated = b.at, 1
			b.start, b.end = b.Period.Around(b.at)
			c.saveNumbers(budgetKey, b.fields()...)
		}
	} else if b.at-b.savedAt > 10*row.Minute {
		// With no date to go by, a restart would forget the time that has been earned.
		b.savedAt = b.at
		c.saveNumbers(budgetKey, b.fields()...)
	}
	if b.at >= b.end {
		b.start, b.end = b.Period.Around(b.at)
		b.since, b.used = b.start, 0
	}
	return b
}

// follow leaves a leap alone until it is believed. If a believed one is undone, counting starts again on the true date, with any debt.
func (b *budget) follow(believed belief, wall int64) {
	date := cmp.Or(believed.date, wall)
	if b.dated != 0 && believed.rival == 0 && b.at-date > farStep {
		b.used = max(0, b.used-b.allowed()+b.share(headStart))
		b.at, b.since = date, date
		b.start, b.end = b.Period.Around(date)
	}
	b.at = max(b.at, date)
}

// spendBytes counts bytes on the wire against upstream.budget. It holds nothing back.
func (c *Core) spendBytes(n int64) {
	if b := c.budgetNow(); b != nil && n != 0 {
		b.used = max(0, b.used+n)
		c.saveNumbers(budgetKey, b.fields()...)
		c.commitSoon()
	}
}

func (b *budget) share(part float64) int64 { return int64(min(part*float64(b.Bytes), math.MaxInt64/2)) }

func (b *budget) allowed() int64 {
	return b.share(headStart + (1-headStart)*float64(b.at-b.since)/float64(b.end-b.start))
}

// need is how much must be unspent before something of that cost may go.
func (b *budget) need(cost int64, view bool) int64 {
	need := max(1, min(cost, b.share(longestSaving)))
	if !view {
		need += b.share(viewReserve)
	}
	return need
}

// waitFor returns how long it is until so much is unspent, or else until the period ends.
func (b *budget) waitFor(need int64) time.Duration {
	if b.used+need <= b.allowed() {
		return 0
	}
	part := min(1, (float64(b.used+need)/float64(b.Bytes)-headStart)/(1-headStart))
	at := min(b.end, b.since+int64(part*float64(b.end-b.start)))
	return max(time.Second, time.Duration(at-b.at)*time.Microsecond)
}

// costOf estimates what a file takes on the wire. The first of a wake-up pays for the connection.
func (c *Core) costOf(size int64, first bool) int64 {
	if url := strings.ToLower(c.env.Config.Upstream.URL); !strings.Contains(url, "://") || strings.HasPrefix(url, "file:") {
		return size
	}
	if size += size/16 + fileOverhead; first {
		size += wakeUpOverhead
	}
	return size
}

// affords reports whether a wake-up could send anything, and otherwise asks to be woken when it can.
func (c *Core) affords(views bool) bool {
	b, held := c.budgetNow(), c.upstream.held
	if b == nil {
		return true
	}
	next := spool.File{View: views}
	if held != nil && (held.View || !views) {
		next = *held
	}
	return c.reached(c.now.Mono + b.waitFor(b.need(c.costOf(next.Size, true), next.View)))
}

func (c *Core) budgetStatus() *report.Budget {
	b := c.budgetNow()
	if b == nil {
		return nil
	}
	return &report.Budget{Bytes: b.Bytes, UsedBytes: b.used, AllowedBytes: b.allowed(), PeriodEnds: time.UnixMicro(b.end).UTC()}
}

// waitingForBudget says what the budget is too short for, if anything. views says whether any has news.
func (c *Core) waitingForBudget(views bool) string {
	b := c.budgetNow()
	if b == nil {
		return ""
	}
	next := spool.File{View: views}
	if queue := c.spool.Queue(); len(queue) > 0 {
		next = queue[0]
	}
	if b.waitFor(b.need(c.costOf(next.Size, true), next.View)) == 0 {
		return ""
	}
	if next.View {
		return "upstream.budget, which is too short even for views"
	}
	return "upstream.budget, which is too short for raw rows"
}
