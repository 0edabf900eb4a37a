package core

import (
	"math"
	"time"

	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// roster spares the schedule a look at every member of a family in every round. A member's
// verdict stands until it gets rows, a deadline or a row count is reached, or the core is stirred.
type roster struct {
	// stirs is the core's count at the last look at all members, and 0 before the first.
	stirs uint64
	// The next is at time until, or once the source has more than rowLimit rows.
	until    time.Duration
	rowLimit int64
	// touched are to be looked at in the next round, and idle, which were refreshed last, once any row comes.
	touched, idle []*view
}

// stir follows any event, other than rows arriving, that may change whether a view is due.
func (c *Core) stir() { c.stirs++ }

func (r *roster) touch(v *view) {
	if !v.touched {
		v.touched, r.touched = true, append(r.touched, v)
	}
}

// rowsCame makes rows that came since a monotonic time pending for every member.
func (r *roster) rowsCame(since time.Duration) {
	for _, v := range r.idle {
		v.waitingSince, v.idle = min(v.waitingSince, since), false
		r.touch(v)
	}
	r.idle = r.idle[:0]
}

// planFamily looks at the members whose verdict may have changed.
func (c *Core) planFamily(f *family) {
	if f.stirs != c.stirs || c.now.Mono >= f.until || f.source.counts.rows > f.rowLimit {
		f.stirs, f.until, f.rowLimit = c.stirs, Never, math.MaxInt64
		for _, member := range f.router.Members {
			f.touch(f.views[member])
		}
	}
	others := c.wake
	c.wake = f.until
	for _, v := range f.touched {
		c.planView(v)
	}
	for _, v := range f.touched {
		f.enrol(v)
	}
	f.touched, f.until, c.wake = f.touched[:0], c.wake, min(others, c.wake)
}

// enrol notes what would change the verdict that a member has just had.
func (r *roster) enrol(v *view) {
	v.touched = false
	r.limitRows(v, v.def.Refresh)
}

// renew follows each change of a member's contents, after which its wait starts anew.
func (r *roster) renew(v *view) {
	if r.touch(v); !v.idle {
		v.idle, r.idle = true, append(r.idle, v)
	}
}

func (r *roster) limitRows(v *view, condition *catalog.Refresh) {
	if condition == nil {
		return
	}
	if left := condition.Rows - v.pendingRows() - v.heldRows(); condition.Kind == catalog.RefreshPending && left >= 0 {
		r.rowLimit = min(r.rowLimit, v.inputRows()+min(left, math.MaxInt32))
	}
	for _, part := range condition.Parts {
		r.limitRows(v, part)
	}
}
