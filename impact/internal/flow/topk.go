package flow

import (
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// leadersMax is the most rows of a partition that are compared one by one.
const leadersMax = 2048

// TopK lets changes through if every member of a partition surely stays ahead of every outsider.
type TopK struct {
	Context *Context
	Node    *plan.TopK
	Input   Node
	// Needs marks the input's columns that count. It is nil if all do.
	Needs []bool
	// Leaders returns up to count of the first stored rows in a row's partition.
	Leaders func(of []row.Value, count int64) [][]row.Value
}

func (t *TopK) Separable() bool { return false }

func (t *TopK) Changes(_ Focus, visit Visit) {
	var order []string
	partitions, vague := map[string][]*Item{}, t.Node.Offset > 0 || t.Node.Limit == plan.NoLimit
	t.Input.Changes(Everything, func(it *Item) {
		t.Context.Work()
		key, single := t.partitionOf(it)
		if vague = vague || !single || it.Leaving; partitions[key] == nil {
			order = append(order, key)
		}
		partitions[key] = append(partitions[key], it.clone())
	})
	for _, key := range order {
		if vague || !t.partition(partitions[key], visit) {
			t.blur(partitions[key], visit)
		}
	}
}

func (t *TopK) blur(items []*Item, visit Visit) {
	for _, it := range items {
		blurItem(it, len(t.Node.Schema()), t.Node.Partition, visit)
	}
}

func (t *TopK) partitionOf(it *Item) (key string, single bool) {
	var spelled []byte
	for _, c := range t.Node.Partition {
		r := it.Range(c)
		if it.Box.Rows.High == 0 {
			r = ranges.Point(it.Old[c])
		}
		if !r.Single() || it.Stored && row.Compare(r.Low, it.Old[c]) != 0 {
			return "", false
		}
		spelled = row.AppendKey(spelled, r.Low)
	}
	return string(spelled), true
}

// partition returns false, having visited nothing, if it cannot tell which rows are members.
func (t *TopK) partition(changes []*Item, visit Visit) bool {
	sample, stored := make([]row.Value, len(t.Node.Schema())), int64(0)
	for _, it := range changes {
		if it.Stored {
			stored++
		}
	}
	for _, c := range t.Node.Partition {
		if sample[c] = changes[0].Range(c).Low; changes[0].Stored {
			sample[c] = changes[0].Old[c]
		}
	}
	if t.Node.Limit > leadersMax {
		return false
	}
	// Only as many untouched outsiders can move up as there are members that change.
	leaders := t.Leaders(sample, t.Node.Limit+stored+1)
	if leaders == nil {
		return false // they are not in memory
	}
	count := int(min(t.Node.Limit, int64(len(leaders))))
	if t.Context.Query && count > 0 && count < len(leaders) && tie(leaders[count-1], leaders[count], t.Node.Order) {
		return false // a query may have broken the tie otherwise
	}
	items := t.place(leaders, changes)
	t.decide(items[:count], items[count:], visit)
	return true
}

func tie(a, b []row.Value, order []plan.SortKey) bool {
	return !slices.ContainsFunc(order, func(by plan.SortKey) bool { return row.Compare(a[by.Column], b[by.Column]) != 0 })
}

// place returns an item for each leader, and then the other changes.
func (t *TopK) place(leaders [][]row.Value, changes []*Item) []*Item {
	items, places := make([]*Item, len(leaders)), map[string][]int{}
	for i, values := range leaders {
		key := t.spell(values)
		items[i], places[key] = &Item{Stored: true, Old: values}, append(places[key], i)
	}
	for _, it := range changes {
		if key := t.spell(it.Old); it.Stored && len(places[key]) > 0 {
			items[places[key][0]], places[key] = it, places[key][1:]
		} else {
			items = append(items, it)
		}
	}
	return items
}

func (t *TopK) spell(values []row.Value) string {
	var key []byte
	for c, v := range values {
		if t.Needs == nil || t.Needs[c] {
			key = row.AppendValue(key, v)
		}
	}
	return string(key)
}

func (t *TopK) decide(members, outsiders []*Item, visit Visit) {
	border, seats := NewBorder(t.Node.Order), t.Node.Limit
	for _, it := range members {
		border.Include(it, true)
		seats--
	}
	full := seats == 0
	for _, it := range outsiders {
		if !it.Touched || it.Box.Rows.High > 0 {
			border.Include(it, false)
			seats = max(seats-max(it.Box.Rows.High, 1), -1)
		}
	}
	allFit := seats >= 0
	steady := allFit || full && border.Holds()
	for _, it := range members {
		if !steady {
			mayGo(it)
			t.coverSuccessors(it, outsiders)
		}
		if it.Touched {
			visit(it)
		}
	}
	for _, it := range outsiders {
		if !allFit && (steady || full && border.Excludes(it)) {
			continue
		}
		if !allFit {
			mayGo(it)
		}
		if it.Stored = false; it.matters() {
			visit(it)
		}
	}
}

// coverSuccessors widens a partition's only row to those that may replace it,
// as a reader takes "each room's latest" for one row whose values change.
func (t *TopK) coverSuccessors(member *Item, outsiders []*Item) {
	if t.Node.Limit != 1 || len(t.Node.Partition) == 0 {
		return
	}
	for _, it := range outsiders {
		if !it.Touched || it.Box.Rows.High > 0 {
			for c, r := range member.Box.Cols {
				member.Box.Cols[c] = r.Union(it.Range(c))
			}
		}
	}
}

func mayGo(it *Item) {
	if !it.Touched {
		it.Touched, it.Box = true, ranges.OfRow(it.Old, 1, nil)
	}
	it.Box.Rows.Low = 0
}
