package alert

import (
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/predicate"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/ivm"
)

// Stream is the alerts on one stream. A nil Stream has none.
type Stream struct {
	inputs []*input
	// settled has the groups that the last summary concerns, and least a row of its least values.
	settled []*group
	least   *row.Batch
}

// Observe takes rows in arrival order, with the marked columns loaded; arrivals has an entry for each.
func (s *Stream) Observe(b *row.Batch, arrivals []Arrival) {
	if s == nil {
		return
	}
	for _, in := range s.inputs {
		if in.join == nil {
			in.observe(b, arrivals)
		} else {
			in.observeJoined(b, arrivals)
		}
	}
}

// MarkColumns sets needs[i] for each column of the stream that the alerts read.
func (s *Stream) MarkColumns(needs []bool) {
	if s == nil {
		return
	}
	for _, in := range s.inputs {
		for _, column := range marked(in.needs[:len(in.stream.Columns)]) {
			needs[column] = true
		}
	}
}

// input is a stream's rows, as they come or joined with tables in one way.
type input struct {
	stream *catalog.Stream
	// needs marks the columns that are read, of the joined rows if there is a join.
	needs    []bool
	groups   []*group
	families []*family
	joining
}

func (s *Set) newInput(defs []*catalog.Alert) (*input, error) {
	def := defs[0]
	in, name := &input{stream: def.Stream, needs: make([]bool, len(def.Columns))}, def.Stream.Name
	in.needs[def.Stream.TimeColumn] = true
	for _, d := range defs {
		for _, e := range []*expr.Expr{d.Where, d.When, d.Clear, d.For} {
			e.MarkColumns(in.needs)
		}
		for _, column := range d.Per {
			in.needs[column] = true
		}
	}
	if s.streams[name] == nil {
		s.streams[name] = &Stream{least: row.NewBatch(def.Stream.Columns)}
	}
	s.streams[name].inputs = append(s.streams[name].inputs, in)
	if def.Join == nil {
		return in, nil
	}
	return in, s.openJoin(in, def.Join)
}

// subscribe pushes a table's rows, and arranges for a reader to get its changes.
func (s *Set) subscribe(reader tableReader, table ivm.Input, push func(string, *row.Batch)) {
	for b := range s.env.Table(table.Relation, table.Needs) {
		push(table.Relation, b)
	}
	s.readers[table.Relation] = append(s.readers[table.Relation], reader)
}

func (in *input) observe(b *row.Batch, arrivals []Arrival) {
	for _, f := range in.families {
		f.observe(b, arrivals)
	}
}

// fewGroups is how many groups are quicker to try in turn than to find in an index.
const fewGroups = 4

// family is groups whose WHERE clauses differ only in constants.
type family struct {
	groups []*group
	// index is nil if each group gets every row.
	index *predicate.Index

	picks    [][]int32
	touched  []int32
	rows     *row.Batch
	arrivals []Arrival
}

func (in *input) formFamilies() {
	where := func(g *group) predicate.Condition { return predicate.Split(g.def.Where) }
	for _, groups := range partition(in.groups, func(_ int, g *group) string { return where(g).Signature() }) {
		f := &family{groups: groups}
		if len(groups) > fewGroups && where(groups[0]).Signature() != "" {
			f.index = predicate.NewIndex(each(groups, where))
			f.picks, f.rows = make([][]int32, len(groups)), row.NewBatch(groups[0].def.Columns)
		}
		in.families = append(in.families, f)
	}
}

func (f *family) observe(b *row.Batch, arrivals []Arrival) {
	if f.index == nil {
		for _, g := range f.groups {
			g.observe(b, arrivals)
		}
		return
	}
	f.index.Match(b, func(at int32, i int) {
		if len(f.picks[at]) == 0 {
			f.touched = append(f.touched, at)
		}
		f.picks[at] = append(f.picks[at], int32(i))
	})
	for _, at := range f.touched {
		f.rows.Truncate(0)
		f.rows.AppendPicked(b, f.picks[at])
		f.arrivals = f.arrivals[:0]
		for _, i := range f.picks[at] {
			f.arrivals = append(f.arrivals, arrivals[i])
		}
		f.groups[at].observe(f.rows, f.arrivals)
		f.picks[at] = f.picks[at][:0]
	}
	f.touched = f.touched[:0]
}
