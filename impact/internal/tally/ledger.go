package tally

import (
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

const (
	// piecesMax is the most groups that one box is followed into, one by one.
	piecesMax = 16
	// regionsMax is the most key ranges that are kept apart.
	regionsMax = 8
	// partialsMax is the most calls' stored states that are kept.
	partialsMax = 2048
	// None is the id or slot of a group that has none.
	None = -1
)

// Ledger holds what waits for an aggregate. A slot stands either for one group or
// for a region: rows that may go to any group in a range of keys.
type Ledger struct {
	// Touched, if set, hears of each change to a slot, and whether that is a group's.
	Touched func(slot int32, group bool)

	node      *plan.Aggregate
	arguments []*expr.Expr
	stored    ivm.Groups
	rules     []rule
	// sure has the calls that AddWhole can add to, and steady counts those that never fail.
	sure   []sureCall
	steady int

	slots []slot
	// slotAfter has one more than the slot of each stored group with a low id, or 0. slotOf has the other groups'.
	slotAfter []int32
	slotOf    map[string]int32
	// newGroups counts the slots of groups that are not stored. It never passes newGroupsMax.
	newGroups, newGroupsMax int
	regions                 []region
	// overflow is the region for groups past newGroupsMax. It never feeds a stored or tracked group.
	overflow region

	// partials has, for the first slots, each call's stored state once it has been read. Until then it is Failed.
	partials []ivm.Partial

	key       []byte
	rowSlots  []int32
	feeding   []int32
	projected []ranges.Range
}

type slot struct {
	key    string
	id     int32
	region bool
	rows   traffic
}

type sureCall struct {
	sureRule
	// column is the input column that is the argument, or None for count(*).
	column int
}

type region struct {
	slot int32
	keys []ranges.Range
}

// Options describe a ledger's input.
type Options struct {
	// NewGroupsMax is the most groups that are tracked one by one though they are not stored.
	NewGroupsMax int
	// Retracts must be set if rows may go.
	Retracts bool
	// Unrounded, if set, is the aggregate's entry in an ivm.Outline.
	Unrounded []int
}

// NewLedger returns an empty ledger for an aggregate whose state is stored.
func NewLedger(node *plan.Aggregate, stored ivm.Groups, o Options) *Ledger {
	l := &Ledger{node: node, arguments: ivm.Arguments(node).Exprs, stored: stored, newGroupsMax: o.NewGroupsMax}
	unrounded := make([]int, len(node.Calls))
	copy(unrounded, o.Unrounded)
	for c, call := range node.Calls {
		l.addRule(newRule(call, o.Retracts, unrounded[c]), &call, unrounded[c] == 0)
	}
	l.Reset()
	return l
}

func (l *Ledger) addRule(r rule, call *plan.Call, exact bool) {
	if l.rules = append(l.rules, r); neverFails(r) {
		l.steady++
	}
	switch sure, ok := r.(sureRule); {
	case !ok || !exact || ivm.CallWidth(call) != len(call.Args):
	case len(call.Args) == 0:
		l.sure = append(l.sure, sureCall{sure, None})
	case len(call.Args) == 1 && call.Args[0].Kind == expr.KindColumn:
		l.sure = append(l.sure, sureCall{sure, call.Args[0].Column})
	}
}

// Reset forgets everything that was added.
func (l *Ledger) Reset() {
	if l.slotOf == nil || len(l.slots) > keptSlots {
		l.slotOf, l.slotAfter = map[string]int32{}, nil
	} else {
		// Deleting costs what was touched, where clear would cost the most that ever was.
		for _, s := range l.slots {
			if !s.region && listed(s.id) {
				l.slotAfter[s.id] = 0
			} else {
				delete(l.slotOf, s.key)
			}
		}
	}
	l.resize(0)
	l.partials = l.partials[:0]
	l.newGroups, l.regions, l.overflow = 0, l.regions[:0], region{slot: None}
}

func (l *Ledger) resize(slots int) {
	l.slots = resized(l.slots, slots)
	for _, r := range l.rules {
		r.resize(slots)
	}
}

func (l *Ledger) newSlot(s slot) int32 {
	at := len(l.slots)
	l.resize(at + 1)
	l.slots[at] = s
	return int32(at)
}

// listed reports whether a group's slot is in slotAfter.
func listed(id int32) bool { return id >= 0 && id < keptSlots }

// lookUp places the group with l.key.
func (l *Ledger) lookUp() Group {
	if len(l.slotOf) > 0 {
		if at, ok := l.slotOf[string(l.key)]; ok {
			return Group{l.slots[at].id, at}
		}
	}
	id, ok := l.stored.Find(l.key)
	switch {
	case !ok:
		return Group{None, None}
	case int(id) < len(l.slotAfter):
		return Group{id, l.slotAfter[id] - 1}
	}
	return Group{id, None}
}

// find returns the slot of the group with l.key, or None if there is no room for it.
func (l *Ledger) find() int32 {
	g := l.lookUp()
	if g.Slot != None {
		return g.Slot
	}
	s := slot{id: g.ID}
	if g.ID != None {
		s.key = l.stored.Key(g.ID)
	} else if l.newGroups < l.newGroupsMax {
		s.key = string(l.key)
		l.newGroups++
	} else {
		return None
	}
	at := l.newSlot(s)
	if listed(g.ID) {
		l.slotAfter = resized(l.slotAfter, max(len(l.slotAfter), int(g.ID)+1))
		l.slotAfter[g.ID] = at + 1
	} else {
		l.slotOf[s.key] = at
	}
	return at
}

func (l *Ledger) count(at int32, rows ranges.Count, goes bool) {
	s := &l.slots[at]
	if s.rows.add(rows, goes); l.Touched != nil {
		l.Touched(at, !s.region)
	}
}

// AddRows adds rows of ivm.Arguments.
func (l *Ledger) AddRows(b *row.Batch) {
	keys, args := b.Cols[:len(l.node.Keys)], b.Cols[len(l.node.Keys):]
	l.rowSlots = l.rowSlots[:0]
	for i, weight := range b.Weights {
		l.key = ivm.AppendKey(l.key[:0], keys, i)
		at, rows := l.find(), ranges.Exactly(max(weight, -weight))
		if l.rowSlots = append(l.rowSlots, at); at != None {
			l.count(at, rows, weight < 0)
			continue
		}
		l.projected = l.projected[:0]
		for c := range b.Cols {
			l.projected = append(l.projected, ranges.Point(b.Cols[c].Value(i)))
		}
		l.addToRegion(&l.overflow, ranges.Box{Rows: rows, Cols: l.projected}, weight < 0)
	}
	for c, r := range l.rules {
		n := ivm.CallWidth(&l.node.Calls[c])
		r.addRows(l.rowSlots, args[:n], b.Weights)
		args = args[n:]
	}
}

// AddBox adds a box of rows that come to the aggregate's input, or go from it.
func (l *Ledger) AddBox(input ranges.Box, goes bool) {
	if input.Rows.High > 0 {
		l.route(input, goes, piecesMax)
	}
}

// AddWhole is a short cut for AddBox, for a block of the aggregate's input that falls
// in one group, if all keys and arguments are its columns. It reports whether it applied.
func (l *Ledger) AddWhole(s *row.Summary, schema row.Schema) bool {
	if len(l.sure) < len(l.rules) || s.Rows <= 0 || s.Rows >= ranges.Many || len(s.Cols) < len(schema) || !l.setKey(s, schema) {
		return false
	}
	checked := None
	for _, call := range l.sure {
		if c := call.column; c != None && c != checked {
			if checked = c; !hasFiniteValues(&s.Cols[c], schema[c].Type, s.Rows) {
				return false
			}
		}
	}
	at := l.find()
	if at == None {
		return false
	}
	l.count(at, ranges.Exactly(s.Rows), false)
	for _, call := range l.sure {
		if call.column == None {
			call.addSure(at, s.Rows, nil)
		} else {
			call.addSure(at, s.Rows-s.Cols[call.column].Nulls, &s.Cols[call.column])
		}
	}
	return true
}

func (l *Ledger) setKey(s *row.Summary, schema row.Schema) bool {
	l.key = l.key[:0]
	for _, key := range l.node.Keys {
		if key.Kind != expr.KindColumn {
			return false
		}
		c := &s.Cols[key.Column]
		if !c.Known || c.Nulls != 0 || c.Min.Type != schema[key.Column].Type || c.Min != c.Max || c.Min.Type == row.Float {
			return false
		}
		l.key = row.AppendKey(l.key, c.Min)
	}
	return true
}

func hasFiniteValues(c *row.ColumnSummary, t row.Type, rows int64) bool {
	return c.Known && c.Nulls >= 0 && c.Nulls < rows && c.Min.Type == t && inOrder(&c.Min, &c.Max) && finite(c.Max.Float()-c.Min.Float())
}

func (l *Ledger) route(input ranges.Box, goes bool, piecesLeft int) {
	box := input.Project(l.arguments, l.projected)
	l.projected = box.Cols
	keys := box.Cols[:len(l.node.Keys)]
	straddled := slices.IndexFunc(keys, func(r ranges.Range) bool { return !r.Single() })
	if straddled < 0 {
		l.addToGroup(box, goes)
	} else if pieces := input.Split(l.node.Keys[straddled], piecesLeft); len(pieces) > 1 {
		for _, piece := range pieces {
			l.route(piece, goes, piecesLeft/len(pieces))
		}
	} else {
		l.addToRegion(l.regionFor(keys), box, goes)
	}
}

func (l *Ledger) addToGroup(box ranges.Box, goes bool) {
	l.key = l.key[:0]
	for _, key := range box.Cols[:len(l.node.Keys)] {
		l.key = row.AppendKey(l.key, key.Low)
	}
	if at := l.find(); at != None {
		l.addToSlot(at, box, goes)
	} else {
		l.addToRegion(&l.overflow, box, goes)
	}
}

// regionFor prefers a region that need not grow, then a new one, then one that must grow in few keys.
func (l *Ledger) regionFor(keys []ranges.Range) *region {
	nearest, fewest := 0, len(keys)+1
	for i, r := range l.regions {
		growing := 0
		for k, key := range keys {
			if !r.keys[k].Covers(key) {
				growing++
			}
		}
		if growing <= fewest {
			nearest, fewest = i, growing
		}
	}
	if fewest > 0 && len(l.regions) < regionsMax {
		nearest, l.regions = len(l.regions), append(l.regions, region{slot: None})
	}
	return &l.regions[nearest]
}

func (l *Ledger) addToRegion(r *region, box ranges.Box, goes bool) {
	if r.slot == None {
		*r = region{l.newSlot(slot{region: true}), make([]ranges.Range, len(l.node.Keys))}
	}
	for k := range r.keys {
		// A group spells its key one way, which need not be this row's.
		key := box.Cols[k]
		key.Exact = false
		r.keys[k] = r.keys[k].Union(key)
	}
	box.Rows.Low = 0
	l.addToSlot(r.slot, box, goes)
}

func (l *Ledger) addToSlot(at int32, box ranges.Box, goes bool) {
	l.count(at, box.Rows, goes)
	args := box.Cols[len(l.node.Keys):]
	for c, r := range l.rules {
		n := ivm.CallWidth(&l.node.Calls[c])
		r.addBox(at, ranges.Box{Rows: box.Rows, Cols: args[:n]}, goes)
		args = args[n:]
	}
}
