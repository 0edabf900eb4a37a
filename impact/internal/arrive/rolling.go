package arrive

import (
	"math"

	"github.com/crocoedge/crocoedge/impact/internal/pairing"
	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// Rolling is a rolling window. As time passes, stored rows that the bound passes are changes too.
type Rolling struct {
	picker
	node  *plan.Rolling
	ahead ivm.Ahead
	needs []bool
	value *expr.Program
	// leaves is set if a row matches until the bound passes it, and not from then on.
	leaves bool

	now   int64
	limit ivm.Limit
	bound row.Value
	// waiting holds the changes that came and went while the bound had yet to pass them. Their least value is first.
	waiting [2]ranges.Box
	first   row.Value
	// storedDue and waitingDue are when the bound passes the next row of each kind, or 0 if that is not worked out.
	storedDue, waitingDue int64

	values []row.Value
	cols   []ranges.Range
	out    Sink
}

// NewRolling returns the operator of a node, of whose columns out reads those in needs.
func NewRolling(n *plan.Rolling, ahead ivm.Ahead, needs []bool, out Sink) *Rolling {
	return &Rolling{
		picker: picker{kept: row.NewBatch(n.Schema())}, node: n, ahead: ahead, needs: needs, value: expr.Compile(n.Value),
		leaves: n.Op[0] == '>', cols: make([]ranges.Range, 0, len(needs)), out: out,
	}
}

// Reset follows a refresh at some time.
func (r *Rolling) Reset(now int64) {
	r.now, r.limit, r.storedDue = now, r.ahead.Stored(), 0
	r.bound = r.ahead.Bound(r.limit)
	r.forgetWaiting()
}

func (r *Rolling) forgetWaiting() {
	r.waiting[0].Empty()
	r.waiting[1].Empty()
	r.first, r.waitingDue = row.Value{}, math.MaxInt64
}

func (r *Rolling) passed(v row.Value) bool {
	order := row.Compare(v, r.bound)
	return !r.bound.IsNull() && (order < 0 || order == 0 && (r.node.Op == ">" || r.node.Op == "<="))
}

func (r *Rolling) wait(v row.Value, goes bool) *ranges.Box {
	if row.Compare(v, r.first) < 0 {
		r.first, r.waitingDue = v, 0
	}
	if goes {
		return &r.waiting[1]
	}
	return &r.waiting[0]
}

func (r *Rolling) Rows(b *row.Batch) {
	values, _ := r.value.Eval(b)
	for i, weight := range b.Weights {
		v := values.Value(i)
		if v.IsNull() {
			continue
		}
		passed := r.passed(v)
		if !passed {
			r.values = pairing.Masked(b, i, r.needs, r.values)
			r.wait(v, weight < 0).AbsorbRow(r.values, max(weight, -weight))
		}
		if passed != r.leaves {
			r.picks = append(r.picks, int32(i))
		}
	}
	r.send(b, r.out.Rows)
}

func (r *Rolling) Box(box ranges.Box, goes bool) {
	v, mayFault := ranges.Eval(r.node.Value, box.Cols)
	if !v.Values {
		return
	}
	somePassed, allPassed := v.Low.IsNull() || r.passed(v.Low), !v.High.IsNull() && r.passed(v.High)
	if !allPassed {
		least := v.Low
		if somePassed {
			least = r.bound
		}
		r.wait(least, goes).Absorb(box)
	}
	if r.leaves && allPassed || !r.leaves && !somePassed {
		return
	}
	if somePassed != allPassed || v.Null || mayFault {
		box.Rows.Low = 0
	}
	r.out.Box(box, goes)
}

// Advance sends on what a refresh at a later time would change.
func (r *Rolling) Advance(now int64) {
	limit := max(r.limit, r.ahead.LimitAt(now))
	if r.now = max(r.now, now); limit == r.limit {
		return
	}
	before := r.limit
	if r.limit, r.bound = limit, r.ahead.Bound(limit); r.storedDue <= now {
		r.passStored(before)
	}
	if !r.passed(r.first) && !r.first.IsNull() {
		return
	}
	for kind, box := range r.waiting {
		if box.Rows.Low = 0; box.Rows.High > 0 {
			r.out.Box(box, r.leaves == (kind == 0))
		}
	}
	r.forgetWaiting()
}

func (r *Rolling) passStored(before ivm.Limit) {
	r.kept.Truncate(0)
	r.storedDue = 0
	r.ahead.After(before, r.blank(), func(v row.Value, values []row.Value, weight int64) bool {
		if !r.passed(v) {
			return false
		}
		if r.leaves {
			weight = -weight
		}
		if r.kept.AppendRow(values, weight); r.kept.Len() == row.BatchRows {
			r.out.Rows(r.kept)
			r.kept.Truncate(0)
		}
		return true
	})
	if r.kept.Len() > 0 {
		r.out.Rows(r.kept)
	}
}

func (r *Rolling) blank() []row.Value {
	r.values = append(r.values[:0], make([]row.Value, len(r.needs))...)
	return r.values
}

// NextChange returns a time before which Advance sends nothing.
func (r *Rolling) NextChange() int64 {
	if r.storedDue == 0 {
		r.storedDue = math.MaxInt64
		r.ahead.After(r.limit, r.blank(), func(v row.Value, _ []row.Value, _ int64) bool {
			r.storedDue = r.ahead.When(v, r.now)
			return false
		})
	}
	if r.waitingDue == 0 {
		r.waitingDue = r.ahead.When(r.first, r.now)
	}
	return min(r.storedDue, r.waitingDue)
}
