package impact

import (
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// A constraint tells apart at most devicesMax devices, each by an id of at most deviceIDMax bytes.
const (
	devicesMax  = 1024
	deviceIDMax = 512
)

// devices holds the newest event time from each device, so that one that reports hides no other's silence.
type devices struct {
	// columns tell devices apart, together with the topic.
	columns []int
	list    []device
	index   map[string]int
	// beforeDeclared is the last moment before the constraint existed.
	beforeDeclared int64
	// crowd is the oldest event time from any device past the limits, each of which has been heard since.
	crowd int64

	unsaved      []int
	crowdUnsaved bool
	id           []byte
}

type device struct {
	id      string
	key     []row.Value
	newest  int64
	unsaved bool
}

func newDevices(def *catalog.Constraint, now int64) devices {
	d := devices{index: map[string]int{}, beforeDeclared: now - 1, crowd: math.MaxInt64}
	names := make([]bool, len(def.Stream.Columns))
	markNames(def.Where, names)
	for c, column := range def.Stream.Payload.Columns {
		if (names[c] || column.Source.Kind == payload.FromTopic) && c != def.Stream.TimeColumn {
			d.columns = append(d.columns, c)
		}
	}
	return d
}

// markNames marks the columns by which a predicate may name devices: text, and whole numbers that it looks up.
func markNames(e *expr.Expr, names []bool) {
	if e == nil {
		return
	}
	for _, arg := range e.Args {
		if arg.Kind == expr.KindColumn && (arg.Type == row.Text || arg.Type == row.Int && (e.Func == "=" || e.Func == "in" || e.Func == "is_null")) {
			names[arg.Column] = true
		}
		markNames(arg, names)
	}
}

// single reports whether all of a block is from one device.
func (d *devices) single(s *row.Summary) bool {
	return !slices.ContainsFunc(d.columns, func(c int) bool {
		column := &s.Cols[c]
		return !column.Known || column.Min != column.Max || column.Nulls > 0 && !column.Min.IsNull()
	})
}

func (d *devices) hear(topic string, key []row.Value, time int64) {
	time = max(time, math.MinInt64/2) // So that any two times can be subtracted.
	d.id = row.AppendValues(row.AppendString(d.id[:0], topic), key)
	i, known := d.index[string(d.id)]
	if !known && (len(d.list) >= devicesMax || len(d.id) > deviceIDMax) {
		d.crowd, d.crowdUnsaved = min(d.crowd, time), d.crowdUnsaved || time < d.crowd
		return
	}
	if !known {
		i = d.add(string(d.id), time)
	}
	device := &d.list[i]
	if device.newest = max(device.newest, time); !device.unsaved {
		device.unsaved, d.unsaved = true, append(d.unsaved, i)
	}
}

func (d *devices) add(id string, newest int64) int {
	r := row.Reader{Rest: []byte(id)}
	r.Text() // the topic
	d.index[id], d.list = len(d.list), append(d.list, device{id: id, key: r.Values(), newest: newest})
	return len(d.list) - 1
}

// heard returns the time since which the quietest device within some ranges has been silent. A device that the
// ranges name and that never spoke has been so from the start; one that nothing names, as long as any other.
func (d *devices) heard(cols []ranges.Range) int64 {
	inside, anywhere := int64(math.MaxInt64), int64(math.MaxInt64)
	for _, device := range d.list {
		anywhere = min(anywhere, device.newest)
		if device.newest < inside && d.within(device.key, cols) {
			inside = device.newest
		}
	}
	named := func(c int) bool { return cols[c].Values && cols[c].Single() }
	switch {
	case inside < math.MaxInt64:
		return min(d.crowd, inside)
	case len(d.list) == 0 || slices.ContainsFunc(d.columns, named):
		return min(d.crowd, d.beforeDeclared, anywhere)
	}
	return min(d.crowd, anywhere)
}

func (d *devices) within(key []row.Value, cols []ranges.Range) bool {
	return slices.EqualFunc(d.columns, key, func(c int, v row.Value) bool { return cols[c].Contains(v) })
}
